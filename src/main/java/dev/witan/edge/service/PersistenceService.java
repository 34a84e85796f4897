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
import dev.witan.net.Clocks;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineErrors;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.persistence.PersistenceReads;
import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.ListIdsRequest;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.ReadEventsRequest;
import dev.witan.wire.v1.ReadPartRequest;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.apache.pekko.NotUsed;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The service behind the plugins for Pekko Persistence.
 *
 * @param reads waits for the store's disk
 */
public record PersistenceService(LocalMember member, Settings settings, FairExecutor reads) {
  private static final RpcError TOO_HEAVY =
      MachineErrors.invalid(
              "the events and their indexes would take over %d MiB: persist fewer at once"
                  .formatted(PersistenceRules.REQUEST_WEIGHT >> 20))
          .because(RpcError.Reason.REQUEST_TOO_LARGE);

  public List<Method<?>> methods() {
    return List.of(
        Method.unary(PersistRequest.getDefaultInstance(), this::persist)
            .guardedBy(Rights::may)
            .at("/witan/v1/persistence/persist"),
        reading(ReadEventsRequest.getDefaultInstance(), PersistenceReads::events)
            .guardedBy(Rights::may)
            .at("/witan/v1/persistence/read-events"),
        Method.serverStream(ReadEventsRequest.getDefaultInstance(), this::follow)
            .guardedBy(Rights::may)
            .at("/witan/v1/persistence/follow-events"),
        reading(
                ListIdsRequest.getDefaultInstance(),
                (states, request) -> Result.ok(PersistenceReads.ids(states, request)))
            .guardedBy((rights, request) -> rights.mayRecoverAllWith(""))
            .at("/witan/v1/persistence/list-ids"),
        reading(FindSavedRequest.getDefaultInstance(), PersistenceReads::saved)
            .guardedBy((rights, request) -> rights.mayRecover(request.getPersistenceId()))
            .at("/witan/v1/persistence/find-saved"),
        reading(ReadPartRequest.getDefaultInstance(), PersistenceReads::part)
            .guardedBy((rights, request) -> rights.mayRecover(request.getPersistenceId()))
            .at("/witan/v1/persistence/read-part"));
  }

  private CompletionStage<Result<Message>> persist(PersistRequest request, CallContext call) {
    if (request.getSerializedSize() > settings.maxRequestBytes())
      return Stages.failed(EdgeErrors.WRITE_TOO_LARGE);
    if (PersistenceRules.weightOf(request) > PersistenceRules.REQUEST_WEIGHT)
      return Stages.failed(TOO_HEAVY);
    // The log has a time only while there is an entity type, and keeping one costs idle entries.
    var timed = request.toBuilder().setTimeMillis(Clocks.epochMicros() / 1000);
    return MachineService.write(call, Command.newBuilder().setPersist(timed), call.timeLeft());
  }

  private <Q extends Message, R extends Message> Method<Q> reading(
      Q prototype, BiFunction<MachineStates, Q, Result<R>> read) {
    return Method.unary(
        prototype,
        (request, call) -> {
          Function<StoreView, Result<Message>> inView =
              view -> read.apply(view.machines(), request).map(answer -> answer);
          return Stages.then(
              call.permit().linearizableView(call.timeLeft()),
              view -> reads.run(call, () -> call.permit().readRows(view, inView)));
        });
  }

  private Source<EventsPage, ?> follow(ReadEventsRequest request, CallContext call) {
    return Source.lazyCompletionStage(
            () ->
                Stages.then(
                    call.permit().linearizableView(call.stepTimeout()),
                    current -> page(request, call)))
        .map(Result::orThrow)
        .flatMapConcat(
            first -> Source.single(first).concatLazy(pagesAfter(first.getAfter(), request, call)));
  }

  private Source<EventsPage, NotUsed> pagesAfter(
      long start, ReadEventsRequest request, CallContext call) {
    return Source.unfoldAsync(
            start,
            after ->
                pageOrWait(request.toBuilder().setAfter(after).build(), call)
                    .thenApply(Result::orThrow)
                    .thenApply(page -> Optional.of(Pair.create(page.getAfter(), page))))
        .filter(page -> page.getEventsCount() > 0 || isLast(page, request))
        .takeWhile(page -> !isLast(page, request), true);
  }

  /** The events up to the bound may have been deleted, so even an empty page can be the last. */
  private static boolean isLast(EventsPage page, ReadEventsRequest request) {
    return request.getThrough() != 0 && page.getAfter() >= request.getThrough();
  }

  /**
   * With nothing to read it waits, and gives an empty page. So a stream that has ended stops
   * asking.
   */
  private CompletionStage<Result<EventsPage>> pageOrWait(
      ReadEventsRequest request, CallContext call) {
    CompletionStage<Boolean> woken = member.appends().next(request);
    return Stages.then(
        page(request, call),
        page ->
            page.getEventsCount() > 0
                    || page.getAfter() < page.getHighest()
                    || isLast(page, request)
                ? Stages.ok(page)
                : woken.thenApply(unused -> Result.ok(page)));
  }

  private CompletionStage<Result<EventsPage>> page(ReadEventsRequest request, CallContext call) {
    Permit permit = call.permit();
    return reads.submit(
        call,
        () ->
            permit
                .localView()
                .flatMap(
                    view ->
                        permit.readRows(
                            view, open -> PersistenceReads.events(open.machines(), request))),
        () -> Result.failed(MemberErrors.OVERLOADED));
  }
}
