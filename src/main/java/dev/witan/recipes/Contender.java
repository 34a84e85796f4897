package dev.witan.recipes;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Stopwatch;
import com.google.common.collect.Comparators;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.grpc.Failures;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.pekko.Done;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;

/**
 * One wait for a lock. It has a lease of its own, so revoking that undoes whatever it did, even a
 * write that is still on its way.
 */
final class Contender {
  static final Duration FOR_EVER = Duration.ofDays(100 * 365);
  private static final Duration PAUSE = Duration.ofMillis(200);

  /** Most locks are released sooner, and so never cost a watch. */
  private static final Duration UNWATCHED = Duration.ofMillis(200);

  private static final Set<Failed.Reason> PASSING =
      Set.of(
          Failed.Reason.UNAVAILABLE,
          Failed.Reason.OVERLOADED,
          Failed.Reason.COMPACTED,
          Failed.Reason.LEASE_GONE);

  private final Client client;
  private final LockSpec lock;
  private final Duration maxWait;
  private final Stopwatch waited = Stopwatch.createStarted();
  private final CompletableFuture<Optional<HeldLock>> result = new CompletableFuture<>();

  /** The lease that is in use, until it passes to the winner. */
  private final AtomicReference<@Nullable HeldLease> current = new AtomicReference<>();

  private Contender(Client client, LockSpec lock, Duration maxWait) {
    this.client = client;
    this.lock = lock;
    this.maxWait = maxWait;
  }

  /**
   * Empty if others were ahead throughout. It waits through outages too, and otherwise fails with a
   * {@link WitanException}. Completing it from outside, as by cancelling, leaves the queue.
   */
  static CompletableFuture<Optional<HeldLock>> acquire(
      Client client, LockSpec lock, Duration maxWait) {
    var contender = new Contender(client, lock, Comparators.min(maxWait, FOR_EVER));
    contender.start();
    return contender.result;
  }

  private void start() {
    Duration limit = Comparators.max(maxWait.plusSeconds(1), client.timeout());
    var overdue =
        new CompletableFuture<Boolean>()
            .completeOnTimeout(true, limit.toMillis(), TimeUnit.MILLISECONDS);
    var unusedTimeout =
        overdue.thenAccept(
            late -> {
              if (late)
                fail(new WitanException(Failed.Reason.UNAVAILABLE, "no quorum answered in time"));
            });
    var unused =
        result.whenComplete(
            (won, failure) -> {
              overdue.complete(false);
              var ignored = leave();
            });
    join();
  }

  private void join() {
    step(() -> HeldLease.grant(client, lock.ttl), this::enter, this::join);
  }

  private void enter(HeldLease lease) {
    current.set(lease);
    if (result.isDone()) {
      var unused = leave();
      return;
    }
    step(
        () -> QueuePlace.enter(client.retries(), lock, lease.id()),
        place -> {
          lease.endWith(place.claim(), UNWATCHED);
          if (place.cameFirst()) win(lease, place);
          else look(lease, place);
        },
        this::rejoin);
  }

  private void look(HeldLease lease, QueuePlace place) {
    if (!lease.isAlive()) {
      retry(
          new WitanException(Failed.Reason.UNAVAILABLE, "its lease was lost in the wait"),
          this::rejoin);
      return;
    }
    Runnable again = () -> look(lease, place);
    step(
        place::blockers,
        blockers -> {
          if (blockers.keys().isEmpty()) win(lease, place);
          else if (isOverdue()) {
            // The caller may try again at once, and would find this key in its way.
            var unused = leave().thenRun(() -> result.complete(Optional.empty()));
          } else
            step(() -> departure(lease, place.departureOf(blockers)), gone -> again.run(), again);
        },
        again);
  }

  /** Completes too when time is up or the lease has ended. */
  private CompletionStage<Done> departure(HeldLease lease, Source<?, ?> departure) {
    Duration left =
        Comparators.min(maxWait.minus(waited.elapsed()), client.retries().longestTimer());
    return client
        .untilLost(lease.id(), departure)
        .takeWithin(Comparators.max(left, Duration.ofMillis(1)))
        .take(1)
        .run(client.retries().system());
  }

  private void win(HeldLease lease, QueuePlace place) {
    if (!lease.isAlive()) look(lease, place);
    else if (current.compareAndSet(lease, null)
        && !result.complete(Optional.of(new HeldLock(lease, place.claim())))) {
      var unused = lease.release();
    }
  }

  private void rejoin() {
    var unused = leave();
    join();
  }

  private CompletionStage<Done> leave() {
    HeldLease lease = current.getAndSet(null);
    return lease == null ? completedFuture(Done.done()) : lease.release();
  }

  /** Steps call each other and return no stage, which a wait of months would pile up. */
  private <T> void step(Supplier<CompletionStage<T>> call, Consumer<T> next, Runnable again) {
    if (result.isDone()) return;
    var unused =
        completedFuture(call)
            .thenCompose(Supplier::get)
            .thenAccept(next)
            .whenComplete(
                (done, failure) -> {
                  if (failure != null) retry(Failures.exception(failure), again);
                });
  }

  private void retry(WitanException failure, Runnable again) {
    if (!PASSING.contains(failure.reason()) || isOverdue()) fail(failure);
    else
      CompletableFuture.delayedExecutor(
              PAUSE.toMillis(), TimeUnit.MILLISECONDS, Callbacks.LISTENERS)
          .execute(again);
  }

  private void fail(WitanException failure) {
    result.completeExceptionally(
        new WitanException(
            failure.reason(), "Cannot take %s: %s".formatted(lock, failure.getMessage())));
  }

  private boolean isOverdue() {
    return waited.elapsed().compareTo(maxWait) >= 0;
  }
}
