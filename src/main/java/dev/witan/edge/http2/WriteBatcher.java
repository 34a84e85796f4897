package dev.witan.edge.http2;

import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gathers small writes into one buffer. Netty's HTTP/2 makes five for each answer, and the channel
 * would queue and count each by itself.
 */
@SuppressWarnings("FutureReturnValueIgnored") // A channel's failures end in its close.
final class WriteBatcher extends ChannelOutboundHandlerAdapter {

  private static final int BATCH_BYTES = 16 << 10;

  private @Nullable ByteBuf batch;
  private List<ChannelPromise> promises = new ArrayList<>();

  @Override
  public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
    var bytes = (ByteBuf) message;
    if (batch != null && batch.maxWritableBytes() < bytes.readableBytes()) passOn(context);
    if (bytes.readableBytes() >= BATCH_BYTES) {
      context.write(bytes, promise);
      return;
    }
    // On the heap, so that the channel queues a copy of just its bytes, which are all that it
    // counts.
    if (batch == null) batch = context.alloc().heapBuffer(BATCH_BYTES, BATCH_BYTES);
    // Through the array, since Netty's pool copies between buffers by making views of both.
    int length = bytes.readableBytes();
    bytes.readBytes(batch.array(), batch.arrayOffset() + batch.writerIndex(), length);
    batch.writerIndex(batch.writerIndex() + length);
    bytes.release();
    promises.add(promise);
  }

  @Override
  public void flush(ChannelHandlerContext context) {
    passOn(context);
    context.flush();
  }

  @Override
  public void close(ChannelHandlerContext context, ChannelPromise promise) {
    passOn(context);
    context.close(promise);
  }

  @Override
  public void handlerRemoved(ChannelHandlerContext context) {
    passOn(context);
  }

  private void passOn(ChannelHandlerContext context) {
    if (batch == null) return;
    ByteBuf full = batch;
    List<ChannelPromise> theirs = promises;
    batch = null;
    promises = new ArrayList<>();
    context
        .write(full)
        .addListener(
            written -> {
              Throwable failure = written.cause();
              for (ChannelPromise promise : theirs) {
                if (failure == null) promise.trySuccess();
                else promise.tryFailure(failure);
              }
            });
  }
}
