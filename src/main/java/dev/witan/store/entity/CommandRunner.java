package dev.witan.store.entity;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.api.StateMachine;
import dev.witan.api.entity.Cause;
import dev.witan.api.entity.EntityType;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineException;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.machine.MachineValues;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.EntityTypeState;
import dev.witan.wire.store.MachineState;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Optional;
import java.util.function.Function;

/** Runs one command, on an entity or on a state machine, which is an entity with one value. */
record CommandRunner(MachineCatalog catalog, StoreFacts store) {
  /**
   * Taking a job from a queue adds a timer and a monitor, so a full queue could not be drained if
   * only commands that shrink it ran. Each row that a command removes lets it add this much.
   */
  private static final int SPARE_BYTES_PER_REMOVAL = 1024;

  /** Such commands may take a type past its quota by this part of it. */
  private static final int SPARE_DIVISOR = 8;

  /**
   * The machine must be in effect.
   *
   * @param baseline against which growth is measured. For a delivery, it still holds that
   * @param entry is told what the command touched
   */
  CommandOutcome submit(
      MachineStates states, MachineStates baseline, EntityCommand invocation, Work entry) {
    var attempts = new ArrayDeque<Work>(1);
    CommandOutcome outcome = run(states, invocation, false, attempts);
    Work work = attempts.isEmpty() ? new Work() : attempts.getLast();
    entry.add(work);
    if (outcome instanceof CommandOutcome.Ran ran) {
      entry.add(0, ran.reply().size());
      Optional<RpcError> lack = lackOfSpace(baseline, ran.next(), invocation.type(), work);
      if (lack.isPresent()) outcome = new CommandOutcome.NoSpace(lack.get());
    }
    catalog.counters.count(invocation.type(), !(outcome instanceof CommandOutcome.Ran));
    return outcome;
  }

  /** A fault of this JVM's own changes nothing here, and so stops nothing. */
  Result<ByteString> query(MachineStates states, EntityCommand invocation) {
    try {
      return run(states, invocation, true, new ArrayDeque<>()).result();
    } catch (MachineException e) {
      String machine = MachineErrors.describe(states.get(invocation.type()));
      return Result.failed(MachineErrors.failure(machine + " threw " + e.getCause()));
    }
  }

  /** Code that overflows its stack is run again, and only its last attempt counts. */
  private CommandOutcome run(
      MachineStates states, EntityCommand invocation, boolean query, Deque<Work> attempts) {
    MachineState state = states.get(invocation.type());
    Function<Throwable, CommandOutcome> ifThrown =
        thrown ->
            thrown instanceof TopicLog.FullException
                ? new CommandOutcome.NoSpace(
                    MachineErrors.full(requireNonNull(thrown.getMessage())))
                : CommandOutcome.Threw.of(MachineErrors.describe(state), thrown);
    if (!state.hasEntities()) {
      StateMachine<?, ?, ?> machine = catalog.stateMachine(state);
      return catalog.guard.run(machine, () -> step(states, state, machine, invocation), ifThrown);
    }
    MachineCatalog.Declared declared = catalog.entityType(state);
    return catalog.guard.run(
        declared.type(),
        () -> {
          attempts.add(new Work());
          return handle(states, declared, declared.type(), invocation, query, attempts.getLast());
        },
        ifThrown);
  }

  private static CommandOutcome step(
      MachineStates states,
      MachineState state,
      StateMachine<?, ?, ?> machine,
      EntityCommand invocation) {
    MachineValues.Step step = MachineValues.step(machine, state.getState(), invocation.command());
    return new CommandOutcome.Ran(
        states.with(state.toBuilder().setState(step.value()).build()), step.reply());
  }

  private <C, R> CommandOutcome handle(
      MachineStates states,
      MachineCatalog.Declared declared,
      EntityType<C, R> type,
      EntityCommand invocation,
      boolean query,
      Work work) {
    var edit = new MachineEdit(states);
    var context = new HandlerContext<>(edit, declared, type, invocation, store, work);
    ByteString reply =
        context.run(
            query,
            () -> {
              R given =
                  type.handle(
                      context, type.commandCodec().decode(invocation.command().toByteArray()));
              return invocation.cause() instanceof Cause.Call
                  ? UnsafeByteOperations.unsafeWrap(
                      Work.item("the reply", type.replyCodec().encode(given)))
                  : ByteString.EMPTY;
            });
    return new CommandOutcome.Ran(edit.result(), reply);
  }

  private Optional<RpcError> lackOfSpace(
      MachineStates before, MachineStates after, String name, Work work) {
    long spare = (long) SPARE_BYTES_PER_REMOVAL * work.removedRows;
    if (store.isFull() && after.rowBytes() - before.rowBytes() > spare)
      return Optional.of(MachineErrors.STORE_FULL);
    EntityTypeState type = after.get(name).getEntities();
    long growth = type.getData().getBytes() - before.get(name).getEntities().getData().getBytes();
    long excess = type.getData().getBytes() - type.getQuotaBytes();
    boolean fits =
        growth <= 0
            || excess <= 0
            || (growth <= spare && excess <= type.getQuotaBytes() / SPARE_DIVISOR);
    return fits
        ? Optional.empty()
        : Optional.of(MachineErrors.typeFull(name, type.getQuotaBytes()));
  }
}
