package dev.witan.member;

import static dev.witan.support.JvmCluster.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.api.MembershipChange;
import dev.witan.raft.Remedies;
import dev.witan.store.StoreView;
import dev.witan.support.JvmCluster;
import dev.witan.support.JvmCluster.Node;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the simulation cannot show, because it rests on real files, sockets, timers or settings. */
class RunningMembersTest {
  @TempDir Path directory;

  @Test
  void aFollowerBehindTheTailCatchesUpBySnapshotAndRestartsFromIt() throws IOException {
    try (var cluster = JvmCluster.start(directory, 3, Map.of("snapshot-catchup-entries", 10))) {
      Node absent = cluster.followers().get(0);
      Keys.putMany(absent.member(), "early/", 5);
      absent.stop();
      List<String> missed = Keys.putMany(cluster.leader().member(), "missed/", 100);
      // A leader keeps its tail for a follower that it heard from lately. The next has no such tie.
      cluster.leader().change(new MembershipChange.TransferLeadership(OptionalLong.empty()));
      assertThat(absent.snapshots()).isEmpty();

      absent.start();
      assertThat(Keys.writesIn(Keys.current(absent.member()))).containsAll(missed);
      assertThat(absent.snapshots()).hasSize(1);
      Keys.putMany(absent.member(), "late/", 5);
      ByteString image = Keys.image(Keys.current(cluster.leader().member()));

      List<Node> all = cluster.members();
      cluster.killAll();
      absent.start();
      eventually("what it had, with nobody to ask")
          .until(() -> Keys.writesIn(absent.member().localView()).containsAll(missed));
      all.stream().filter(node -> node != absent).forEach(Node::start);
      assertThat(Keys.image(Keys.current(absent.member()))).isEqualTo(image);
    }
  }

  @Test
  void aNewMemberStartsFromTheLeadersSnapshotAndCanCarryOnAlone() throws IOException {
    try (var cluster = JvmCluster.start(directory, 1, Map.of("snapshot-catchup-entries", 10))) {
      Node founder = cluster.leader();
      Keys.putMany(founder.member(), "key/", 100);
      ByteString image = Keys.image(Keys.current(founder.member()));

      Node heir = cluster.grow();
      assertThat(heir.snapshots()).hasSize(1);
      founder.change(new MembershipChange.Leave(true));
      founder.stop();
      heir.restart();

      assertThat(Keys.image(Keys.current(heir.member()))).isEqualTo(image);
      assertThat(founder.snapshots()).isEmpty();
      assertThat(founder.dataDir().resolve("journal")).isEmptyDirectory();
      assertThatThrownBy(founder::start).hasMessageContaining(Remedies.removed(founder.id()));
    }
  }

  @Test
  void aMemberRestartsFromItsOwnSnapshotAndTheLogAfterIt() throws IOException {
    var settings = Map.of("snapshot-count", 30, "snapshot-catchup-entries", 0);
    try (var cluster = JvmCluster.start(directory, 1, settings)) {
      Node node = cluster.leader();
      for (int run = 0; run < 2; run++) {
        // A snapshot begins only once the one before it has released the journal.
        for (int snapshot = 0; snapshot < 3; snapshot++) {
          List<Path> before = node.snapshots();
          eventually("a new snapshot")
              .until(
                  () -> {
                    Keys.putMany(node.member(), "key/", 7);
                    return !before.containsAll(node.snapshots());
                  });
        }
        ByteString image = Keys.image(Keys.current(node.member()));
        node.restart();
        assertThat(Keys.image(Keys.current(node.member()))).isEqualTo(image);
      }

      // The journal alone no longer holds it all, so the restarts did rest on the snapshot.
      node.stop();
      for (Path snapshot : node.snapshots()) Files.delete(snapshot);
      assertThatThrownBy(node::start).hasMessageContainingAll("snapshot", "is missing");
    }
  }

  @Test
  void periodicCompactionKeepsHistoryForItsPeriodUnderOneLeaderAndTheNext() {
    Duration period = Duration.ofMillis(400);
    try (var cluster =
        JvmCluster.start(
            directory, 3, Map.of("auto-compaction-retention", period.toMillis() + "ms"))) {
      var written = new ArrayList<String>();
      for (int leaders = 0; leaders < 2; leaders++) {
        if (leaders > 0) cluster.leader().stop();
        Member member = cluster.leader().member();
        written.addAll(Keys.putMany(member, "key/", 3));
        long start = Shared.now();
        written.addAll(Keys.putMany(member, "last/", 1));
        long revision = Keys.current(member).revision();

        eventually("the compaction").until(() -> member.localView().compactRevision() == revision);

        assertThat(Shared.now() - start).isGreaterThanOrEqualTo(period.toMillis());
        for (Node node : cluster.members()) {
          StoreView view = Keys.current(node.member());
          assertThat(view.compactRevision()).isEqualTo(revision);
          assertThat(Keys.writesIn(view)).containsExactlyInAnyOrderElementsOf(written);
        }
      }
    }
  }

  @Test
  void tickAdvanceSparesTheFirstElectionItsTimeoutOnEveryStartUnlessItIsOff() {
    Duration beyondPatience = JvmCluster.PATIENCE.plusSeconds(10);
    try (var cluster =
        JvmCluster.start(directory, 3, Map.of("election-timeout", beyondPatience.toMillis()))) {
      List<Node> all = cluster.members();
      long term = cluster.leader().status().term();

      cluster.killAll();
      all.forEach(Node::start);
      assertThat(cluster.leader().status().term()).isGreaterThan(term);

      cluster.killAll();
      long start = Shared.now();
      all.forEach(
          node ->
              node.start(Map.of("election-timeout", 1500, "initial-election-tick-advance", false)));
      cluster.leader();
      assertThat(Shared.now() - start).isGreaterThanOrEqualTo(1500);
    }
  }
}
