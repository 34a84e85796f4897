package dev.witan.store.machine;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.witan.api.StateMachine;
import dev.witan.wire.store.MachineState;

/**
 * A state machine's one value. It lies beside the machine's version and not in a row, because it
 * migrates at that version's entry. These run users' code, and throw what that does.
 */
public final class MachineValues {
  /** A command's reply, and the value after it. */
  public record Step(ByteString reply, ByteString value) {}

  private MachineValues() {}

  public static <S, C, R> Step step(
      StateMachine<S, C, R> machine, ByteString value, ByteString command) {
    StateMachine.Step<S, R> step =
        machine.apply(
            machine.stateCodec().decode(value.toByteArray()),
            machine.commandCodec().decode(command.toByteArray()));
    return new Step(
        ByteString.copyFrom(machine.replyCodec().encode(step.reply())),
        encode(machine, step.state()));
  }

  public static <S> ByteString initial(StateMachine<S, ?, ?> machine) {
    return encode(machine, machine.initialState());
  }

  public static <S> ByteString migrated(StateMachine<S, ?, ?> machine, MachineState now) {
    if (machine.version() == now.getVersion()) return now.getState();
    StateMachine.Migration<?, S> migration =
        machine
            .migration()
            .filter(step -> step.from().version() >= now.getVersion())
            .orElseThrow(
                () ->
                    new IllegalStateException(
                        "no migration leads to it from version " + now.getVersion()));
    return encode(machine, through(migration, now));
  }

  private static <P, S> S through(StateMachine.Migration<P, S> migration, MachineState now) {
    return migration
        .migrate()
        .apply(migration.from().stateCodec().decode(migrated(migration.from(), now).toByteArray()));
  }

  private static <S> ByteString encode(StateMachine<S, ?, ?> machine, S state) {
    byte[] encoded = machine.stateCodec().encode(state);
    checkState(
        encoded.length <= StateMachine.MAX_STATE_BYTES,
        "its state would pass the limit of %s bytes",
        StateMachine.MAX_STATE_BYTES);
    return ByteString.copyFrom(encoded);
  }
}
