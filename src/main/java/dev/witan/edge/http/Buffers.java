package dev.witan.edge.http;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import org.apache.pekko.util.ByteString;

/** Converts between Netty's buffers and the bytes that streams carry. */
public final class Buffers {
  private Buffers() {}

  public static ByteString copyOf(ByteBuf buffer) {
    return ByteString.fromArrayUnsafe(ByteBufUtil.getBytes(buffer));
  }

  public static ByteBuf of(ByteString bytes) {
    return Unpooled.wrappedBuffer(bytes.toArrayUnsafe());
  }
}
