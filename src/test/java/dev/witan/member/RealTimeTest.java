package dev.witan.member;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.member.replica.SimulatedCluster;
import dev.witan.member.replica.SimulatedMember;
import dev.witan.raft.Tuning;
import dev.witan.support.Timeline;
import dev.witan.wire.Result;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Holds the timers to the simulated clock, with ticks as far apart as a server's. The settings span
 * all that are allowed, on an idle machine and on one whose ticks are late.
 */
@ParameterizedClass(name = "heartbeat {0}, election {1}, ticks up to {2} ms late")
@CsvSource({
  "1, 5, 0",
  "1, 1000, 30",
  "10, 100, 1",
  "10, 100, 40",
  "30, 800, 150",
  "100, 500, 1",
  "100, 1000, 1",
  "100, 1000, 400",
  "10000, 50000, 1"
})
class RealTimeTest {
  private static final long LEASE = 7;

  @Parameter(0)
  int heartbeat;

  @Parameter(1)
  int election;

  @Parameter(2)
  int lateness;

  private SimulatedCluster cluster;
  private Timeline time;
  private SimulatedMember leader;

  /** How late anything may happen: a tick, and a few messages. */
  private long slack;

  private long ttl;

  @BeforeEach
  void start() {
    cluster = SimulatedCluster.blank("ada", "bo", "cy");
    time = cluster.time;
    cluster.tuning = Tuning.of(heartbeat, election, 48 << 20);
    cluster.network.maxDelay = 1;
    cluster.maxSyncMillis = 1;
    slack = Math.min(heartbeat, 25L) + lateness + 10;
    ttl = Math.max(10_000, 4L * election);
    startAll();
  }

  @Test
  void aLeaseLastsForItsTtlAndTellsWhatIsLeft() {
    grant();
    time.run(ttl / 2);

    assertThat(millisLeft()).isBetween(ttl / 2 - slack, ttl / 2);
    assertThat(timeUntil(() -> !isAlive())).isBetween(ttl / 2 - slack, ttl / 2 + slack);
  }

  @Test
  void checkpointsComeAtTheirInterval() {
    cluster.checkpointMillis = ttl / 2;
    cluster.members().forEach(SimulatedMember::crash);
    startAll();
    grant();

    assertThat(
            timeUntil(
                () ->
                    cluster.checker.state().lease(LEASE).orElseThrow().getRemainingMillis() < ttl))
        .isBetween(ttl / 2 - slack, ttl / 2 + slack);
  }

  @Test
  void heartbeatsKeepTheirIntervalOrElseComeWithEveryTick() {
    var sent = new AtomicInteger();
    long follower = cluster.followers().get(0).id();
    cluster.network.dropped =
        envelope -> {
          if (envelope.hasHeartbeat() && envelope.getTo() == follower) sent.incrementAndGet();
          return false;
        };
    long interval = lateness < heartbeat / 2 ? heartbeat : heartbeat + lateness;

    time.run(100 * interval);

    assertThat(sent.get()).isBetween(99, (int) (100 * interval / heartbeat) + 1);
  }

  @Test
  void aSilentLeaderIsGivenUpAfterTheElectionTimeoutAndThenReplaced() {
    List<SimulatedMember> followers = cluster.followers();
    cluster.await(cluster.put(leader)).orThrow();
    time.run(2);
    leader.crash();

    assertThat(timeUntil(() -> followers.stream().allMatch(one -> one.status().leader() == 0)))
        .isBetween(election - 3L, election + slack);
    // The second election timeout is the random part of the wait, and a vote may be split once.
    assertThat(timeUntil(() -> cluster.latestLeader().isPresent()))
        .isLessThan(3L * election + 2 * slack);
  }

  @Test
  void aLeaderWithoutAQuorumStepsDownAfterTheElectionTimeout() {
    cluster.await(cluster.put(leader)).orThrow();
    cluster.isolate(leader);

    assertThat(timeUntil(() -> !leader.leads())).isBetween(election - 3L, election + slack);
  }

  @Test
  void aCallEndsAtItsDeadline() {
    cluster.isolate(leader);
    var write = cluster.put(leader);

    assertThat(timeUntil(write::isDone))
        .isBetween(
            (long) SimulatedCluster.REQUEST_TIMEOUT, SimulatedCluster.REQUEST_TIMEOUT + slack);
    assertThat(write.join()).isInstanceOf(Result.Failed.class);
  }

  @Test
  void pausesOfTheWholeMachineDeposeNobodyAndEndNoLease() {
    long term = leader.status().term();
    grant();
    var leaders = new ArrayList<Long>();

    for (int pause = 0; pause < 3; pause++) {
      cluster.members().forEach(member -> member.process.freeze(ttl));
      time.run(ttl + 1);
      cluster.members().forEach(member -> leaders.add(member.status().leader()));
      time.run(heartbeat + slack);
    }

    assertThat(leaders).containsOnly(leader.id());
    assertThat(leader.status().term()).isEqualTo(term);
    assertThat(millisLeft()).isGreaterThan(ttl - 4 * (heartbeat + 2 * slack));
  }

  private void startAll() {
    for (SimulatedMember member : cluster.members()) {
      member.start();
      member.process.maxTickDelay = lateness;
    }
    timeUntil(() -> cluster.latestLeader().isPresent());
    time.run(2L * election + 100);
    leader = cluster.leader();
  }

  private void grant() {
    cluster.await(cluster.grant(leader, LEASE, ttl / 1000)).orThrow();
  }

  private boolean isAlive() {
    return cluster.checker.state().lease(LEASE).isPresent();
  }

  private long millisLeft() {
    return cluster.await(cluster.timeLeft(leader, LEASE)).orThrow().orElseThrow().toMillis();
  }

  private long timeUntil(BooleanSupplier happened) {
    long from = time.now();
    assertThat(time.runUntil(happened, 30 * ttl)).as("it happened").isTrue();
    return time.now() - from;
  }
}
