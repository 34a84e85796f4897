package dev.witan.testkit;

import static dev.witan.support.Asks.assertHolds;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.startPut;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.revision;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.Kv;
import dev.witan.api.MembershipChange;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass(name = "real network: {0}")
@ValueSource(booleans = {false, true})
class NetworkFaultsTest {
  private static TestCluster cluster;

  @Parameter boolean real;

  @BeforeParameterizedClassInvocation
  static void start(boolean real) {
    var builder =
        quick(3)
            .setting("election-timeout", 300)
            .setting("snapshot-count", 20)
            .setting("snapshot-catchup-entries", 5);
    cluster = (real ? builder.realNetwork() : builder).start();
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    cluster.close();
  }

  @AfterEach
  void heal() {
    cluster.heal();
  }

  @Test
  void anIsolatedLeaderIsReplacedAndCatchesUpOnceHealed() {
    TestMember former = cluster.leader();
    cluster.isolate(former);
    put(cluster.awaitLeaderOtherThan(former).embedded(), "missed");
    cluster.awaitNoLeader(former);
    assertThat(revision(former)).isLessThan(revision(cluster.leader()));
    cluster.heal();
    assertHolds(former.embedded(), "missed");
  }

  @Test
  void aWriteThatAPartitionSwallowedIsSentAgainOnceItHeals() {
    TestMember follower = cluster.followers().get(0);
    cluster.partition(List.of(follower), List.of(cluster.leader()));
    var write = startPut(follower.embedded(), "swallowed", "");
    cluster.awaitNoLeader(follower);
    assertThat(write).isNotDone();
    cluster.heal();
    assertThat(get(write)).isInstanceOf(Kv.Stored.class);
  }

  @Test
  void aOneWayPartitionLetsTheOtherWayThrough() {
    TestMember leader = cluster.leader();
    TestMember mute = cluster.followers().get(0);
    cluster.partitionOneWay(List.of(mute), List.of(leader));
    long before = revision(mute);
    put(leader.embedded(), "heard");
    var unheard = startPut(mute.embedded(), "unheard", "");
    double sent = heardBy(mute, leader);
    cluster.await("heartbeats", () -> heardBy(mute, leader) > sent + 300 || !leader.isLeader());
    assertThat(unheard).isNotDone();
    assertThat(revision(leader)).isGreaterThan(before);
    cluster.heal();
    assertThat(get(unheard)).isInstanceOf(Kv.Stored.class);
  }

  @Test
  void aDelayHoldsUpEachWayOfAWrite() {
    Witan leader = cluster.leader().embedded();
    Duration delay = Duration.ofMillis(40);
    cluster.delay(delay);
    long start = System.nanoTime();
    put(leader, "slow");
    assertThat(Duration.ofNanos(System.nanoTime() - start)).isGreaterThan(delay.multipliedBy(2));
  }

  @Test
  void aPausedLeaderLearnsNothingUntilItIsResumed() {
    TestMember frozen = cluster.leader();
    frozen.pause();
    long before = revision(frozen);
    var write = startPut(frozen.embedded(), "frozen", "");
    put(cluster.awaitLeaderOtherThan(frozen).embedded(), "meanwhile");
    assertThat(frozen.isLeader()).isTrue();
    assertThat(revision(frozen)).isEqualTo(before);
    assertThat(write).isNotDone();
    frozen.resume();
    assertHolds(frozen.embedded(), "meanwhile");
    assertThat(get(write)).isInstanceOf(Kv.Stored.class);
  }

  @Test
  void aMemberThatFellFarBehindGetsASnapshot() throws IOException {
    TestMember absent = cluster.followers().get(0);
    absent.crash();
    for (int i = 0; i < 50; i++) put(cluster.leader().embedded(), "far/" + i);
    // A leader keeps its tail for a follower that it heard from lately.
    cluster.leader().change(new MembershipChange.TransferLeadership(OptionalLong.empty()));
    List<Path> before = Inside.snapshots(absent);
    absent.restart();
    assertHolds(absent.embedded(), "far/49");
    assertThat(Inside.snapshots(absent)).isNotEqualTo(before);
  }

  private static double heardBy(TestMember member, TestMember from) {
    return member.metric(
        "etcd_network_peer_received_bytes_total", Map.of("From", Long.toHexString(from.id())));
  }
}
