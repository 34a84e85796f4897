package dev.witan.bootstrap.discovery;

import static dev.witan.raft.config.Configurations.hex;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.text;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.support.LogLines;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One discovered cluster, which each test harms and leaves whole. */
@Tag("slow")
class DiscoveredHealingTest {
  private static TestCluster cluster;
  private static List<TestMember> three;

  @RegisterExtension final LogLines log = new LogLines();

  @BeforeAll
  static void foundAndGrow() {
    cluster = Inside.quick(2).discovery().start();
    put(cluster.client(), "k", "kept");
    cluster.add();
    three = cluster.members();
    awaitWhole();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void aMemberThatLostItsDataReplacesItsFormerSelf() {
    TestMember wiped = cluster.leader();
    long former = wiped.id();

    wiped.terminate();
    wiped.restart();

    awaitWhole();
    assertThat(Inside.status(wiped).configuration().getRemovedList()).contains(former);
    log.await(hex(former), "it came back without its data");
  }

  @Test
  void aSecondProcessUnderAMembersNameRemovesNobody() {
    List<Long> ids = ids();
    TestMember twin = Inside.stranger(cluster);

    twin.restartWith(Map.of("name", cluster.leader().name()));

    log.await("Waiting to join", "give this process another --name");
    assertThat(twin.id()).isZero();
    twin.stop();
    awaitWhole();
    assertThat(ids()).isEqualTo(ids);
  }

  @Test
  void aRemovedMemberStopsAndWhenStartedAgainSetsItsDataAside() {
    TestMember leader = cluster.leader();
    TestMember removed = three.stream().filter(each -> each != leader).findFirst().orElseThrow();
    long former = removed.id();

    leader.change(new MembershipChange.Remove(former));
    cluster.await("its stop", () -> !removed.isRunning());
    assertThat(removed.fault()).isEmpty();
    removed.restart();

    awaitWhole();
    assertThat(removed.id()).isNotEqualTo(former);
    assertThat(aside(removed, clusterId(leader)).resolve("journal")).isNotEmptyDirectory();
  }

  @Test
  void membersFindEachOtherWhenOneOrAllHaveNewPeerUrls() {
    List<Long> ids = ids();

    move(three.get(0));
    awaitWhole();
    Inside.crashAll(cluster);
    three.forEach(DiscoveredHealingTest::move);
    awaitWhole();

    assertThat(ids()).isEqualTo(ids);
  }

  @Test
  void aLostQuorumIsRecoveredAsTheLogSaysAndOnlyOnce() {
    TestMember survivor = three.get(0);
    TestMember wiped = three.get(1);
    TestMember absent = three.get(2);
    long former = clusterId(survivor);
    absent.crash();
    wiped.terminate();
    wiped.restart();
    log.await("which lacks m1, m2", "restart m0", "--force-new-cluster-from=m0");
    assertThat(wiped.id()).isZero();

    survivor.restartWith(Map.of("force-new-cluster-from", "m0"));
    cluster.await("the forced cluster", () -> survivor.isLeader() && clusterId(survivor) != former);
    long forced = clusterId(survivor);
    absent.restartWith(Map.of("force-new-cluster-from", "m0"));
    awaitWhole();
    assertThat(aside(absent, former).resolve("journal")).isNotEmptyDirectory();

    survivor.restart();
    log.await("Ignoring --force-new-cluster-from, which has done its work");
    assertThat(Inside.core(survivor).discovery().mayForce()).isFalse();
    awaitWhole();
    assertThat(three).extracting(DiscoveredHealingTest::clusterId).containsOnly(forced);
  }

  private static void move(TestMember member) {
    member.restartWith(Map.of("listen-peer-urls", "http://127.0.0.1:" + Inside.reservePort()));
  }

  /** Each knows just these three, as voters at their present URLs, and serves the data. */
  private static void awaitWhole() {
    cluster.await(
        "three voters",
        () ->
            three.stream()
                .map(TestMember::knownMembers)
                .allMatch(
                    known ->
                        known.size() == 3
                            && known.stream().allMatch(DiscoveredHealingTest::isCurrent)));
    cluster.leader();
    three.forEach(member -> assertThat(text(member.embedded(), "k")).isEqualTo("kept"));
  }

  private static boolean isCurrent(MemberInfo known) {
    return known.role() == MemberInfo.Role.VOTER
        && three.stream()
            .anyMatch(
                member ->
                    member.id() == known.id()
                        && member.settings().listenPeerUrls().equals(known.peerUrls()));
  }

  private static List<Long> ids() {
    return three.stream().map(TestMember::id).toList();
  }

  private static long clusterId(TestMember member) {
    return Inside.status(member).configuration().getClusterId();
  }

  private static Path aside(TestMember member, long clusterId) {
    return member.settings().dataDir().resolve("aside").resolve(hex(clusterId));
  }
}
