package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.index.Version;
import dev.witan.store.rows.RowView;
import dev.witan.wire.RpcException;
import java.io.IOException;
import java.io.OutputStream;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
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
    SNAPSHOT;

    private boolean readsRows() {
      return this == READER || this == PEER;
    }
  }

  private final Pin pin;
  private final AtomicReference<@Nullable StoreView> state;
  private volatile Runnable onEnd = () -> {};

  private OpenView(StoreView state, Use use) {
    this.state = new AtomicReference<>(state);
    pin = new Pin(state.values(), use, state.compactRevision(), state.revision(), state.totals());
  }

  static Optional<OpenView> of(StoreView state, Use use) {
    if (use.readsRows() && !state.machines().rows().retain()) return Optional.empty();
    var view = new OpenView(state, use);
    if (view.pin.open(view::release)) return Optional.of(view);
    view.letGo();
    return Optional.empty();
  }

  /** Empty once it is closed or ended. */
  public Optional<StoreView> view() {
    return Optional.ofNullable(state.get());
  }

  /** For an owner that may be waiting with the view in hand. The task must not block. */
  public void whenEnded(Runnable task) {
    onEnd = task;
  }

  /** Throws the reason, if the store has ended it. */
  public void requireOpen() {
    pin.requireOpen();
  }

  /** All that is retained, the oldest first. */
  public Iterable<Version> versionsByRevision() {
    return RevisionOrder.of(state());
  }

  public ByteString valueOf(Version version) {
    return pin.valueOf(version);
  }

  /** What {@link #writeBesideKeys} writes, which costs no read. */
  public long bytesBesideKeys() throws IOException {
    return StoreCodec.lengthBesideKeys(state());
  }

  /** Like {@link #writeTo}, without the keys and their history. */
  public void writeBesideKeys(OutputStream out) throws IOException {
    write(null, out);
  }

  /** Saves the whole store for {@link StoreRecords#read}. Equal stores give equal bytes. */
  public void writeTo(OutputStream out) throws IOException {
    write(pin::valueOf, out);
  }

  private void write(@Nullable Function<Version, ByteString> values, OutputStream out)
      throws IOException {
    StoreView whole = state();
    StoreCodec.write(
        whole, values, pin.reading(whole.machines().rows().scanFrom(RowView.START)), out);
  }

  /**
   * Has a checkpoint of the engine cut, and returns what saves the rest of the store for a {@code
   * StoreLoader}. Empty if entities' rows have been flushed since this view, so try a later one.
   */
  public Optional<Index> checkpoint(Runnable cut) {
    StoreView saved = state();
    // Before the cut, or the checkpoint could hold a value that has since been deleted and
    // forgotten.
    List<OpenViews.Batch> garbage = saved.readers().waitingThrough(saved.compactRevision());
    return saved.machines().rows().checkpoint(cut)
        ? Optional.of(out -> StoreCodec.writeIndex(saved, garbage, out))
        : Optional.empty();
  }

  /** The store without what its checkpoint holds. */
  public interface Index {
    void writeTo(OutputStream out) throws IOException;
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
    pin.close();
    letGo();
  }

  private void release() {
    letGo();
    onEnd.run();
  }

  private void letGo() {
    StoreView held = state.getAndSet(null);
    if (held != null && pin.use.readsRows()) held.machines().rows().release();
  }

  /** Throws the reason, once it is closed or ended. */
  public StoreView state() {
    StoreView held = state.get();
    if (held != null) return held;
    pin.requireOpen();
    throw new RpcException(StoreErrors.READER_CLOSED);
  }
}
