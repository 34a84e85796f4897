package dev.witan.store.entity;

import com.google.protobuf.ByteString;
import com.google.protobuf.Empty;
import com.google.protobuf.Message;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.machine.MachineVersions;
import dev.witan.store.persistence.PersistenceWrites;
import dev.witan.store.rows.RowWriter;
import dev.witan.store.values.RowEngine;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.MachineTick;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.AcknowledgeResponse;
import dev.witan.wire.v1.CommandResult;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import dev.witan.wire.v1.MachineRequest;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.ResolveRequest;
import dev.witan.wire.v1.ResolveResponse;
import dev.witan.wire.v1.RetireResponse;
import dev.witan.wire.v1.SetClockResponse;
import dev.witan.wire.v1.Subscriber;
import dev.witan.wire.v1.UnsubscribeRequest;
import dev.witan.wire.v1.UnsubscribeResponse;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** The writer's side of the machines: it applies their commands, and holds the latest states. */
public final class MachineWriter {
  private final RowWriter rows;
  private MachineCatalog catalog = MachineCatalog.EMPTY;
  private MachineStates states;

  /** Changed rows are kept on the heap up to about so many bytes. */
  public MachineWriter(RowEngine engine, long bufferBytes) {
    rows = new RowWriter(engine, bufferBytes);
    states = MachineStates.over(rows.first());
  }

  public MachineStates states() {
    return states;
  }

  /** For the loading of a store, and the founding of a cluster. */
  public void edit(UnaryOperator<MachineStates> change) {
    states = change.apply(states);
  }

  public void use(MachineCatalog machines) {
    catalog = machines;
  }

  /** To be called with the time of each entry, before that is applied. */
  public void advanceTime(long millis) {
    if (millis > states.time() && states.head().getClockSet())
      states = states.with(states.head().toBuilder().setTimeMillis(millis));
  }

  public void upgrade(Configuration members, Consumer<String> news) {
    states = new MachineVersions(catalog, rows).upgrade(states, members, news);
  }

  public void leaseEnded(long lease) {
    for (MachineState machine : states.all()) {
      if (machine.getEntities().getMonitors() == 0) continue;
      var edit = new MachineEdit(states);
      Agenda.of(edit, machine.getName()).leaseEnded(lease);
      states = flushed(edit.result());
    }
  }

  public void authSwitched() {
    states = states.with(states.head().toBuilder().setAuthSwitchedMillis(states.time()));
  }

  /** Lets go of the engine's rows as they were for earlier views. */
  public void collect() {
    rows.collect();
  }

  /**
   * Applies a command of one of the machines' kinds.
   *
   * @param user empty if there is none
   * @param holds tells whether a fence does
   */
  public Result<Message> apply(
      Command command, String user, StoreFacts store, Predicate<EntitySubmitRequest.Fence> holds) {
    var runner = new CommandRunner(catalog, store);
    Result<Message> result =
        switch (command.getActionCase()) {
          case MACHINE -> submit(command.getMachine(), runner);
          case ENTITY ->
              states
                  .findEntityType(command.getEntity().getType())
                  .flatMap(type -> submit(command.getEntity(), user, runner, holds));
          case MACHINE_TICK -> Result.ok(tick(command.getMachineTick(), runner));
          case ACKNOWLEDGE -> acknowledge(command.getAcknowledge());
          case UNSUBSCRIBE -> unsubscribe(command.getUnsubscribe());
          case RESOLVE -> resolve(command.getResolve(), runner);
          case RETIRE ->
              new MachineVersions(catalog, rows)
                  .retire(states, command.getRetire())
                  .map(next -> answer(next, RetireResponse.getDefaultInstance()));
          case CODE_CHANGES_SAVED ->
              Result.ok(
                  answer(
                      MachineVersions.saved(states, command.getCodeChangesSaved()),
                      Empty.getDefaultInstance()));
          default -> throw new IllegalArgumentException("No command of a machine");
        };
    states = flushed(states);
    return result;
  }

  /** Applies changes of Pekko Persistence, whose rows lie beside the entities'. */
  public Message persist(PersistRequest request, Predicate<String> mayWrite, StoreFacts store) {
    PersistenceWrites.Outcome outcome =
        PersistenceWrites.apply(states, request, mayWrite, store.isFull());
    return answer(flushed(outcome.next()), outcome.response());
  }

  private Result<Message> submit(MachineRequest request, CommandRunner runner) {
    return MachineReads.findStateMachine(states, request.getMachine())
        .flatMap(
            machine -> {
              var call = EntityCommand.call(machine.getName(), "", request.getCommand(), "");
              CommandOutcome outcome = runner.submit(states, states, call, new Work());
              if (outcome instanceof CommandOutcome.Ran ran) states = ran.next();
              return outcome.result().map(reply -> MachineReads.response(machine, reply));
            });
  }

  private Result<Message> submit(
      EntitySubmitRequest request,
      String user,
      CommandRunner runner,
      Predicate<EntitySubmitRequest.Fence> holds) {
    Optional<RpcError> fault = MachineReads.faultOf(request);
    if (fault.isPresent()) return Result.failed(fault.get());
    states = RememberedRequests.expire(states, request.getType(), rows);
    Optional<Result<Message>> settled = new RememberedRequests(states, user, request).settle();
    if (settled.isPresent()) return settled.get();
    if (request.hasFence() && !holds.test(request.getFence()))
      return Result.failed(MachineErrors.FENCED);

    var response =
        EntitySubmitResponse.newBuilder()
            .setVersion(states.get(request.getType()).getVersion())
            .setTimeMillis(states.time());

    var work = new Work();
    for (ByteString command : request.getCommandsList()) {
      if (work.fillsAnEntry()) break;
      var call = EntityCommand.call(request.getType(), request.getId(), command, user);
      CommandOutcome outcome = runner.submit(states, states, call, work);
      if (outcome instanceof CommandOutcome.Ran ran) states = flushed(ran.next());
      response.addResults(
          outcome.result().<CommandResult>fold(MachineWriter::replied, MachineWriter::failed));
    }
    states = new RememberedRequests(states, user, request).remember(response.build());
    return Result.ok(response.build());
  }

  private Message tick(MachineTick tick, CommandRunner runner) {
    if (tick.getSetMillis() != 0 && states.hasEntityType()) {
      states = states.with(states.head().toBuilder().setClockSet(true));
      advanceTime(tick.getSetMillis());
    }
    if (states.head().getClockSet()) states = Ticks.apply(states, new Deliveries(runner), rows);
    return SetClockResponse.newBuilder().setTimeMillis(states.time()).build();
  }

  private Result<Message> acknowledge(AcknowledgeRequest request) {
    return states
        .findTopic(request.getTopic())
        .flatMap(topic -> Subscribers.acknowledge(topic, request))
        .map(
            topic -> {
              Subscriber now = Subscribers.find(topic, request.getSubscriber()).orElseThrow();
              return answer(
                  states.with(topic),
                  AcknowledgeResponse.newBuilder().setAcknowledged(now.getAcknowledged()).build());
            });
  }

  private Result<Message> unsubscribe(UnsubscribeRequest request) {
    return states
        .findTopic(request.getTopic())
        .map(topic -> states.with(Subscribers.without(topic, request.getSubscriber())))
        .map(next -> answer(next, UnsubscribeResponse.getDefaultInstance()));
  }

  private Result<Message> resolve(ResolveRequest request, CommandRunner runner) {
    return states
        .findEntityType(request.getType())
        .flatMap(type -> new Deliveries(runner).resolve(states, request))
        .map(
            done ->
                answer(done.next(), ResolveResponse.newBuilder().setError(done.error()).build()));
  }

  private Message answer(MachineStates next, Message response) {
    states = next;
    return response;
  }

  private MachineStates flushed(MachineStates latest) {
    return latest.with(rows.flushIfDue(latest.rows()));
  }

  private static CommandResult replied(ByteString reply) {
    return CommandResult.newBuilder().setReply(reply).build();
  }

  private static CommandResult failed(RpcError error) {
    var result = CommandResult.newBuilder();
    return switch (error.reason()) {
      case MACHINE_FULL -> result.setFull(error.message()).build();
      case NO_SPACE -> result.setNoSpace(error.message()).build();
      default -> result.setThrew(error.message()).build();
    };
  }
}
