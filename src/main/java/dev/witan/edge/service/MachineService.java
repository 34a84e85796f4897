package dev.witan.edge.service;

import com.google.protobuf.Message;
import dev.witan.api.Settings;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.member.replica.MemberErrors;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.store.auth.Rights;
import dev.witan.store.entity.MachineReads;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineErrors;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.EntityQueryRequest;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.MachineRequest;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * The services that run commands on state machines and entities.
 *
 * @param queries runs nothing else, since a state machine may block its threads
 */
public record MachineService(LocalMember member, Settings settings, FairExecutor queries) {
  public List<Method<?>> methods() {
    return List.of(
        Method.unary("witan.v1.Machines/Submit", MachineRequest.getDefaultInstance(), this::submit)
            .guardedBy(Rights::maySubmit)
            .at("/witan/v1/machines/submit"),
        Method.unary("witan.v1.Machines/Query", MachineRequest.getDefaultInstance(), this::query)
            .guardedBy(Rights::mayQuery)
            .at("/witan/v1/machines/query"),
        Method.unary(EntitySubmitRequest.getDefaultInstance(), this::submit)
            .guardedBy(Rights::may)
            .at("/witan/v1/entities/submit"),
        Method.unary(EntityQueryRequest.getDefaultInstance(), this::query)
            .guardedBy(Rights::may)
            .alsoOnLearners(EntityQueryRequest::getSerializable)
            .at("/witan/v1/entities/query"));
  }

  private CompletionStage<Result<Message>> submit(MachineRequest request, CallContext call) {
    return request.getSerializedSize() > settings.maxRequestBytes()
        ? Stages.failed(EdgeErrors.WRITE_TOO_LARGE)
        : call.permit().write(Command.newBuilder().setMachine(request), call.timeLeft());
  }

  private CompletionStage<Result<Message>> query(MachineRequest request, CallContext call) {
    return Stages.then(
        call.permit().linearizableView(call.timeLeft()),
        view ->
            run(call, () -> MachineReads.query(view.machines(), member.machines(), view, request)));
  }

  private CompletionStage<Result<Message>> submit(EntitySubmitRequest request, CallContext call) {
    if (request.getSerializedSize() > settings.maxRequestBytes())
      return Stages.failed(EdgeErrors.WRITE_TOO_LARGE);
    return MachineReads.faultOf(request)
        .map(Stages::<Message>failed)
        .orElseGet(() -> write(call, Command.newBuilder().setEntity(request), call.timeLeft()));
  }

  private CompletionStage<Result<Message>> query(EntityQueryRequest request, CallContext call) {
    Permit permit = call.permit();
    Function<StoreView, Result<Message>> query =
        view ->
            MachineReads.query(
                view.machines(), member.machines(), view, request, view.userOf(permit.caller()));
    return Stages.then(
        request.getSerializable()
            ? permit.serializableView(call.timeLeft())
            : permit.linearizableView(call.timeLeft()),
        view -> run(call, () -> permit.readRows(view, query)));
  }

  /** For a command that a member of protocol version 1 would pass over. */
  static CompletionStage<Result<Message>> write(
      CallContext call, Command.Builder command, Duration timeout) {
    Permit permit = call.permit();
    BooleanSupplier known =
        () -> ProtocolVersion.hasEntities(permit.member().status().configuration());
    if (known.getAsBoolean()) return permit.write(command, timeout);
    // This member may only be behind. A read changes nothing, so its failure leaves no doubt.
    return permit
        .linearizableView(timeout)
        .thenCompose(
            read -> {
              if (read instanceof Result.Failed<StoreView> failed)
                return Stages.failed(failed.error().withDoubt(false));
              return known.getAsBoolean()
                  ? permit.write(command, timeout)
                  : Stages.failed(MachineErrors.OLD_MEMBERS);
            });
  }

  private CompletionStage<Result<Message>> run(CallContext call, Supplier<Result<Message>> query) {
    return queries
        .run(call, query)
        .toCompletableFuture()
        .completeOnTimeout(
            Result.failed(MemberErrors.TIMED_OUT), call.timeLeft().toNanos(), TimeUnit.NANOSECONDS);
  }
}
