package dev.witan.store.persistence;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.rows.RowSums;
import dev.witan.store.rows.RowView;
import dev.witan.store.values.EngineException;
import dev.witan.wire.store.PersistenceState;
import dev.witan.wire.store.RowTotals;
import org.jspecify.annotations.Nullable;

/** The rows and totals, as one log entry changes them. */
final class PersistenceEdit {
  final PersistenceState.Builder state;
  final long time;
  private final MachineStates before;
  private RowView rows;

  PersistenceEdit(MachineStates before, long time) {
    this.before = before;
    this.time = time;
    state = before.head().getPersistence().toBuilder();
    rows = before.rows();
  }

  RowView rows() {
    return rows;
  }

  long nextOffset() {
    return state
        .setLastOffset(Math.max(state.getLastOffset(), before.head().getOffsetFloor()) + 1)
        .getLastOffset();
  }

  long nextSerial() {
    return state.setLastSerial(state.getLastSerial() + 1).getLastSerial();
  }

  /** For a row whose present value the caller knows. Null stands for none. */
  void replace(
      RowTotals.Builder totals, byte[] key, byte @Nullable [] old, byte @Nullable [] value) {
    if (old == null && value == null) return;
    if (old != null) RowSums.count(totals, key, old, RowSums.hashOf(old), -1);
    if (value != null) RowSums.count(totals, key, value, RowSums.hashOf(value), 1);
    rows = rows.with(key, old, value);
  }

  /** For a row that may be there. */
  void put(RowTotals.Builder totals, byte[] key, byte @Nullable [] value) {
    replace(totals, key, rows.get(key), value);
  }

  MachineStates result() {
    PersistenceState next = state.build();
    return next.equals(before.head().getPersistence())
        ? before
        : before.with(rows).with(before.head().toBuilder().setPersistence(next));
  }

  /** A row that is not there reads as the default. */
  static <T> T parse(Parser<T> parser, byte @Nullable [] row) {
    try {
      return parser.parseFrom(row == null ? new byte[0] : row);
    } catch (InvalidProtocolBufferException e) {
      throw new EngineException(
          "A row of Pekko Persistence cannot be read. Remove this member, and add it anew with an empty directory.",
          e);
    }
  }
}
