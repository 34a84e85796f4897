package dev.witan.store.entity;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.api.entity.EntityLimits;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntityQueryResponse;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.MachineRequest;
import dev.witan.wire.v1.MachineResponse;
import java.util.Optional;

/** Queries, which run on a view and change nothing. Those of entities need its rows retained. */
public final class MachineReads {
  private MachineReads() {}

  /** Runs the command on a state machine, and keeps only the reply. */
  public static Result<Message> query(
      MachineStates states, MachineCatalog catalog, StoreFacts store, MachineRequest request) {
    return findStateMachine(states, request.getMachine())
        .flatMap(
            machine ->
                new CommandRunner(catalog, store)
                    .query(
                        states, EntityCommand.call(machine.getName(), "", request.getCommand(), ""))
                    .map(reply -> response(machine, reply)));
  }

  /** The user is empty if there is none. */
  public static Result<Message> query(
      MachineStates states,
      MachineCatalog catalog,
      StoreFacts store,
      EntityQueryRequest request,
      String user) {
    Optional<RpcError> fault =
        faultOf(
            EntitySubmitRequest.newBuilder()
                .setId(request.getId())
                .addCommands(request.getCommand())
                .build());
    if (fault.isPresent()) return Result.failed(fault.get());
    var call = EntityCommand.call(request.getType(), request.getId(), request.getCommand(), user);
    return states
        .findEntityType(request.getType())
        .flatMap(
            type ->
                new CommandRunner(catalog, store)
                    .query(states, call)
                    .map(
                        reply ->
                            EntityQueryResponse.newBuilder()
                                .setReply(reply)
                                .setVersion(type.getVersion())
                                .build()));
  }

  /** Which limit the request passes, if any. */
  public static Optional<RpcError> faultOf(EntitySubmitRequest request) {
    try {
      Work.name("the id", request.getId());
      Work.name("the request id", request.getRequestId());
      checkArgument(request.getSequence() >= 0, "the sequence is negative");
      checkArgument(
          request.getCommandsCount() <= EntityLimits.COMMANDS_PER_REQUEST,
          "a request may hold %s commands: send the rest in another",
          EntityLimits.COMMANDS_PER_REQUEST);
      for (ByteString command : request.getCommandsList())
        Work.requireSize("a command", command.size(), EntityLimits.ITEM_BYTES);
      return Optional.empty();
    } catch (IllegalArgumentException refused) {
      return Optional.of(MachineErrors.invalid(requireNonNull(refused.getMessage())));
    }
  }

  static Result<MachineState> findStateMachine(MachineStates states, String name) {
    return states
        .find(name)
        .flatMap(
            machine ->
                machine.hasEntities()
                    ? Result.failed(MachineErrors.noStateMachine(name))
                    : Result.ok(machine));
  }

  static Message response(MachineState machine, ByteString reply) {
    return MachineResponse.newBuilder().setReply(reply).setVersion(machine.getVersion()).build();
  }
}
