package dev.witan.client;

import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.api.entity.Topic;
import dev.witan.api.entity.TopicEvent;
import dev.witan.wire.v1.PublishedEvent;
import java.time.Instant;

/** Turns a topic's events into the API's. */
public final class TopicEvents {
  private TopicEvents() {}

  /** Throws a {@link WitanException} if the codec throws. */
  public static <E> TopicEvent<E> decode(Topic<E> topic, PublishedEvent event) {
    try {
      return new TopicEvent<>(
          event.getOffset(),
          Instant.ofEpochMilli(event.getTimeMillis()),
          event.getType(),
          event.getId(),
          topic.codec().decode(event.getValue().toByteArray()));
    } catch (RuntimeException e) {
      throw new WitanException(
          Failed.Reason.MACHINE,
          "Decoding offset %d of the topic %s threw %s"
              .formatted(event.getOffset(), topic.name(), e));
    }
  }
}
