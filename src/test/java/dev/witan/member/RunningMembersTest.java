package dev.witan.member;

import static dev.witan.support.Waits.eventually;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.crashAll;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.snapshots;
import static dev.witan.testkit.Inside.status;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import dev.witan.api.MembershipChange;
import dev.witan.journal.Disk;
import dev.witan.net.Clocks;
import dev.witan.raft.IdentityRemedies;
import dev.witan.store.auth.Access;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Waits;
import dev.witan.testkit.TestMember;
import dev.witan.watch.WatchStream;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** What the simulation cannot show, because it rests on real files, sockets, timers or settings. */
class RunningMembersTest {

  @Test
  void aFaultInTellingWatchersStopsTheMemberSoThatNoneMissesAnEvent() {
    try (var cluster = quick(1).start()) {
      TestMember member = cluster.leader();
      var options =
          new WatchStream.Options(
              revision -> ResponseHeader.getDefaultInstance(),
              Integer.MAX_VALUE,
              now -> Result.ok(Access.MEMBER));
      Runnable faulty =
          () -> {
            throw new IllegalStateException("made up");
          };
      var watch = WatchCreateRequest.newBuilder().setKey(Keys.request("key").getKey());
      new WatchStream(core(member).watches(), options, faulty)
          .handle(WatchRequest.newBuilder().setCreateRequest(watch).build());

      Waits.get(Keys.put(core(member), "key"));

      eventually("its end").until(() -> member.fault().isPresent());
      assertThat(member.fault()).contains(MemberActor.FAULT);
    }
  }

  @Test
  void aFollowerBehindTheTailCatchesUpBySnapshotAndRestartsFromIt() throws IOException {
    try (var cluster =
        quick(3)
            .realNetwork()
            .setting("snapshot-count", 20)
            .setting("snapshot-catchup-entries", 10)
            .start()) {
      TestMember absent = cluster.followers().get(0);
      Keys.putMany(core(absent), "early/", 5);
      absent.stop();
      List<String> missed = Keys.putMany(core(cluster.leader()), "missed/", 100);
      // A leader keeps its tail for a follower that it heard from lately. The next has no such tie.
      cluster.leader().change(new MembershipChange.TransferLeadership(OptionalLong.empty()));
      assertThat(snapshots(absent)).isEmpty();

      absent.restart();
      assertThat(Keys.writesIn(Keys.current(core(absent)))).containsAll(missed);
      assertThat(snapshots(absent)).hasSize(1);
      Keys.putMany(core(absent), "late/", 5);
      ByteString image = Keys.image(Keys.current(core(cluster.leader())));

      List<TestMember> all = cluster.members();
      crashAll(cluster);
      absent.restart();
      eventually("what it had, with nobody to ask")
          .until(() -> Keys.writesIn(core(absent).localView()).containsAll(missed));
      all.stream().filter(node -> node != absent).forEach(TestMember::restart);
      assertThat(Keys.image(Keys.current(core(absent)))).isEqualTo(image);
    }
  }

  @Test
  void aNewMemberStartsFromTheLeadersSnapshotAndCanCarryOnAlone() throws IOException {
    try (var cluster = quick(1).realNetwork().setting("snapshot-catchup-entries", 10).start()) {
      TestMember founder = cluster.leader();
      Keys.putMany(core(founder), "key/", 100);
      ByteString image = Keys.image(Keys.current(core(founder)));

      TestMember heir = cluster.add();
      assertThat(snapshots(heir)).hasSize(1);
      founder.change(new MembershipChange.Leave(true));
      founder.stop();
      heir.restart();

      assertThat(Keys.image(Keys.current(core(heir)))).isEqualTo(image);
      assertThat(snapshots(founder)).isEmpty();
      assertThat(founder.settings().dataDir().resolve("journal")).isEmptyDirectory();
      assertThatThrownBy(founder::restart)
          .hasMessageContaining(IdentityRemedies.removed(founder.id()));
    }
  }

  @Test
  void aMemberRestartsFromItsOwnSnapshotAndTheLogAfterIt() throws IOException {
    var settings = Map.of("snapshot-count", 30, "snapshot-catchup-entries", 0);
    try (var cluster = quick(1).settings(settings).start()) {
      TestMember node = cluster.leader();
      for (int run = 0; run < 2; run++) {
        // A snapshot begins only once the one before it has released the journal.
        for (int snapshot = 0; snapshot < 3; snapshot++) {
          List<Path> before = snapshots(node);
          eventually("a new snapshot")
              .until(
                  () -> {
                    Keys.putMany(core(node), "key/", 7);
                    return !before.containsAll(snapshots(node));
                  });
        }
        ByteString image = Keys.image(Keys.current(core(node)));
        node.restart();
        assertThat(Keys.image(Keys.current(core(node)))).isEqualTo(image);
      }

      // The journal alone no longer holds it all, so the restarts did rest on the snapshot.
      node.stop();
      for (Path snapshot : snapshots(node)) Disk.deleteIfExists(snapshot);
      assertThatThrownBy(node::restart).hasMessageContainingAll("snapshot", "is missing");
    }
  }

  @Test
  void periodicCompactionKeepsHistoryForItsPeriodUnderOneLeaderAndTheNext() {
    Duration period = Duration.ofMillis(400);
    try (var cluster =
        quick(3).setting("auto-compaction-retention", period.toMillis() + "ms").start()) {
      var written = new ArrayList<String>();
      for (int leaders = 0; leaders < 2; leaders++) {
        if (leaders > 0) cluster.leader().stop();
        Member member = core(cluster.leader());
        written.addAll(Keys.putMany(member, "key/", 3));
        long start = Clocks.millis();
        written.addAll(Keys.putMany(member, "last/", 1));
        long revision = Keys.current(member).revision();

        eventually("the compaction").until(() -> member.localView().compactRevision() == revision);

        assertThat(Clocks.millis() - start).isGreaterThanOrEqualTo(period.toMillis());
        for (TestMember node : Iterables.filter(cluster.members(), TestMember::isRunning)) {
          StoreView view = Keys.current(core(node));
          assertThat(view.compactRevision()).isEqualTo(revision);
          assertThat(Keys.writesIn(view)).containsExactlyInAnyOrderElementsOf(written);
        }
      }
    }
  }

  @Test
  void tickAdvanceSparesTheFirstElectionItsTimeoutOnEveryStartUnlessItIsOff() {
    Duration beyondPatience = Waits.PATIENCE.plusSeconds(10);
    try (var cluster = quick(3).setting("election-timeout", beyondPatience.toMillis()).start()) {
      List<TestMember> all = cluster.members();
      long term = status(cluster.leader()).term();

      crashAll(cluster);
      all.forEach(TestMember::restart);
      assertThat(status(cluster.leader()).term()).isGreaterThan(term);

      crashAll(cluster);
      long start = Clocks.millis();
      all.forEach(
          node ->
              node.restartWith(
                  Map.of("election-timeout", 1500, "initial-election-tick-advance", false)));
      cluster.leader();
      assertThat(Clocks.millis() - start).isGreaterThanOrEqualTo(1500);
    }
  }
}
