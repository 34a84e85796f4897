package dev.witan.store.entity;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.witan.api.entity.EntityLimits;
import dev.witan.store.machine.MachineErrors;
import dev.witan.wire.Result;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.v1.AcknowledgeRequest;
import dev.witan.wire.v1.Subscriber;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Optional;

/** The named subscribers of a topic. */
final class Subscribers {
  private Subscribers() {}

  static Optional<Subscriber> find(TopicState topic, String name) {
    return topic.getSubscribersList().stream()
        .filter(each -> each.getName().equals(name))
        .findAny();
  }

  /** An acknowledgement never goes back, so it is harmless to repeat. */
  static Result<TopicState> acknowledge(TopicState topic, AcknowledgeRequest request) {
    String name = request.getSubscriber();
    Optional<Subscriber> known = find(topic, name);
    try {
      EntityLimits.requireName("subscriber", name);
      checkArgument(
          request.getOffset() < topic.getNextOffset(),
          "the topic %s has no offset %s yet",
          topic.getName(),
          request.getOffset());
      // One that comes late must not bring back a subscriber that has left.
      checkArgument(
          known.isPresent() || request.getOffset() == 0,
          "the topic %s has no subscriber %s: subscribe under that name first",
          topic.getName(),
          name);
      checkArgument(
          known.isPresent() || topic.getSubscribersCount() < EntityLimits.SUBSCRIBERS_PER_TOPIC,
          "the topic %s has %s subscribers, which is the limit: unsubscribe one",
          topic.getName(),
          topic.getSubscribersCount());
    } catch (IllegalArgumentException refused) {
      return Result.failed(MachineErrors.invalid(requireNonNull(refused.getMessage())));
    }
    long before = known.map(Subscriber::getAcknowledged).orElse(topic.getFirstOffset() - 1);
    var subscribers = new ArrayList<>(without(topic, name).getSubscribersList());
    subscribers.add(
        Subscriber.newBuilder()
            .setName(name)
            .setAcknowledged(Math.max(before, request.getOffset()))
            .build());
    subscribers.sort(Comparator.comparing(Subscriber::getName));
    return Result.ok(topic.toBuilder().clearSubscribers().addAllSubscribers(subscribers).build());
  }

  static TopicState without(TopicState topic, String name) {
    return topic.toBuilder()
        .clearSubscribers()
        .addAllSubscribers(
            Iterables.filter(topic.getSubscribersList(), each -> !each.getName().equals(name)))
        .build();
  }
}
