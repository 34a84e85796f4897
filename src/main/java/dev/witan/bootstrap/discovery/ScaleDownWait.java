package dev.witan.bootstrap.discovery;

import com.google.common.base.Stopwatch;
import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.api.Settings;
import dev.witan.bootstrap.RepeatedWarnings;
import dev.witan.bootstrap.kubernetes.StatefulSets;
import dev.witan.member.Member;
import dev.witan.member.replica.MemberStatus;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;

/**
 * Keeps a terminating pod voting while its StatefulSet scales it away. The pods go all at once, and
 * would take the quorum with them before the leader had removed them in turn.
 */
record ScaleDownWait(
    Settings settings, StatefulSets sets, Supplier<Member> member, RepeatedWarnings notices) {
  private static final Duration PAUSE = Duration.ofMillis(250);
  private static final Duration PATIENCE_IN_DOUBT = Duration.ofSeconds(10);

  /** The kubelet ends the wait of a pod that is never removed, when its grace period is over. */
  void await() {
    var waited = Stopwatch.createStarted();
    boolean dropped = false;
    while (isMember()) {
      try {
        dropped = sets.read().filter(wanted -> wanted.drops(settings.name())).isPresent();
        if (!dropped) return;
        notices.info("The StatefulSet is scaled down, so this member stays until it is removed");
      } catch (IOException e) {
        if (!dropped && waited.elapsed().compareTo(PATIENCE_IN_DOUBT) >= 0) return;
        notices.warn(e.getMessage() + " Staying for now, in case it is scaled down.");
        // It may be killed while it waits.
        Duration limit = settings.electionTimeout().multipliedBy(2);
        member.get().handOver(limit).toCompletableFuture().join();
      }
      Uninterruptibles.sleepUninterruptibly(PAUSE);
    }
  }

  private boolean isMember() {
    MemberStatus status = member.get().status();
    return status.configuration().getClusterId() != 0
        && !status.isRemoved()
        && !member.get().ended().toCompletableFuture().isDone();
  }
}
