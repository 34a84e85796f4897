package dev.witan.store.kv;

import dev.witan.wire.RpcException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A view whose values stay readable until its owner closes it, or until the store ends it for
 * keeping too much alive. After that its methods throw the reason as an {@link RpcException}.
 */
public final class OpenView implements AutoCloseable {
  /** Decides which is ended first. */
  public enum Use {
    /** Kept for a moment in case somebody wants it. */
    GRACE,
    READER,
    /** A snapshot on its way to another member, which would have to begin again. */
    PEER,
    /** The member's own, which is never ended for its size. */
    SNAPSHOT
  }

  private final Pin pin;
  private volatile @Nullable StoreView state;
  private volatile Runnable onEnd = () -> {};

  private OpenView(StoreView state, Use use) {
    this.state = state;
    pin = new Pin(state.values(), use, state.compactRevision(), state.revision(), state.totals());
  }

  static Optional<OpenView> of(StoreView state, Use use) {
    var view = new OpenView(state, use);
    return view.pin.open(view::release) ? Optional.of(view) : Optional.empty();
  }

  /** Empty once it is closed or ended. */
  public Optional<StoreView> view() {
    return Optional.ofNullable(state);
  }

  /** For an owner that may be waiting with the view in hand. The task must not block. */
  public void whenEnded(Runnable task) {
    onEnd = task;
  }

  /** Throws the reason, if the store has ended it. */
  public void requireOpen() {
    pin.requireOpen();
  }

  /** What {@link #writeTo} writes, which costs no read. */
  public long savedBytes() {
    return StoreCodec.length(state());
  }

  /** Saves the whole store for {@link StoreRecords#read}. Equal stores give equal bytes. */
  public void writeTo(OutputStream out) throws IOException {
    StoreCodec.write(state(), pin::valueOf, out);
  }

  /**
   * Saves the store without its values, for a {@code StoreLoader}. Any checkpoint of the engine
   * that is cut after this, and before the view is closed, completes it.
   */
  public void writeIndexTo(OutputStream out) throws IOException {
    StoreCodec.writeIndex(state(), out);
  }

  /**
   * Reads the values after a place from the engine, up to a bound, which shows any damage. Returns
   * where to go on, or nothing at the end.
   */
  public Optional<ScrubPlace> scrub(ScrubPlace after, int maxValues, long maxBytes) {
    return after.advance(state(), pin::storedValueOf, maxValues, maxBytes);
  }

  @Override
  public void close() {
    state = null;
    pin.close();
  }

  private void release() {
    state = null;
    onEnd.run();
  }

  private StoreView state() {
    StoreView held = state;
    if (held != null) return held;
    pin.requireOpen();
    throw new RpcException(StoreErrors.READER_CLOSED);
  }
}
