package dev.witan.store.rows;

import dev.witan.store.values.RowEngine;
import java.util.ArrayList;
import java.util.List;

/**
 * Moves a view's changes into the engine. When that happens is each member's own affair, since it
 * changes no row. It belongs to the store's writer.
 */
public final class RowWriter {
  /** A flush is due at this part of the buffer. The rest fills while a checkpoint is cut. */
  private static final int FLUSH_DIVISOR = 4;

  private final RowEngine engine;
  private final long bufferBytes;
  private final List<RowBase> superseded = new ArrayList<>();
  private RowBase current;
  private volatile boolean checkpointDue;

  public RowWriter(RowEngine engine, long bufferBytes) {
    this.engine = engine;
    this.bufferBytes = bufferBytes;
    current = new RowBase(engine);
  }

  /** The engine as it is. */
  public synchronized RowView first() {
    return new RowView(this, current, 0);
  }

  /** Takes the latest view, and returns one with the same rows. */
  public RowView flushIfDue(RowView latest) {
    long limit = checkpointDue ? bufferBytes : bufferBytes / FLUSH_DIVISOR;
    return Math.max(latest.heap(), latest.hidden()) > limit ? flush(latest, () -> {}) : latest;
  }

  /** Takes the latest view, and returns one without the rows from the one key up to the other. */
  public RowView deleteRange(RowView latest, byte[] from, byte[] to) {
    return flush(latest, () -> engine.deleteRange(from, to));
  }

  /** Lets go of all views but the latest, which should be published first. */
  public void collect() {
    superseded.forEach(RowBase::release);
    superseded.clear();
  }

  @SuppressWarnings("ReferenceEquality")
  boolean whileAt(RowBase base, Runnable cut) {
    checkpointDue = true;
    synchronized (this) {
      if (base != current) return false;
      cut.run();
      checkpointDue = false;
      return true;
    }
  }

  private synchronized RowView flush(RowView latest, Runnable more) {
    current.freeze(engine);
    for (RowChange change : latest.changes.values()) {
      if (change.value == null) engine.delete(change.key);
      else engine.put(change.key, change.value);
    }
    more.run();
    engine.commit();
    superseded.add(current);
    current = new RowBase(engine);
    return new RowView(this, current, latest.turnover() + latest.heap());
  }
}
