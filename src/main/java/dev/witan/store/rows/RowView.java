package dev.witan.store.rows;

import com.google.common.collect.Lists;
import dev.witan.store.index.SortedTree;
import dev.witan.wire.store.Row;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * All rows at one moment: the engine's as of a flush, under the changes since. It is immutable, so
 * a command that fails is undone by dropping its view. A row that is overwritten or deleted before
 * the next flush never reaches the engine.
 *
 * <p>The store's writer may read any view of its own. Others {@linkplain #retain retain} it first.
 */
public final class RowView {
  /** The first key of all, and one past the last. */
  public static final byte[] START = {};

  static final byte[] END = {(byte) 0xff};

  /** The nodes from the root to a change, which each write copies. */
  private static final int PATH_BYTES = 512;

  final RowWriter writer;
  final RowBase base;
  final SortedTree<byte[], RowChange> changes;
  private final long heap;
  private final long hidden;
  private final long turnover;

  RowView(RowWriter writer, RowBase base, long turnover) {
    this(writer, base, SortedTree.empty(Arrays::compareUnsigned), 0, 0, turnover);
  }

  private RowView(
      RowWriter writer,
      RowBase base,
      SortedTree<byte[], RowChange> changes,
      long heap,
      long hidden,
      long turnover) {
    this.writer = writer;
    this.base = base;
    this.changes = changes;
    this.heap = heap;
    this.hidden = hidden;
    this.turnover = turnover;
  }

  /** Nobody may change the array. */
  public byte @Nullable [] get(byte[] key) {
    RowChange change = changes.get(key);
    return change != null ? change.value : base.<byte @Nullable []>read(rows -> rows.get(key));
  }

  /**
   * From the one key up to the other.
   *
   * @param expected how many are likely to be wanted
   */
  public Iterator<Map.Entry<byte[], byte[]>> scan(byte[] from, byte[] to, int expected) {
    return new RowScan(this, from, to, expected);
  }

  public Iterator<Map.Entry<byte[], byte[]>> scanFrom(byte[] from) {
    return scan(from, END, Integer.MAX_VALUE);
  }

  /**
   * With a row written, or deleted if the value is null.
   *
   * @param present what this view has under the key
   */
  public RowView with(byte[] key, byte @Nullable [] present, byte @Nullable [] value) {
    RowChange old = changes.get(key);
    var change = new RowChange(key, value, old == null ? present != null : old.inBase);
    long freed = old == null ? 0 : old.heap();
    boolean kept = value != null || change.inBase;
    return new RowView(
        writer,
        base,
        kept ? changes.with(key, change) : changes.without(key),
        heap - freed + (kept ? change.heap() : 0),
        hidden + (old == null && present != null ? key.length + present.length : 0),
        turnover + freed + PATH_BYTES);
  }

  /**
   * The size of the engine's rows that its changes replace, and whose space a flush lets return.
   */
  public long hidden() {
    return hidden;
  }

  /** What the engine lacks of this view. */
  public Iterable<Row> unflushed() {
    return Lists.transform(changes.values(), RowChange::toRow);
  }

  /** What its changes take. */
  public long heap() {
    return heap;
  }

  /** The heap that writes and flushes have let go of so far, which an older view may still hold. */
  public long turnover() {
    return turnover;
  }

  /** Keeps it readable until {@link #release}. False if it is too late for that. */
  public boolean retain() {
    return base.retain();
  }

  public void release() {
    base.release();
  }

  /**
   * Has a checkpoint of the engine cut, over which {@link #unflushed} gives this view. False if a
   * flush came first, and then the next one is put off for the sake of another try.
   */
  public boolean checkpoint(Runnable cut) {
    return writer.whileAt(base, cut);
  }
}
