package dev.witan.interop;

import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Steady writes to the pods that the client Service would choose, and a lookout that asks every
 * pod, ready or not, which cluster it belongs to.
 */
final class Traffic implements AutoCloseable {
  static final String FOLDER = "steady";

  private final Rig rig;
  private final PodClient client;
  private final Set<String> acknowledged = ConcurrentHashMap.newKeySet();
  private final Set<String> clusters = ConcurrentHashMap.newKeySet();
  private final ReentrantLock writing = new ReentrantLock(true);
  private final AtomicInteger sent = new AtomicInteger();
  private final AtomicLong longestGap = new AtomicLong();
  private final List<Loop> loops;
  private long lastAcknowledged = System.nanoTime();

  Traffic(Rig rig, PodClient client) {
    this.rig = rig;
    this.client = client;
    loops =
        List.of(
            new Loop(
                Duration.ofMillis(50),
                () -> withoutWrites(this::write),
                fault -> rig.events().note("A write failed: " + fault)),
            new Loop(Duration.ofMillis(500), this::lookOut, rig.events()::incident));
  }

  Set<String> acknowledged() {
    return Set.copyOf(acknowledged);
  }

  /** A restore has taken back all other writes. */
  void keepOnly(Set<String> keys) {
    acknowledged.retainAll(keys);
  }

  /** Every cluster id that any pod has given. */
  Set<String> clusters() {
    return Set.copyOf(clusters);
  }

  /** The longest wait from one acknowledgement to the next, since this was last asked. */
  Duration longestGap() {
    return Duration.ofNanos(longestGap.getAndSet(0));
  }

  /** Runs with no write under way. */
  void withoutWrites(Runnable action) {
    writing.lock();
    try {
      action.run();
    } finally {
      writing.unlock();
    }
  }

  private void write() {
    List<Pod> ready = rig.pods().stream().filter(p -> p.isReady() && !p.isTerminating()).toList();
    if (ready.isEmpty()) return;
    int number = sent.incrementAndGet();
    String key = FOLDER + "/" + number;
    noteCluster(client.put(ready.get(number % ready.size()), key).orFail());
    acknowledged.add(key);
    long now = System.nanoTime();
    longestGap.accumulateAndGet(now - lastAcknowledged, Math::max);
    lastAcknowledged = now;
  }

  private void lookOut() {
    for (Pod pod : rig.pods()) {
      try {
        Rest.Answer answer = client.members(pod);
        if (answer.isOk()) noteCluster(answer.orFail());
      } catch (UncheckedIOException silent) {
        // A pod that is starting or stopping belongs to no cluster for now.
      }
    }
  }

  private void noteCluster(Tree answer) {
    if (answer.has("header.cluster_id")) clusters.add(answer.text("header.cluster_id"));
  }

  @Override
  public void close() {
    loops.forEach(Loop::close);
  }
}
