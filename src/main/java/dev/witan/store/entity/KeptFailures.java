package dev.witan.store.entity;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.collect.Iterators;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.EntityTypeStateOrBuilder;
import dev.witan.wire.store.FailureRow;
import dev.witan.wire.v1.KeptFailure;
import java.util.Arrays;
import java.util.Iterator;
import java.util.Optional;

/** Timers, messages and monitors whose handler threw, kept until an operator resolves them. */
final class KeptFailures {
  /** The text is padded to this, so that it takes the same space on every member. */
  private static final int TEXT_BYTES = 400;

  private static final String NO_TEXT =
      "witan: there was no space for the error's text: a retry shows it";

  private KeptFailures() {}

  /** Gives the failure a number, if it has none. */
  static MachineStates keep(
      MachineStates states, String owner, FailureRow.Builder row, Optional<String> error) {
    var edit = new MachineEdit(states);
    EntityTypeState.Builder type = edit.type(owner);
    KeptFailure.Builder failure = row.getFailureBuilder().setTimeMillis(edit.time());
    if (failure.getNumber() == 0) failure.setNumber(MachineEdit.nextSerial(type));
    long number = failure.getNumber();
    edit.replace(type.getDataBuilder(), key(type, number), null, row.build().toByteArray());
    error.ifPresent(
        text ->
            edit.replace(
                type.getDataBuilder(),
                textKey(type, number),
                null,
                Arrays.copyOf(text.getBytes(UTF_8), TEXT_BYTES)));
    type.setKeptFailures(type.getKeptFailures() + 1);
    return edit.result();
  }

  static Optional<FailureRow> find(MachineStates states, String owner, long number) {
    return Optional.ofNullable(states.rows().get(key(states.get(owner).getEntities(), number)))
        .map(row -> MachineEdit.parse(FailureRow.parser(), row));
  }

  /** For one that is kept. */
  static MachineStates discard(MachineStates states, String owner, long number) {
    var edit = new MachineEdit(states);
    EntityTypeState.Builder type = edit.type(owner);
    edit.put(type.getDataBuilder(), key(type, number), null);
    edit.put(type.getDataBuilder(), textKey(type, number), null);
    type.setKeptFailures(type.getKeptFailures() - 1);
    return edit.result();
  }

  /** Those with higher numbers, each with its error. */
  static Iterator<KeptFailure> after(
      MachineStates states, EntityTypeState type, long number, int expected) {
    byte[] end = RowKeys.end(RowKeys.of(type.getNumber(), RowKeys.FAILURE));
    return Iterators.transform(
        states.rows().scan(RowKeys.after(key(type, Math.max(0, number))), end, expected),
        row -> {
          KeptFailure failure = MachineEdit.parse(FailureRow.parser(), row.getValue()).getFailure();
          byte[] text = states.rows().get(textKey(type, failure.getNumber()));
          return failure.toBuilder()
              .setError(
                  text == null
                      ? NO_TEXT
                      : CharMatcher.is('\0').trimTrailingFrom(new String(text, UTF_8)))
              .build();
        });
  }

  private static byte[] key(EntityTypeStateOrBuilder type, long number) {
    return RowKeys.of(type.getNumber(), RowKeys.FAILURE, number);
  }

  private static byte[] textKey(EntityTypeStateOrBuilder type, long number) {
    return RowKeys.of(type.getNumber(), RowKeys.FAILURE_TEXT, number);
  }
}
