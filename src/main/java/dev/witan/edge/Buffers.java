package dev.witan.edge;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import org.apache.pekko.util.ByteString;

/** Copies between Netty's pooled buffers and the bytes that streams carry. */
final class Buffers {
  private Buffers() {}

  static ByteString copyOf(ByteBuf buffer) {
    return ByteString.fromArrayUnsafe(ByteBufUtil.getBytes(buffer));
  }

  static ByteBuf copyOf(ByteString bytes, ByteBufAllocator allocator) {
    ByteBuf buffer = allocator.ioBuffer(bytes.length());
    bytes.copyToBuffer(buffer.internalNioBuffer(0, bytes.length()));
    return buffer.writerIndex(bytes.length());
  }
}
