package dev.witan.store.rows;

import dev.witan.store.values.RowEngine;
import dev.witan.store.values.RowReader;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The engine's rows from one flush to the next. It reads the engine itself until that is about to
 * change, because a snapshot that was held all along would keep deleted values on disk too.
 */
final class RowBase {
  private static final RpcError CLOSED =
      new RpcError(Code.UNAVAILABLE, "witan: the rows that were being read are gone: ask again");

  /** Even when compiled, these take more of the stack than a read of the engine. */
  private static final int SPARE_FRAMES = 400;

  /** Keeps a read from overlapping a change of the reader. */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  /** The writer is the first. */
  private final AtomicInteger owners = new AtomicInteger(1);

  private @Nullable RowReader reader;

  RowBase(RowEngine engine) {
    reader = engine.latest();
  }

  <T extends @Nullable Object> T read(Function<RowReader, T> read) {
    // A recursive handler must overflow its stack here, and not with a lock or a native handle in
    // hand.
    var unused = descend(SPARE_FRAMES);
    lock.readLock().lock();
    try {
      if (reader == null) throw new RpcException(CLOSED);
      return read.apply(reader);
    } finally {
      lock.readLock().unlock();
    }
  }

  /** To be called before the engine's rows change. */
  void freeze(RowEngine engine) {
    replace(engine.snapshot());
  }

  /** False if the last owner has gone. */
  boolean retain() {
    return owners.getAndUpdate(count -> count == 0 ? 0 : count + 1) > 0;
  }

  void release() {
    if (owners.decrementAndGet() == 0) replace(null);
  }

  private static int descend(int frames) {
    return frames == 0 ? 0 : 1 + descend(frames - 1);
  }

  private void replace(@Nullable RowReader next) {
    lock.writeLock().lock();
    try {
      if (reader != null) reader.close();
      reader = next;
    } finally {
      lock.writeLock().unlock();
    }
  }
}
