package dev.witan.server;

import static dev.witan.support.Asks.assertHolds;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigOrigin;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.MembershipChange;
import dev.witan.api.Settings;
import dev.witan.api.WitanException;
import dev.witan.support.LogLines;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A cluster's only founder needs nobody's vote, so on an empty directory it could found anew. */
@Tag("slow")
class WipedFounderTest {
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void itDoesNotStartBesideAMemberWithoutALeaderNorOnceThatIsGone() throws IOException {
    try (var cluster = grownTo(2)) {
      TestMember first = cluster.member(0);
      first.terminate();

      assertRefused(first);
      cluster.member(1).stop();
      assertRefused(first);

      Files.delete(note(first));
      first.restart();
      put(first.embedded(), "k");
    }
  }

  @Test
  void theRemedyThatItNamesBringsItBackWithTheClustersData() {
    try (var cluster = grownTo(3)) {
      TestMember first = cluster.member(0);
      long id = first.id();
      put(first.embedded(), "k");
      first.terminate();
      assertRefused(first);

      cluster.leader().change(new MembershipChange.Remove(id));
      assertRefused(first);
      first.terminate();
      first.restartWith(
          settings ->
              settings.with("initial-cluster", "").with("join", cluster.member(1).peerUrl()));

      assertHolds(first.embedded(), "k");
    }
  }

  /** Restored from a backup, a founder has another id than its flags give. So has this one. */
  @Test
  void aFollowerThatHasNothingToTellItStopsItByNameAndPeerUrl() {
    try (var cluster = grownTo(3)) {
      TestMember first = cluster.member(0);
      first.terminate();
      cluster.partition(List.of(first), List.of(cluster.leader()));

      assertThatThrownBy(() -> first.restartWith(Map.of("initial-cluster-token", "another")))
          .hasMessageContaining("witan member remove " + Long.toHexString(first.id()));
    }
  }

  @Test
  void onTheDefaultPeerUrlItWaitsOnlyIfSomebodyDialsIt() throws Exception {
    try (var cluster = grownTo(2)) {
      TestMember first = cluster.member(0);
      first.terminate();
      Settings bare = withPeerUrlAsDefault(first);

      assertThatThrownBy(() -> Server.start(bare).close())
          .hasMessageContaining("witan member remove");

      cluster.member(1).stop();
      Files.delete(note(first));
      try (Server alone = Server.start(bare)) {
        get(alone.ready());
      }
      assertThat(log.all()).filteredOn(line -> line.contains("This member is alone")).hasSize(1);
    }
  }

  @Test
  void itStopsAsSoonAsItIsReachedAndStaysStopped() {
    try (var cluster = grownTo(2)) {
      TestMember first = cluster.member(0);
      TestMember second = cluster.member(1);
      second.stop();
      first.terminate();
      first.restart();
      put(first.embedded(), "k");

      second.restart();
      cluster.await("the founder to stop", () -> !first.isRunning());

      assertThat(first.fault().orElseThrow()).contains("witan member remove");
      second.stop();
      assertRefused(first);
    }
  }

  @Test
  void havingFoundedUnnoticedItDoesNotStartAgainBesideItsFormerCluster() {
    try (var cluster = grownTo(2)) {
      TestMember first = cluster.member(0);
      TestMember second = cluster.member(1);
      second.stop();
      first.terminate();
      first.restart();
      put(first.embedded(), "k");
      first.stop();

      second.restart();

      assertRefused(first);
    }
  }

  @Test
  void aClusterThatHasGrownIsNotStoppedByAStaleOneWithItsAddress() throws Exception {
    try (var stale = grownTo(2);
        var other = TestCluster.start(1)) {
      TestMember first = stale.member(0);
      stale.member(1).stop();
      first.terminate();
      first.restart();
      put(first.embedded(), "k");
      TestMember joiner = other.member(0);
      joiner.terminate();
      Settings joining =
          joiner
              .settings()
              .with("initial-cluster", "")
              .with("name", "joiner")
              .with("join", first.peerUrl());
      try (Server joined = Server.start(joining)) {
        get(joined.ready());
        log.await("This member is a voter");
        put(first.embedded(), "k2");

        stale.member(1).restart();
        log.await("takes this member for one of its own");

        put(first.embedded(), "k3");
        assertThat(note(first)).doesNotExist();
        stale.member(1).stop();
        first.crash();
      }
    }
  }

  private static TestCluster grownTo(int size) {
    TestCluster cluster = TestCluster.builder().size(1).realNetwork().start();
    for (int members = 1; members < size; members++) cluster.add();
    cluster.awaitMatchingMembers();
    return cluster;
  }

  /** The real default is a port that the test may not be able to have. */
  private static Settings withPeerUrlAsDefault(TestMember member) {
    String key = "witan.listen-peer-urls";
    ConfigOrigin reference = ConfigFactory.defaultReference().getValue(key).origin();
    Config config =
        ConfigFactory.empty()
            .withValue(
                key,
                ConfigValueFactory.fromAnyRef(member.peerUrl().toString()).withOrigin(reference));
    return Settings.of(config)
        .with("name", member.name())
        .with("data-dir", member.settings().dataDir().toString())
        .with("listen-client-urls", member.endpoint());
  }

  private static void assertRefused(TestMember member) {
    assertThatThrownBy(member::restart)
        .isInstanceOf(WitanException.class)
        .hasMessageContainingAll(
            "witan member remove " + Long.toHexString(member.id()),
            "--join",
            "--force-new-cluster",
            note(member).toString());
  }

  private static Path note(TestMember member) {
    return member.settings().dataDir().resolve("witan.conflict");
  }
}
