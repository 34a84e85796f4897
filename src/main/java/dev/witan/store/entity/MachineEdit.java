package dev.witan.store.entity;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Parser;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.rows.RowSums;
import dev.witan.store.rows.RowView;
import dev.witan.store.values.EngineException;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.RowTotals;
import dev.witan.wire.store.TopicState;
import java.util.Arrays;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Changes that take hold together, or are dropped. Each row belongs to totals, which it keeps up,
 * so that sizes and hashes never need a scan.
 */
final class MachineEdit {
  final MachineStates before;
  private final Map<String, MachineState.Builder> machines = new TreeMap<>();
  private final Map<String, TopicState.Builder> topics = new TreeMap<>();
  private RowView rows;

  MachineEdit(MachineStates before) {
    this.before = before;
    rows = before.rows();
  }

  long time() {
    return before.time();
  }

  RowView rows() {
    return rows;
  }

  EntityTypeState.Builder type(String name) {
    return machines
        .computeIfAbsent(name, unused -> before.get(name).toBuilder())
        .getEntitiesBuilder();
  }

  TopicState.Builder topic(String name) {
    return topics.computeIfAbsent(
        name, unused -> requireNonNull(before.topics().get(name)).toBuilder());
  }

  static long nextSerial(EntityTypeState.Builder type) {
    return type.setLastSerial(type.getLastSerial() + 1).getLastSerial();
  }

  /** For a row that may be there. Returns what it held. */
  @CanIgnoreReturnValue
  byte @Nullable [] put(RowTotals.Builder totals, byte[] key, byte @Nullable [] value) {
    byte[] old = rows.get(key);
    replace(totals, key, old, value);
    return old;
  }

  /** For a row whose present value the caller knows. Null stands for none. */
  void replace(
      RowTotals.Builder totals, byte[] key, byte @Nullable [] old, byte @Nullable [] value) {
    if (Arrays.equals(old, value)) return;
    if (old != null) count(totals, key, old, -1);
    if (value != null) count(totals, key, value, 1);
    rows = rows.with(key, old, value);
  }

  MachineStates result() {
    MachineStates states = before.with(rows);
    for (MachineState.Builder machine : machines.values()) states = states.with(machine.build());
    for (TopicState.Builder topic : topics.values()) states = states.with(topic.build());
    return states;
  }

  static <T> T parse(Parser<T> parser, byte[] row) {
    try {
      return parser.parseFrom(row);
    } catch (InvalidProtocolBufferException e) {
      throw new EngineException(
          "A row of an entity cannot be read. Remove this member, and add it anew with an empty directory.",
          e);
    }
  }

  private static void count(RowTotals.Builder totals, byte[] key, byte[] value, int sign) {
    // An exception's text may differ between JVMs, and even with what the JIT has compiled.
    long content = RowKeys.kindOf(key) == RowKeys.FAILURE_TEXT ? 1 : RowSums.hashOf(value);
    RowSums.count(totals, key, value, content, sign);
  }
}
