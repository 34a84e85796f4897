package dev.witan.member;

import static dev.witan.support.JvmCluster.eventually;
import static dev.witan.support.JvmCluster.get;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.journal.DataDirectory;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.store.Store;
import dev.witan.store.StoreErrors;
import dev.witan.support.InMemory;
import dev.witan.support.JvmCluster;
import dev.witan.support.JvmCluster.Node;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.store.Command;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class CorruptionTest {
  @TempDir(factory = InMemory.class)
  Path directory;

  @Test
  void aMemberThatStartsWithOtherDataRaisesTheAlarmUntilItIsMended() throws Exception {
    try (var cluster = JvmCluster.start(directory, 3, Map.of("snapshot-count", 10))) {
      Node victim = stoppedWithSnapshot(cluster);
      Member sound = cluster.leader().member();
      Snapshots.Loaded<Store> original = tamper(victim);

      victim.start(Map.of("snapshot-count", 100_000));
      assertThat(awaitAlarms(sound)).containsExactly(corrupt(victim));
      assertThat(get(Keys.put(sound, "refused"))).isEqualTo(Result.failed(StoreErrors.CORRUPT));

      victim.stop();
      try (var data = DataDirectory.open(victim.dataDir())) {
        data.snapshots().save(original.meta(), original.state().view()::writeTo);
      }
      Keys.disarm(sound);
      long before = sound.status().appliedIndex();
      // Its log still holds the check that it failed.
      victim.start();
      eventually("a check and three reports")
          .until(() -> victim.status().appliedIndex() >= before + 4);
      Keys.putMany(victim.member(), "accepted/", 5);
      assertThat(Keys.current(sound).alarms()).isEmpty();
    }
  }

  @Test
  void periodicChecksPassSoundMembersAndFindAnUnsoundOneAgainAndAgain() throws Exception {
    try (var cluster =
        JvmCluster.start(
            directory, 3, Map.of("snapshot-count", 10, "corrupt-check-time", "30ms"))) {
      Member busy = cluster.leader().member();
      eventually("several checks among writes and compactions")
          .until(
              () -> {
                Keys.putMany(busy, "key/", 2);
                Keys.compact(busy, busy.localView().revision());
                long own = busy.localView().revision() * 3 / 2;
                return busy.status().appliedIndex() > own + 30;
              });
      Node victim = stoppedWithSnapshot(cluster);
      Member sound = cluster.leader().member();
      assertThat(Keys.current(sound).alarms()).isEmpty();
      tamper(victim);

      victim.start();
      for (int round = 0; round < 3; round++) {
        assertThat(awaitAlarms(sound)).contains(corrupt(victim));
        Keys.disarm(sound);
      }
    }
  }

  private static AlarmMember corrupt(Node node) {
    return AlarmMember.newBuilder().setMemberID(node.id()).setAlarm(AlarmType.CORRUPT).build();
  }

  private static List<AlarmMember> awaitAlarms(Member member) {
    return eventually("an alarm")
        .until(() -> member.localView().alarms(), alarms -> !alarms.isEmpty());
  }

  private static Node stoppedWithSnapshot(JvmCluster cluster) {
    Node node = cluster.followers().get(0);
    eventually("a snapshot")
        .until(
            () -> {
              Keys.putMany(node.member(), "key/", 5);
              return !node.snapshots().isEmpty();
            });
    node.stop();
    return node;
  }

  /** Slips a write into the snapshot, under a valid checksum, and returns what was there. */
  private static Snapshots.Loaded<Store> tamper(Node node) throws StorageException {
    try (var data = DataDirectory.open(node.dataDir())) {
      Snapshots snapshots = data.snapshots();
      Snapshots.Loaded<Store> original = snapshots.loadLatest(Store::readFrom).orElseThrow();
      Store altered = snapshots.loadLatest(Store::readFrom).orElseThrow().state();
      altered.apply(Command.newBuilder().setPut(Keys.request("stray")).build()).orThrow();
      snapshots.save(original.meta(), altered.view()::writeTo);
      return original;
    }
  }
}
