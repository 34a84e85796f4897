package dev.witan.store.entity;

import static com.google.common.base.Preconditions.checkArgument;

import dev.witan.store.rows.RowSums;
import dev.witan.wire.store.TopicState;
import dev.witan.wire.store.TopicStateOrBuilder;
import dev.witan.wire.v1.PublishedEvent;
import dev.witan.wire.v1.Subscriber;
import java.util.Collections;
import java.util.Comparator;

/** Appends to one topic, and drops its oldest events. */
record TopicLog(MachineEdit edit, TopicState.Builder topic) {
  /** Expired events are left this long, so that many go together. */
  private static final long EXPIRY_SLACK_MILLIS = 1000;

  /** Ends a handler that has published to a full topic. */
  static final class FullException extends RuntimeException {
    private static final long serialVersionUID = 1;

    private FullException(String message) {
      super(message);
    }
  }

  /** When it next has events to drop. */
  static long expiryDue(TopicState topic) {
    return topic.getEvents().getRows() == 0 || acknowledgedByAll(topic) < topic.getFirstOffset()
        ? Long.MAX_VALUE
        : topic.getOldestMillis() + topic.getRetentionMillis() + EXPIRY_SLACK_MILLIS;
  }

  static byte[] key(TopicStateOrBuilder topic, long offset) {
    return RowKeys.of(topic.getNumber(), RowKeys.EVENT, offset);
  }

  void append(PublishedEvent.Builder event) {
    long offset = topic.getNextOffset();
    byte[] key = key(topic, offset);
    byte[] value = event.setOffset(offset).setTimeMillis(edit.time()).build().toByteArray();
    long room = topic.getQuotaBytes() - RowSums.sizeOf(key, value);
    checkArgument(room >= 0, "the event is larger than the quota of the topic %s", topic.getName());
    // No more than makes up for this one, in case the quota has been lowered.
    long allowed = Math.max(room, topic.getEvents().getBytes() - RowSums.sizeOf(key, value));
    while (topic.getEvents().getBytes() > allowed) {
      if (!dropOldest(Long.MAX_VALUE)) throw new FullException(whyFull());
    }
    if (topic.getEvents().getRows() == 0) topic.setOldestMillis(edit.time());
    edit.replace(topic.getEventsBuilder(), key, null, value);
    topic.setNextOffset(offset + 1);
  }

  /** Drops events that are past their retention, until the entry is full. */
  void expire(Work work) {
    long through = edit.time() - topic.getRetentionMillis();
    for (long bytes = topic.getEvents().getBytes();
        !work.fillsAnEntry() && topic.getEvents().getRows() > 0 && dropOldest(through);
        bytes = topic.getEvents().getBytes()) work.add(1, bytes - topic.getEvents().getBytes());
  }

  /** False if the oldest event is later than this time, or some subscriber still needs it. */
  private boolean dropOldest(long throughMillis) {
    byte[] value = edit.rows().get(key(topic, topic.getFirstOffset()));
    // The offsets have jumped.
    if (value == null)
      value =
          edit.rows()
              .scan(key(topic, topic.getFirstOffset()), key(topic, topic.getNextOffset()), 1)
              .next()
              .getValue();
    PublishedEvent oldest = MachineEdit.parse(PublishedEvent.parser(), value);
    topic.setOldestMillis(oldest.getTimeMillis());
    long acknowledged = acknowledgedByAll(topic);
    if (oldest.getOffset() > acknowledged) {
      // All have passed the offsets that were skipped, and expiry would seem due for ever.
      if (acknowledged >= topic.getFirstOffset()) topic.setFirstOffset(acknowledged + 1);
      return false;
    }
    if (oldest.getTimeMillis() > throughMillis) return false;
    edit.replace(topic.getEventsBuilder(), key(topic, oldest.getOffset()), value, null);
    topic.setFirstOffset(oldest.getOffset() + 1);
    return true;
  }

  private String whyFull() {
    Subscriber slowest =
        Collections.min(
            topic.getSubscribersList(), Comparator.comparingLong(Subscriber::getAcknowledged));
    return "the topic %s has reached its quota of %d bytes: have the subscriber %s acknowledge its events, or unsubscribe it"
        .formatted(topic.getName(), topic.getQuotaBytes(), slowest.getName());
  }

  private static long acknowledgedByAll(TopicStateOrBuilder topic) {
    long least = Long.MAX_VALUE;
    for (Subscriber subscriber : topic.getSubscribersList())
      least = Math.min(least, subscriber.getAcknowledged());
    return least;
  }
}
