package dev.witan.client;

import dev.witan.api.Failed;
import dev.witan.api.Leases;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * Keeps one lease alive, and knows until when it can be counted on. That is timed from when the
 * last acknowledged renewal was sent, since the members time it from some moment after.
 */
public final class Renewal {
  private static final Duration RETRY = Duration.ofMillis(200);

  /** A longer lease is treated as this long, which keeps the timers in range. */
  static final Duration LONGEST = Duration.ofDays(30);

  private final LeaseCommands calls;
  private final Leases.Granted granted;
  private final Duration interval;
  private final Runnable onRenewed;
  private final CompletableFuture<String> lost = new CompletableFuture<>();
  private long sureUntil;
  private boolean ended;
  private Cancellable next = Cancellable.alreadyCancelled();
  private Cancellable alarm = Cancellable.alreadyCancelled();

  /** The grant was sent at {@code sentAt}, by {@link System#nanoTime}. */
  Renewal(
      LeaseCommands calls,
      Leases.Granted granted,
      long sentAt,
      Duration interval,
      Runnable onRenewed) {
    this.calls = calls;
    this.granted = granted;
    this.interval =
        Collections.min(List.of(interval, granted.ttl().dividedBy(3), LONGEST.dividedBy(3)));
    this.onRenewed = onRenewed;
    extend(sentAt);
  }

  public Leases.Granted granted() {
    return granted;
  }

  /** Reads the clock, so it is right just after a pause too. Once false, it stays so. */
  public synchronized boolean isAlive() {
    return !ended && System.nanoTime() - sureUntil < 0;
  }

  /** Completes with the reason once the lease is no longer renewed. */
  public CompletionStage<String> lost() {
    return lost;
  }

  /** Stops renewing, and leaves the lease to expire. */
  public void lose(String why) {
    synchronized (this) {
      ended = true;
      next.cancel();
      alarm.cancel();
    }
    lost.complete(why);
  }

  private synchronized void extend(long sentAt) {
    // The last fifth is the holder's time to stop, and covers clocks that run at different rates.
    sureUntil =
        sentAt
            + Collections.min(List.of(granted.ttl(), LONGEST))
                .dividedBy(5)
                .multipliedBy(4)
                .toNanos();
    alarm.cancel();
    alarm =
        at(
            sureUntil,
            () -> {
              if (!isAlive()) lose("no renewal was acknowledged in time");
            });
    next = at(sentAt + interval.toNanos(), () -> renew(interval));
  }

  private void renew(Duration patience) {
    long sentAt = System.nanoTime();
    var unused =
        calls
            .renew(
                granted.lease(),
                Collections.min(List.of(patience, calls.retries().backend().timeout())))
            .thenAccept(
                reply -> {
                  if (reply instanceof Failed failed && failed.reason() == Failed.Reason.LEASE_GONE)
                    lose("the lease has ended");
                  else if (!proceed(reply instanceof Leases.Granted, sentAt))
                    lose("no renewal was acknowledged in time");
                  else if (reply instanceof Leases.Granted) onRenewed.run();
                });
  }

  private synchronized boolean proceed(boolean renewed, long sentAt) {
    if (!isAlive()) return false;
    if (renewed) extend(sentAt);
    else next = at(System.nanoTime() + Math.min(RETRY.toNanos(), interval.toNanos()), this::retry);
    return true;
  }

  /** The store may only be slow, and would then fail every try that is as short as the first. */
  private void retry() {
    renew(timeLeft());
  }

  private synchronized Duration timeLeft() {
    return Duration.ofNanos(sureUntil - System.nanoTime());
  }

  private Cancellable at(long nanoTime, Runnable task) {
    ActorSystem<?> system = calls.retries().system();
    return system
        .scheduler()
        .scheduleOnce(
            Duration.ofNanos(Math.max(0, nanoTime - System.nanoTime())),
            task,
            system.executionContext());
  }
}
