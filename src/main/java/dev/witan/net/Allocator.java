package dev.witan.net;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledHeapByteBuf;

/**
 * Netty's pool, but for the smallest buffers. Those are mostly the nine bytes of a frame's header,
 * which cost less to collect than to pool.
 */
final class Allocator extends AbstractByteBufAllocator {
  static final Allocator INSTANCE = new Allocator();

  private static final int MAX_UNPOOLED_BYTES = 1 << 10;

  private Allocator() {
    super(false);
  }

  @Override
  protected ByteBuf newHeapBuffer(int capacity, int maxCapacity) {
    return capacity <= MAX_UNPOOLED_BYTES
        ? new UnpooledHeapByteBuf(this, capacity, maxCapacity)
        : ByteBufAllocator.DEFAULT.heapBuffer(capacity, maxCapacity);
  }

  @Override
  protected ByteBuf newDirectBuffer(int capacity, int maxCapacity) {
    return ByteBufAllocator.DEFAULT.directBuffer(capacity, maxCapacity);
  }

  @Override
  public boolean isDirectBufferPooled() {
    return ByteBufAllocator.DEFAULT.isDirectBufferPooled();
  }
}
