package dev.witan.store.entity;

import com.google.protobuf.ByteString;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.AgendaItem;
import dev.witan.wire.store.EntityHead;
import dev.witan.wire.store.FailureRow;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.v1.Delivery;
import dev.witan.wire.v1.ResolveRequest;
import java.util.Optional;

/** Runs timers, messages and monitors, and decides what becomes of those that fail. */
record Deliveries(CommandRunner runner) {
  private static final int ROWS_PER_SWEEP = 512;
  private static final long FIRST_WAIT_MILLIS = 1000;

  /** The wait for space doubles so often, to about a minute. */
  private static final int MAX_DOUBLINGS = 6;

  /** Does the item under this key of the owner's agenda. */
  MachineStates perform(MachineStates before, String owner, byte[] key, Work entry) {
    var edit = new MachineEdit(before);
    Agenda agenda = Agenda.of(edit, owner);
    AgendaItem item = agenda.remove(key);
    entry.add(1, item.getSerializedSize());
    if (item.hasSweepFrom()) {
      long bytes = agenda.type().getData().getBytes();
      int freed = agenda.sweep(item.getSerial(), item.getSweepFrom().toByteArray(), ROWS_PER_SWEEP);
      entry.add(freed, bytes - agenda.type().getData().getBytes());
      return edit.result();
    }
    if (item.hasMonitorsFrom()) {
      agenda.releaseMonitors(
          item.getMonitorsFrom().toByteArray(), item.getSerial(), ROWS_PER_SWEEP, entry);
      return edit.result();
    }
    Delivery delivery = item.hasOutbox() ? agenda.takeMessage(item) : item.getDelivery();
    if (item.hasOutbox()) entry.add(2, delivery.getSerializedSize());
    MachineStates taken = edit.result();
    CommandOutcome outcome = run(taken, before, delivery, item.getSerial(), entry);
    if (outcome instanceof CommandOutcome.Ran ran) return ran.next();
    if (!(outcome instanceof CommandOutcome.Threw threw)) return postpone(before, owner, key);

    FailureRow.Builder failure = FailureRow.newBuilder().setSerial(item.getSerial());
    failure.getFailureBuilder().setDelivery(delivery);
    // Its handler's type is where an operator looks, but another type's messages may not overfill
    // that.
    String keeper = hasRoom(taken, delivery.getType()) ? delivery.getType() : owner;
    return keep(taken, keeper, failure, threw.error());
  }

  /** The states after a retry or a discard, and the error of a retry that failed. */
  record Resolution(MachineStates next, String error) {}

  Result<Resolution> resolve(MachineStates before, ResolveRequest request) {
    String owner = request.getType();
    FailureRow row = KeptFailures.find(before, owner, request.getNumber()).orElse(null);
    if (row == null)
      return Result.failed(
          MachineErrors.invalid(
              "the entity type %s keeps no failure %d: it may have been resolved already"
                  .formatted(owner, request.getNumber())));
    MachineStates taken = KeptFailures.discard(before, owner, request.getNumber());
    if (request.getDiscard()) return Result.ok(new Resolution(taken, ""));
    CommandOutcome outcome =
        run(taken, before, row.getFailure().getDelivery(), row.getSerial(), new Work());
    if (outcome instanceof CommandOutcome.Ran ran) return Result.ok(new Resolution(ran.next(), ""));
    RpcError error = ((Result.Failed<ByteString>) outcome.result()).error();
    return Result.ok(new Resolution(keep(taken, owner, row.toBuilder(), error), error.message()));
  }

  /** The serial is 0 for a message, which any entity of that id may take. */
  private CommandOutcome run(
      MachineStates states, MachineStates baseline, Delivery delivery, long serial, Work entry) {
    if (states.findEntityType(delivery.getType()) instanceof Result.Failed<MachineState> absent)
      return new CommandOutcome.Threw(absent.error());
    if (serial != 0 && serial != serialOf(states, delivery))
      return new CommandOutcome.Ran(states, ByteString.EMPTY);
    return runner.submit(states, baseline, EntityCommand.of(delivery), entry);
  }

  /** A deleted entity's timers are void, though they may not yet be swept. */
  private static long serialOf(MachineStates states, Delivery delivery) {
    int type = states.get(delivery.getType()).getEntities().getNumber();
    byte[] head = states.rows().get(RowKeys.entity(type, delivery.getId()));
    return head == null ? 0 : MachineEdit.parse(EntityHead.parser(), head).getSerial();
  }

  /** An outbox waits as a whole, so its messages keep their order. */
  private static MachineStates postpone(MachineStates before, String owner, byte[] key) {
    var edit = new MachineEdit(before);
    Agenda agenda = Agenda.of(edit, owner);
    AgendaItem item = agenda.remove(key);
    agenda.add(
        edit.time() + (FIRST_WAIT_MILLIS << item.getWaits()),
        item.toBuilder().setWaits(Math.min(item.getWaits() + 1, MAX_DOUBLINGS)));
    return edit.result();
  }

  /** Without its text, a failure takes about the space that its timer or message had. */
  private MachineStates keep(
      MachineStates states, String keeper, FailureRow.Builder failure, RpcError error) {
    boolean hasRoom = hasRoom(states, keeper) && !runner.store().isFull();
    return KeptFailures.keep(
        states, keeper, failure, Optional.of(error.message()).filter(text -> hasRoom));
  }

  private static boolean hasRoom(MachineStates states, String type) {
    return states
        .findEntityType(type)
        .fold(
            state -> state.getEntities().getData().getBytes() < state.getEntities().getQuotaBytes(),
            absent -> false);
  }
}
