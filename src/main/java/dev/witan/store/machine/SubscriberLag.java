package dev.witan.store.machine;

import dev.witan.wire.v1.Subscriber;
import dev.witan.wire.v1.TopicSummary;

/** How many of a topic's events its named subscribers have yet to acknowledge. */
public final class SubscriberLag {
  private SubscriberLag() {}

  /** It may count too many while the topic holds events from both sides of a jump in offsets. */
  public static long of(TopicSummary topic, Subscriber subscriber) {
    long offsetsAfter = topic.getNextOffset() - 1 - subscriber.getAcknowledged();
    if (offsetsAfter <= topic.getEvents()) return offsetsAfter;
    // A restore has made the offsets jump since, so the events are counted from the other end.
    long offsetsUpTo = subscriber.getAcknowledged() + 1 - topic.getFirstOffset();
    return offsetsUpTo <= topic.getEvents() ? topic.getEvents() - offsetsUpTo : topic.getEvents();
  }

  /** The events that the topic cannot drop to make room. */
  public static long ofSlowest(TopicSummary topic) {
    return topic.getSubscribersList().stream().mapToLong(each -> of(topic, each)).max().orElse(0);
  }
}
