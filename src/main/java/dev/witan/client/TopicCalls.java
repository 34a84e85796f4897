package dev.witan.client;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import dev.witan.api.Ack;
import dev.witan.api.entity.EntityLimits;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.TopicEvent;
import dev.witan.api.entity.TopicRef;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.SubscribeRequest;
import dev.witan.wire.v1.SubscribeResponse;
import dev.witan.wire.v1.UnsubscribeRequest;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.apache.pekko.stream.javadsl.Source;

/** The calls on one topic. */
record TopicCalls<E>(Client client, Topic<E> topic) implements TopicRef<E> {
  @Override
  public Source<TopicEvent<E>, CompletionStage<Long>> newEvents() {
    return events(SubscribeRequest.newBuilder());
  }

  @Override
  public Source<TopicEvent<E>, CompletionStage<Long>> allEvents() {
    return events(SubscribeRequest.newBuilder().setFromOffset(-1));
  }

  @Override
  public Source<TopicEvent<E>, CompletionStage<Long>> eventsFrom(long offset) {
    checkArgument(offset > 0, "Offsets count from 1, so there is no %s.", offset);
    return events(SubscribeRequest.newBuilder().setFromOffset(offset));
  }

  @Override
  public Source<TopicEvent<E>, CompletionStage<Long>> subscribe(String subscriber) {
    return events(
        SubscribeRequest.newBuilder()
            .setSubscriber(EntityLimits.requireName("subscriber", subscriber)));
  }

  @Override
  public CompletionStage<Ack> acknowledge(String subscriber, long offset) {
    var request =
        AcknowledgeRequest.newBuilder()
            .setTopic(topic.name())
            .setSubscriber(subscriber)
            .setOffset(offset);
    return client.tracked(
        KvCommands.ack(client.retries.patiently(Rpc.ACKNOWLEDGE, request.build())));
  }

  @Override
  public CompletionStage<Ack> unsubscribe(String subscriber) {
    var request = UnsubscribeRequest.newBuilder().setTopic(topic.name()).setSubscriber(subscriber);
    return client.tracked(
        KvCommands.ack(client.retries.patiently(Rpc.UNSUBSCRIBE, request.build())));
  }

  private Source<TopicEvent<E>, CompletionStage<Long>> events(SubscribeRequest.Builder start) {
    SubscribeRequest first = start.setTopic(topic.name()).build();
    return Client.started(
        started -> {
          var next = new AtomicReference<>(first);
          long patientUntil = System.nanoTime() + client.timeout().toNanos();
          Backend backend = client.retries.backend();
          Supplier<Source<SubscribeResponse, ?>> open =
              () ->
                  backend.stream(Rpc.SUBSCRIBE, Source.single(requireNonNull(next.get())))
                      .mapError(
                          RpcException.class,
                          failure ->
                              passingIfBrief(
                                  failure,
                                  !started.isDone() && System.nanoTime() - patientUntil < 0))
                      .map(
                          page -> {
                            started.complete(page.getNextOffset());
                            // With its name, it would bring back a subscriber that has been
                            // removed.
                            next.set(
                                first.toBuilder()
                                    .clearSubscriber()
                                    .setFromOffset(page.getNextOffset())
                                    .build());
                            return page;
                          });
          return Resuming.stream(backend, open)
              .mapError(Throwable.class, Failures::exception)
              .mapConcat(SubscribeResponse::getEventsList)
              .map(event -> TopicEvents.decode(topic, event));
        });
  }

  /**
   * Overload passes, and so does the moment after a start in which a topic is not yet in effect.
   */
  private static RpcException passingIfBrief(RpcException failure, boolean early) {
    RpcError.Reason reason = failure.error().reason();
    return reason == RpcError.Reason.OVERLOADED
            || (early && reason == RpcError.Reason.MACHINE_ABSENT)
        ? new RpcException(failure.error().because(RpcError.Reason.UNAVAILABLE))
        : failure;
  }
}
