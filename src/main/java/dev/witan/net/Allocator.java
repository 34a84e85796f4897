package dev.witan.net;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.UnpooledHeapByteBuf;

/**
 * Pools the buffers of sockets, and leaves the rest to the collector. Those are mostly the nine
 * bytes of a frame's header, for which a pool costs more than it saves.
 */
final class Allocator extends AbstractByteBufAllocator {
  static final Allocator INSTANCE = new Allocator();

  private Allocator() {
    super(false);
  }

  @Override
  protected ByteBuf newHeapBuffer(int capacity, int maxCapacity) {
    return new UnpooledHeapByteBuf(this, capacity, maxCapacity);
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
