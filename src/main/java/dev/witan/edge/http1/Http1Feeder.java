package dev.witan.edge.http1;

import dev.witan.edge.http.ClientConnection;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Gives Netty's HTTP/1.1 decoder a slice at a time. Given a whole read, it would make thousands of
 * requests of it, or refuse the connection for sending too far ahead.
 */
final class Http1Feeder extends ChannelInboundHandlerAdapter {
  private static final int SLICE_BYTES = 2 << 10;

  private final ClientConnection client;
  private final BooleanSupplier wanted;
  private final Queue<ByteBuf> reads = new ArrayDeque<>();
  private @Nullable ChannelHandlerContext context;
  private boolean feeding;

  Http1Feeder(ClientConnection client, BooleanSupplier wanted) {
    this.client = client;
    this.wanted = wanted;
  }

  /** Whether the decoder has had all that was read. */
  boolean isEmpty() {
    return reads.isEmpty();
  }

  void feed() {
    if (feeding || context == null) return;
    feeding = true;
    try {
      for (ByteBuf read; wanted.getAsBoolean() && (read = reads.peek()) != null; ) {
        ByteBuf slice = read.readRetainedSlice(Math.min(read.readableBytes(), SLICE_BYTES));
        if (!read.isReadable()) reads.remove().release();
        client.received(slice.readableBytes());
        context.fireChannelRead(slice);
      }
    } finally {
      feeding = false;
    }
    if (context.channel().isActive()) client.chargeForPartial();
  }

  @Override
  public void channelRead(ChannelHandlerContext from, Object bytes) {
    context = from;
    reads.add((ByteBuf) bytes);
    feed();
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext from) {
    for (ByteBuf read; (read = reads.poll()) != null; ) read.release();
  }
}
