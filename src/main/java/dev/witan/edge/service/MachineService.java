package dev.witan.edge.service;

import com.google.protobuf.Message;
import dev.witan.api.Settings;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.auth.Rights;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.MachineRequest;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;

/**
 * The service for state machines.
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
            .at("/witan/v1/machines/query"));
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
            queries
                .run(call, () -> view.machines().query(member.machines(), request))
                .toCompletableFuture()
                .completeOnTimeout(
                    Result.failed(MemberErrors.TIMED_OUT),
                    call.timeLeft().toNanos(),
                    TimeUnit.NANOSECONDS));
  }
}
