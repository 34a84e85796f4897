package dev.witan.recipes;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.api.Claim;
import dev.witan.client.Client;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.Done;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a task on a thread of its own whenever this process is elected, until it is closed. */
public final class ElectedTask implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(ElectedTask.class);

  /** Keeps a task that fails at once from spinning, and lets another candidate have a turn. */
  static final Duration PAUSE = Duration.ofSeconds(1);

  /** What the leader does. It must end when its thread is interrupted. */
  @FunctionalInterface
  public interface Task {
    void run(Claim claim) throws Exception;
  }

  private final Client client;
  private final LockSpec election;
  private final Task task;
  private final CompletableFuture<Done> closing = new CompletableFuture<>();
  final CompletableFuture<Done> ended = new CompletableFuture<>();
  private volatile @Nullable HeldLock leadership;
  private volatile @Nullable Thread worker;

  ElectedTask(Client client, LockSpec election, Task task) {
    this.client = client;
    this.election = election;
    this.task = task;
  }

  void start() {
    new Thread(this::stand, "witan-candidate-" + election).start();
  }

  /** Whether this process leads now, as {@link HeldLock#isHeld} tells. */
  public boolean isLeader() {
    HeldLock now = leadership;
    return now != null && now.isHeld();
  }

  /**
   * Interrupts the task, waits for it to end, and only then hands over. Called by the task itself
   * or by a listener, it does not wait.
   */
  @Override
  public void close() {
    closing.complete(Done.done());
    if (!Thread.currentThread().equals(worker) && !Subscription.isInListener()) ended.join();
  }

  private void stand() {
    try {
      var complaints = new Complaints(log, "Cannot stand in the election " + election);
      while (!closing.isDone()) {
        var campaign = Contender.acquire(client, election, Contender.FOR_EVER);
        awaitAny(campaign);
        if (campaign.cancel(false)) return;
        try {
          lead(campaign.join().orElseThrow());
          complaints.clear();
        } catch (CompletionException e) {
          if (!complaints.add(e)) return;
        }
        awaitAny(
            new CompletableFuture<>()
                .completeOnTimeout(true, PAUSE.toMillis(), TimeUnit.MILLISECONDS));
      }
    } finally {
      ended.complete(Done.done());
    }
  }

  private void lead(HeldLock won) {
    var finished = new CompletableFuture<Done>();
    var thread = new Thread(() -> work(won, finished), "witan-elected-" + election);
    try (won) {
      leadership = won;
      worker = thread;
      thread.start();
      awaitAny(CompletableFuture.anyOf(finished, won.lease.ended().toCompletableFuture()));
      thread.interrupt();
      Uninterruptibles.joinUninterruptibly(thread, election.ttl.dividedBy(5));
      if (thread.isAlive())
        log.warn("The task of the election {} has been interrupted, and has yet to end", election);
      Uninterruptibles.joinUninterruptibly(thread);
    }
  }

  private void work(HeldLock won, CompletableFuture<Done> finished) {
    try {
      if (won.isHeld() && !closing.isDone()) task.run(won.claim());
    } catch (Exception e) {
      if (won.isHeld() && !closing.isDone())
        log.error("The task of the election {} failed", election, e);
    } finally {
      finished.complete(Done.done());
    }
  }

  private void awaitAny(CompletableFuture<?> event) {
    CompletableFuture.anyOf(event, closing).exceptionally(failure -> Done.done()).join();
  }
}
