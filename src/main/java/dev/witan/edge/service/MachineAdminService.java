package dev.witan.edge.service;

import com.google.protobuf.Message;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.net.Clocks;
import dev.witan.store.entity.Inspection;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineSummaries;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.MachineTick;
import dev.witan.wire.v1.InspectRequest;
import dev.witan.wire.v1.ListMachinesRequest;
import dev.witan.wire.v1.ResolveRequest;
import dev.witan.wire.v1.RetireRequest;
import dev.witan.wire.v1.SetClockRequest;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;

/**
 * The operators' service for machines.
 *
 * @param reads waits for the store's disk
 */
public record MachineAdminService(LocalMember member, FairExecutor reads) {
  private static final long CLOCKS_AGREE_MILLIS = 60_000;

  public List<Method<?>> methods() {
    return List.of(
        Method.unary(ListMachinesRequest.getDefaultInstance(), this::list)
            .allowing(AccessRule.ANY_USER)
            .alsoOnLearners()
            .at("/witan/v1/machines/list"),
        Method.unary(InspectRequest.getDefaultInstance(), this::inspect)
            .allowing(AccessRule.ROOT)
            .at("/witan/v1/machines/inspect"),
        written(RetireRequest.getDefaultInstance(), Command.Builder::setRetire)
            .at("/witan/v1/machines/retire"),
        written(ResolveRequest.getDefaultInstance(), Command.Builder::setResolve)
            .at("/witan/v1/machines/resolve"),
        Method.unary(SetClockRequest.getDefaultInstance(), MachineAdminService::setClock)
            .allowing(AccessRule.ROOT)
            .at("/witan/v1/machines/set-clock"));
  }

  private static <Q extends Message> Method<Q> written(
      Q prototype, BiFunction<Command.Builder, Q, Command.Builder> command) {
    return Method.unary(
            prototype,
            (request, call) ->
                MachineService.write(
                    call, command.apply(Command.newBuilder(), request), call.timeLeft()))
        .allowing(AccessRule.ROOT);
  }

  private static CompletionStage<Result<Message>> setClock(
      SetClockRequest request, CallContext call) {
    long own = Clocks.epochMicros() / 1000;
    if (Math.abs((double) request.getTimeMillis() - (double) own) > CLOCKS_AGREE_MILLIS)
      return Stages.failed(
          MachineErrors.invalid(
              "the caller's clock shows %s and this member's %s: mend the one that is wrong, since the log's time can never be set back"
                  .formatted(
                      Instant.ofEpochMilli(request.getTimeMillis()), Instant.ofEpochMilli(own))));
    return MachineService.write(
        call,
        Command.newBuilder().setMachineTick(MachineTick.newBuilder().setSetMillis(own)),
        call.timeLeft());
  }

  private CompletionStage<Result<Message>> list(ListMachinesRequest request, CallContext call) {
    return Stages.map(
        call.permit().serializableView(call.timeLeft()),
        view ->
            MachineSummaries.of(
                view.machines(), member.machines().counters, member.status().configuration()));
  }

  private CompletionStage<Result<Message>> inspect(InspectRequest request, CallContext call) {
    Permit permit = call.permit();
    return Stages.then(
        permit.linearizableView(call.timeLeft()),
        view ->
            reads.run(
                call,
                () -> permit.readRows(view, open -> Inspection.of(open.machines(), request))));
  }
}
