package dev.witan.api.entity;

import dev.witan.api.Ack;
import dev.witan.api.WitanException;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The way to one topic. Its streams give events in order, each once, at the reader's pace and
 * through any failover. A stream's value completes, with the first offset that it covers, once it
 * has started. It fails with a {@link WitanException} if its next event has been dropped, its
 * permission goes, or Witan stops.
 */
public interface TopicRef<E> {
  /** Those that are published once the stream has started. */
  Source<TopicEvent<E>, CompletionStage<Long>> newEvents();

  /** From the oldest that is kept. */
  Source<TopicEvent<E>, CompletionStage<Long>> allEvents();

  /** From this offset on, which is 1 or more. */
  Source<TopicEvent<E>, CompletionStage<Long>> eventsFrom(long offset);

  /**
   * Those after what this subscriber has acknowledged. A new name begins at the oldest event. From
   * then on the topic keeps what it has not acknowledged, until it {@linkplain #unsubscribe
   * leaves}. Streams under one name each get every event.
   */
  Source<TopicEvent<E>, CompletionStage<Long>> subscribe(String subscriber);

  /** Marks this event and all before it as dealt with. */
  CompletionStage<Ack> acknowledge(String subscriber, long offset);

  /** Succeeds too if there is no such subscriber. */
  CompletionStage<Ack> unsubscribe(String subscriber);
}
