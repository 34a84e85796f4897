package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;
import static dev.witan.member.replica.SimulatedCluster.HEARTBEAT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MembershipChange;
import dev.witan.member.Keys;
import dev.witan.support.Timeline;
import dev.witan.wire.Result;
import java.util.List;
import java.util.OptionalLong;
import java.util.stream.LongStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** How long leases last. Time is simulated, and the {@link LeaseChecker} forbids an early end. */
class LeaseScenariosTest {
  private static final long LEASE = 7;
  private static final int SECONDS = 10;
  private static final int TTL = 1000 * SECONDS;

  /** The most that one change of leader takes, with the grace that follows it. */
  private static final int CHANGE = 5 * ELECTION;

  private SimulatedCluster cluster;
  private long grantedAt;

  private void grantIn(long seed, long checkpointMillis) {
    cluster = new SimulatedCluster(new Timeline(seed, line -> {}), List.of("ada", "bo", "cy"));
    cluster.checkpointMillis = checkpointMillis;
    cluster.snapshotEvery = cluster.time.pick(List.of(3L, 5000L));
    cluster.startAll();
    cluster.await(cluster.grant(cluster.leader(), LEASE, SECONDS)).orThrow();
    grantedAt = cluster.time.now();
    cluster.await(cluster.put(cluster.leader(), LEASE)).orThrow();
  }

  private boolean isAlive() {
    return cluster.checker.state().lease(LEASE).isPresent();
  }

  private long lifetime() {
    cluster.runUntil("the expiry", () -> !isAlive());
    long lifetime = cluster.time.now() - grantedAt;
    cluster.converge();
    assertThat(Keys.writesIn(cluster.checker.state())).isEmpty();
    return lifetime;
  }

  private void handTo(SimulatedMember heir) {
    var unused =
        cluster.change(
            cluster.leader(), new MembershipChange.TransferLeadership(OptionalLong.of(heir.id())));
    cluster.runUntil("the hand-over", heir::leads);
  }

  private SimulatedMember successorOf(SimulatedMember old) {
    cluster.runUntil(
        "a successor", () -> cluster.latestLeader().filter(leader -> leader != old).isPresent());
    return cluster.leader();
  }

  static LongStream seeds() {
    return LongStream.rangeClosed(1, 10);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void anUndisturbedLeaseEndsOnTimeAndEveryMemberTellsWhatIsLeft(long seed) {
    grantIn(seed, 300_000);
    cluster.time.run(TTL / 2);
    for (SimulatedMember member : cluster.members()) {
      long left = grantedAt + TTL - cluster.time.now();
      assertThat(cluster.await(cluster.timeLeft(member, LEASE)).orThrow().orElseThrow().toMillis())
          .isBetween(left - 3 * HEARTBEAT, left);
    }
    assertThat(lifetime()).isLessThan(TTL + 3 * HEARTBEAT);
    assertThat(cluster.await(cluster.timeLeft(cluster.leader(), LEASE)).orThrow()).isEmpty();
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void changesOfLeaderDoNotRenewALease(long seed) {
    grantIn(seed, 300_000);
    for (int change = 0; change < 3; change++) {
      cluster.time.run(TTL / 4);
      SimulatedMember old = cluster.leader();
      switch (cluster.time.random.nextInt(3)) {
        case 0 -> handTo(cluster.followers().get(0));
        case 1 -> cluster.isolate(old);
        default -> old.process.freeze(3 * ELECTION);
      }
      successorOf(old);
      cluster.network.heal();
    }
    assertThat(lifetime()).isLessThan(TTL + 3 * CHANGE);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aFollowerThatWasCutOffDoesNotProlongALeaseWhenItLeads(long seed) {
    grantIn(seed, 300_000);
    cluster.converge();
    SimulatedMember absent = cluster.followers().get(0);
    cluster.isolate(absent);
    cluster.time.run(TTL * 3 / 4);
    cluster.network.heal();
    cluster.converge();
    cluster.time.run(ELECTION);
    handTo(absent);
    assertThat(lifetime()).isLessThan(TTL + CHANGE);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void checkpointsCarryALeaseAcrossRestarts(long seed) {
    int interval = 500;
    grantIn(seed, interval);
    for (int restart = 0; restart < 2; restart++) {
      cluster.time.run(TTL * 2 / 5);
      cluster.members().forEach(SimulatedMember::crash);
      cluster.startAll();
    }
    assertThat(lifetime()).isLessThan(TTL + 2 * (interval + CHANGE));
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void theTimeWithoutALeaderIsGivenBackAndNoMore(long seed) {
    grantIn(seed, 300_000);
    cluster.time.run(TTL / 2);
    cluster.members().forEach(cluster::isolate);
    cluster.time.run(TTL);
    cluster.network.heal();
    assertThat(lifetime()).isBetween(2L * TTL - CHANGE, 2L * TTL + CHANGE);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aNewLeaderLeavesHoldersAnElectionTimeoutToRenew(long seed) {
    grantIn(seed, 300_000);
    cluster.time.run(TTL - 3 * HEARTBEAT);
    SimulatedMember old = cluster.leader();
    old.kill();
    SimulatedMember next = successorOf(old);
    cluster.time.run(ELECTION - 2 * HEARTBEAT);
    assertThat(cluster.await(cluster.renew(next, LEASE)).orThrow().getTTL()).isEqualTo(SECONDS);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aFrozenLeaderThatWakesRevokesNothing(long seed) {
    grantIn(seed, 300_000);
    SimulatedMember old = cluster.leader();
    old.process.freeze(TTL + ELECTION);
    SimulatedMember next = successorOf(old);
    cluster.time.run(TTL / 2);
    cluster.await(cluster.renew(next, LEASE)).orThrow();
    cluster.time.run(TTL / 2 + CHANGE);
    handTo(old);
    cluster.time.run(CHANGE);
    assertThat(isAlive()).isTrue();
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aDeposedLeaderNeitherRevokesNorRenews(long seed) {
    grantIn(seed, 300_000);
    cluster.time.run(TTL - ELECTION / 2);
    SimulatedMember old = cluster.leader();
    // It still takes itself for the leader when its clock shows the lease's end.
    cluster.isolate(old);
    var stranded = cluster.renew(old, LEASE);
    SimulatedMember next = successorOf(old);
    assertThat(cluster.await(cluster.renew(next, LEASE)).orThrow().getTTL()).isEqualTo(SECONDS);
    grantedAt = cluster.time.now();
    assertThat(cluster.await(stranded)).isInstanceOf(Result.Failed.class);
    cluster.network.heal();
    assertThat(lifetime()).isLessThan(TTL + 3 * HEARTBEAT);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void aPauseInWhichNobodyCouldRenewIsGivenBack(long seed) {
    grantIn(seed, 300_000);
    cluster.time.run(TTL / 2);
    cluster.members().forEach(member -> member.process.freeze(TTL));
    cluster.time.run(TTL);
    assertThat(lifetime()).isBetween(2L * TTL - CHANGE, 2L * TTL + CHANGE);
  }
}
