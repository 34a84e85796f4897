package dev.witan.edge.service;

import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.auth.Rights;
import dev.witan.store.entity.TopicReads;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.Stages;
import dev.witan.wire.store.Command;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.SubscribeRequest;
import dev.witan.wire.v1.SubscribeResponse;
import dev.witan.wire.v1.UnsubscribeRequest;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.NotUsed;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The service for topics. A subscription is an offset, which reads a page when its client wants
 * one.
 *
 * @param reads waits for the store's disk
 */
public record TopicService(LocalMember member, FairExecutor reads) {
  public List<Method<?>> methods() {
    return List.of(
        Method.serverStream(SubscribeRequest.getDefaultInstance(), this::subscribe)
            .guardedBy(Rights::may)
            .at("/witan/v1/topics/subscribe"),
        Method.unary(
                AcknowledgeRequest.getDefaultInstance(),
                (request, call) ->
                    MachineService.write(
                        call, Command.newBuilder().setAcknowledge(request), call.timeLeft()))
            .guardedBy((rights, request) -> rights.mayKeepPlaceIn(request.getTopic()))
            .at("/witan/v1/topics/acknowledge"),
        Method.unary(
                UnsubscribeRequest.getDefaultInstance(),
                (request, call) ->
                    MachineService.write(
                        call, Command.newBuilder().setUnsubscribe(request), call.timeLeft()))
            .guardedBy((rights, request) -> rights.mayKeepPlaceIn(request.getTopic()))
            .at("/witan/v1/topics/unsubscribe"));
  }

  private Source<SubscribeResponse, ?> subscribe(SubscribeRequest request, CallContext call) {
    return Source.lazyCompletionStage(() -> start(request, call))
        .map(Result::orThrow)
        .flatMapConcat(
            first ->
                Source.single(SubscribeResponse.newBuilder().setNextOffset(first).build())
                    .concatLazy(pages(request.getTopic(), first, call)));
  }

  private CompletionStage<Result<Long>> start(SubscribeRequest request, CallContext call) {
    var named =
        AcknowledgeRequest.newBuilder()
            .setTopic(request.getTopic())
            .setSubscriber(request.getSubscriber());
    // Either shows this member to be up to date.
    CompletionStage<? extends Result<?>> current =
        request.getSubscriber().isEmpty()
            ? call.permit().linearizableView(call.stepTimeout())
            : MachineService.write(
                call, Command.newBuilder().setAcknowledge(named), call.stepTimeout());
    return current.thenCompose(
        done ->
            Stages.ifOk(
                done, unused -> read(call, view -> TopicReads.start(view.machines(), request))));
  }

  private Source<SubscribeResponse, NotUsed> pages(String topic, long first, CallContext call) {
    return Source.unfoldAsync(
            first,
            from ->
                page(topic, from, call)
                    .thenApply(Result::orThrow)
                    .thenApply(page -> Optional.of(Pair.create(page.getNextOffset(), page))))
        .filter(page -> page.getEventsCount() > 0);
  }

  /**
   * With nothing to read it waits, and gives an empty page. So a stream that has ended stops
   * asking.
   */
  private CompletionStage<Result<SubscribeResponse>> page(
      String name, long from, CallContext call) {
    var empty = Result.ok(SubscribeResponse.newBuilder().setNextOffset(from).build());
    return Stages.ifOk(
        call.permit().localView().flatMap(view -> view.machines().findTopic(name)),
        topic -> {
          Supplier<CompletionStage<Result<SubscribeResponse>>> await =
              () -> member.topics().past(name, topic.getNextOffset()).thenApply(woken -> empty);
          if (from == topic.getNextOffset()) return await.get();
          // Where the offsets have jumped, there is no event yet.
          return Stages.then(
              read(call, view -> TopicReads.page(view.machines(), name, from)),
              page -> page.getEventsCount() > 0 ? Stages.ok(page) : await.get());
        });
  }

  private <T> CompletionStage<Result<T>> read(
      CallContext call, Function<StoreView, Result<T>> read) {
    Permit permit = call.permit();
    return reads.submit(
        call,
        () -> permit.localView().flatMap(view -> permit.readRows(view, read)),
        () -> Result.failed(MemberErrors.OVERLOADED));
  }
}
