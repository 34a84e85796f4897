package dev.witan.store.kv;

import com.google.common.collect.AbstractIterator;
import com.google.protobuf.ByteString;
import dev.witan.store.index.KeyTotals;
import dev.witan.store.index.Version;
import dev.witan.store.values.EngineException;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import java.util.Iterator;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/** A reader's claim on the values that it can name. While it is open, none of them is deleted. */
public final class Pin {
  /** For a reader that names no value. */
  static final long NO_VALUES = Long.MAX_VALUE;

  final Values values;
  final OpenView.Use use;

  /** The reader sees the store from the one revision through the other. */
  final long from;

  final long through;

  /** Of the oldest tree that the reader holds. */
  final KeyTotals totals;

  /** The heap that the reader has taken for its own work. */
  public final AtomicLong charged = new AtomicLong();

  /** When it was last seen to have been read. Guarded by {@link OpenViews}. */
  long readAt;

  volatile boolean read = true;
  private volatile @Nullable RpcError ending;
  private volatile Runnable onEnd = () -> {};

  public Pin(Values values, OpenView.Use use, long from, long through, KeyTotals totals) {
    this.values = values;
    this.use = use;
    this.from = from;
    this.through = through;
    this.totals = totals;
  }

  /** Another claim on the same values, which can be opened for as long as this one is. */
  Pin copy() {
    return new Pin(values, use, from, through, totals);
  }

  /**
   * False if a compaction has already taken values that the reader can name.
   *
   * @param release lets go of the reader's view, if the store ends it. It must not block
   */
  boolean open(Runnable release) {
    onEnd = release;
    return values.views.add(this);
  }

  /** A read that is under way on another thread must not take a deleted value for damage. */
  void close() {
    if (ending == null) ending = StoreErrors.READER_CLOSED;
    values.views.remove(this);
  }

  void end(RpcError reason) {
    ending = reason;
    onEnd.run();
  }

  /** Throws the reason, if it is closed or the store has ended it. */
  void requireOpen() {
    RpcError reason = ending;
    if (reason != null) throw new RpcException(reason);
    read = true;
  }

  /** The rows, whose reading fails as that of values does. */
  <T> Iterator<T> reading(Iterator<T> rows) {
    return new AbstractIterator<>() {
      @Override
      protected @Nullable T computeNext() {
        requireOpen();
        try {
          return rows.hasNext() ? rows.next() : endOfData();
        } catch (EngineException | RpcException reportedOrEnded) {
          requireOpen();
          throw new RpcException(StoreErrors.UNREADABLE);
        }
      }
    };
  }

  ByteString valueOf(Version version) {
    ByteString value = values.cached(version);
    return value != null ? value : storedValueOf(version);
  }

  ByteString storedValueOf(Version version) {
    requireOpen();
    try {
      ByteString value = values.stored(version);
      if (value != null) return value;
      // It may have been ended, and the value deleted, since the check above.
      requireOpen();
      throw values.missing(version);
    } catch (EngineException reported) {
      requireOpen();
      throw new RpcException(StoreErrors.UNREADABLE);
    }
  }
}
