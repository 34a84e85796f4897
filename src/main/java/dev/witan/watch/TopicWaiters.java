package dev.witan.watch;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.store.index.SortedTree;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.store.TopicState;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Predicate;

/** Tells subscribers that have read all of a topic when there is more. They share one wait. */
public final class TopicWaiters {
  /** Everyone is woken this often, to notice a permission or a topic that has gone. */
  private static final long WAKE_MILLIS = 1000;

  private final Executor executor;
  private final Map<String, CompletableFuture<Boolean>> waits = new HashMap<>();
  private SortedTree<String, TopicState> latest = SortedTree.empty(String::compareTo);
  private long wakeAt = Long.MIN_VALUE;

  public TopicWaiters(Executor executor) {
    this.executor = executor;
  }

  /** Completes once the topic's next offset is past this one, or sooner. */
  public synchronized CompletionStage<Boolean> past(String topic, long nextOffset) {
    return nextOf(latest, topic) > nextOffset
        ? completedFuture(true)
        : waits.computeIfAbsent(topic, unused -> new CompletableFuture<>());
  }

  /** To be called once the view can be read. */
  public synchronized void publish(StoreView view) {
    SortedTree<String, TopicState> before = latest;
    latest = view.machines().topics();
    wake(topic -> nextOf(latest, topic) != nextOf(before, topic));
  }

  public synchronized void tick(long now) {
    if (now < wakeAt) return;
    wakeAt = now + WAKE_MILLIS;
    wake(topic -> true);
  }

  private void wake(Predicate<String> which) {
    for (var each = waits.entrySet().iterator(); each.hasNext(); ) {
      Map.Entry<String, CompletableFuture<Boolean>> wait = each.next();
      if (!which.test(wait.getKey())) continue;
      CompletableFuture<Boolean> woken = wait.getValue();
      each.remove();
      executor.execute(() -> woken.complete(true));
    }
  }

  private static long nextOf(SortedTree<String, TopicState> topics, String name) {
    TopicState topic = topics.get(name);
    return topic == null ? 0 : topic.getNextOffset();
  }
}
