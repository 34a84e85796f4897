package dev.witan.store.persistence;

import dev.witan.wire.store.Discarded;
import dev.witan.wire.store.RowTotals;
import java.util.Arrays;
import java.util.Map;

/**
 * Frees deleted rows, a bounded amount in each log entry. The rest wait in a queue that every later
 * entry works on, so they are freed even if whoever deleted them has gone.
 */
final class Discards {
  private static final long LEAST_BUDGET = 1 << 20;

  private final PersistenceEdit edit;
  private long budget;

  /** An entry frees more than it may write, so that the queue cannot be outpaced. */
  Discards(PersistenceEdit edit, long requestWeight) {
    this.edit = edit;
    budget = LEAST_BUDGET + requestWeight;
  }

  void add(Discarded.Builder rows) {
    if (!free(rows)) schedule(0, edit.nextSerial(), rows);
  }

  void schedule(long due, long serial, Discarded.Builder rows) {
    byte[] key = PersistenceKeys.discarded(due, serial);
    if (isEmpty() || Arrays.compareUnsigned(key, front()) < 0) moveFront(key);
    edit.replace(totals(), key, null, rows.build().toByteArray());
  }

  void cancel(long due, long serial) {
    edit.put(totals(), PersistenceKeys.discarded(due, serial), null);
  }

  /** Tells whether more may be due. */
  boolean freeDue() {
    while (!isEmpty() && edit.state.getDiscardedDue() <= edit.time) {
      if (budget <= 0) return true;
      Map.Entry<byte[], byte[]> first =
          edit.rows().scan(front(), PersistenceKeys.discarded(-1, -1), 1).next();
      moveFront(first.getKey());
      if (edit.state.getDiscardedDue() > edit.time) break;
      Discarded.Builder rows =
          PersistenceEdit.parse(Discarded.parser(), first.getValue()).toBuilder();
      if (rows.hasUpload())
        edit.put(
            edit.state.getSavedRowsBuilder(),
            PersistenceKeys.upload(rows.getPersistenceId(), rows.getUpload()),
            null);
      boolean done = free(rows.clearUpload());
      edit.replace(
          totals(), first.getKey(), first.getValue(), done ? null : rows.build().toByteArray());
    }
    return false;
  }

  /** Moves the item on as far as the budget goes, and tells whether it is done. */
  private boolean free(Discarded.Builder rows) {
    budget -= PersistenceRules.ROW_WEIGHT;
    return rows.hasEventsThrough() ? freeEvents(rows) : freeParts(rows);
  }

  private boolean freeEvents(Discarded.Builder rows) {
    String id = rows.getPersistenceId();
    var events =
        edit.rows()
            .scan(
                PersistenceKeys.event(id, rows.getNext()),
                PersistenceKeys.event(id, rows.getEventsThrough() + 1),
                128);
    while (budget > 0) {
      if (!events.hasNext()) return true;
      Map.Entry<byte[], byte[]> event = events.next();
      budget -= EventWrites.free(edit, id, event);
      rows.setNext(PersistenceKeys.numberFromEnd(event.getKey(), 1) + 1);
    }
    return false;
  }

  private boolean freeParts(Discarded.Builder rows) {
    for (; budget > 0; rows.setNext(rows.getNext() + 1)) {
      byte[] key =
          PersistenceKeys.part(rows.getPersistenceId(), rows.getPartsOfSerial(), rows.getNext());
      byte[] part = edit.rows().get(key);
      if (part == null) return true;
      edit.replace(edit.state.getSavedRowsBuilder(), key, part, null);
      budget -= (long) PersistenceRules.ROW_WEIGHT + key.length + part.length;
    }
    return false;
  }

  private boolean isEmpty() {
    return edit.state.getDiscardedRows().getRows() == 0;
  }

  /** A scan from here passes no row that was deleted long ago, and most entries need none. */
  private byte[] front() {
    return PersistenceKeys.discarded(edit.state.getDiscardedDue(), edit.state.getDiscardedSerial());
  }

  private void moveFront(byte[] key) {
    edit.state
        .setDiscardedDue(PersistenceKeys.numberFromEnd(key, 2))
        .setDiscardedSerial(PersistenceKeys.numberFromEnd(key, 1));
  }

  private RowTotals.Builder totals() {
    return edit.state.getDiscardedRowsBuilder();
  }
}
