package dev.witan.plain;

import dev.witan.api.entity.TopicEvent;
import dev.witan.api.entity.TopicRef;
import dev.witan.recipes.Subscription;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.apache.pekko.stream.javadsl.Source;

/** A {@link TopicRef} that calls listeners. Each subscription has started when it is returned. */
public final class BlockingTopic<E> {
  private final PlainCalls calls;
  private final TopicRef<E> topic;

  BlockingTopic(PlainCalls calls, TopicRef<E> topic) {
    this.calls = calls;
    this.topic = topic;
  }

  public Subscription newEvents(Consumer<TopicEvent<E>> listener) {
    return listen(topic.newEvents(), listener);
  }

  public Subscription allEvents(Consumer<TopicEvent<E>> listener) {
    return listen(topic.allEvents(), listener);
  }

  public Subscription eventsFrom(long offset, Consumer<TopicEvent<E>> listener) {
    return listen(topic.eventsFrom(offset), listener);
  }

  /** Resumes after what this subscriber has passed to {@link #acknowledge}. */
  public Subscription subscribe(String subscriber, Consumer<TopicEvent<E>> listener) {
    return listen(topic.subscribe(subscriber), listener);
  }

  public void acknowledge(String subscriber, long offset) {
    var unused =
        calls
            .start(true, () -> topic.acknowledge(subscriber, offset))
            .map(PlainCalls::orThrow)
            .await();
  }

  public void unsubscribe(String subscriber) {
    var unused =
        calls.start(true, () -> topic.unsubscribe(subscriber)).map(PlainCalls::orThrow).await();
  }

  private Subscription listen(
      Source<TopicEvent<E>, CompletionStage<Long>> events, Consumer<TopicEvent<E>> listener) {
    return calls
        .start(false, () -> calls.recipes().subscribe(events, listener))
        .undoneBy(Subscription::close)
        .await();
  }
}
