package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.Failed;
import dev.witan.api.Leases;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The leases that this client renews. A holder is told of a loss only once, while the members may
 * keep the lease for some time yet, so nothing may be won with it from then on.
 */
final class HeldLeases {
  static final Failed LOST =
      new Failed(
          Failed.Reason.LEASE_GONE,
          false,
          "The lease is no longer renewed: get another with Leases.Hold");

  private static final int LOSSES_REMEMBERED = 4096;

  private record Held(Renewal renewal, SharedKillSwitch waits) {}

  private final LeaseCommands leases;
  private final Map<Long, Held> held = new HashMap<>();
  private final Set<Long> lost = new LinkedHashSet<>();

  HeldLeases(LeaseCommands leases) {
    this.leases = leases;
  }

  /** Grants a lease and renews it. */
  <T> CompletionStage<T> hold(
      Duration ttl,
      Duration interval,
      Runnable onRenewed,
      Function<Renewal, T> ifGranted,
      Function<Failed, T> ifFailed) {
    // The grant may wait out an election, and is timed from before that. So it is renewed once.
    return leases
        .grant(ttl)
        .thenCompose(
            reply -> {
              if (!(reply instanceof Leases.Granted granted))
                return completedFuture(ifFailed.apply((Failed) reply));
              long sentAt = System.nanoTime();
              return leases
                  .renew(granted.lease(), leases.retries().backend().timeout())
                  .thenApply(
                      renewed ->
                          renewed instanceof Failed failed
                              ? ifFailed.apply(new Failed(failed.reason(), true, failed.message()))
                              : ifGranted.apply(
                                  add(new Renewal(leases, granted, sentAt, interval, onRenewed))));
            });
  }

  /**
   * Tells whether the lease was given up. If not, its holder hears of that only after this ends.
   */
  synchronized void whetherLost(long lease, Consumer<Boolean> step) {
    step.accept(isLost(lease));
  }

  synchronized boolean isHeld(long lease) {
    return held.containsKey(lease);
  }

  synchronized boolean isLost(long lease) {
    Held entry = held.get(lease);
    return entry == null ? lost.contains(lease) : !entry.renewal().isAlive();
  }

  /** The same stream, which completes early if the lease is given up. */
  synchronized <T> Source<T, ?> untilLost(long lease, Source<T, ?> wait) {
    if (isLost(lease)) return Source.empty();
    Held entry = held.get(lease);
    return entry == null ? wait : wait.via(entry.waits().flow());
  }

  /** Runs the step once the lease is lost, and nothing more can be won with it. */
  void afterLoss(Renewal renewal, Runnable step) {
    var unused = renewal.lost().thenRun(() -> remove(renewal.granted().lease())).thenRun(step);
  }

  void lose(long lease, String why) {
    Held entry;
    synchronized (this) {
      entry = held.get(lease);
    }
    if (entry != null) entry.renewal().lose(why);
  }

  void loseAll(String why) {
    List<Held> all;
    synchronized (this) {
      all = List.copyOf(held.values());
    }
    all.forEach(entry -> entry.renewal().lose(why));
  }

  private Renewal add(Renewal renewal) {
    synchronized (this) {
      held.put(renewal.granted().lease(), new Held(renewal, KillSwitches.shared("lease")));
    }
    afterLoss(renewal, () -> {});
    return renewal;
  }

  private synchronized void remove(long lease) {
    Held entry = held.remove(lease);
    if (entry == null) return;
    lost.add(lease);
    if (lost.size() > LOSSES_REMEMBERED) lost.remove(lost.iterator().next());
    entry.waits().shutdown();
  }
}
