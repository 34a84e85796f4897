package dev.witan.member.alarm;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.snapshots;
import static dev.witan.testkit.Inside.status;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.engine.StoreFiles;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.member.Keys;
import dev.witan.member.Member;
import dev.witan.memory.HeapShares;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreErrors;
import dev.witan.support.Stores;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.store.Command;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CorruptionTest {

  @Test
  void aMemberThatStartsWithOtherDataRaisesTheAlarmUntilItIsMended() throws Exception {
    try (var cluster = quick(3).setting("snapshot-count", 10).start()) {
      TestMember victim = stoppedWithSnapshot(cluster);
      Member sound = core(cluster.leader());
      Snapshots.Loaded<ByteString> original = tamper(victim);

      victim.restartWith(Map.of("snapshot-count", 100_000));
      assertThat(awaitAlarms(sound)).containsExactly(corrupt(victim));
      assertThat(get(Keys.put(sound, "refused"))).isEqualTo(Result.failed(StoreErrors.CORRUPT));

      victim.stop();
      try (var data = DataDirectory.open(victim.settings().dataDir());
          var files = new StoreFiles(data, HeapShares.ofThisJvm())) {
        var stream = new ByteArrayOutputStream();
        Snapshots.encode(original.meta(), original.state()::writeTo, stream);
        assertThat(files.receive(new ByteArrayInputStream(stream.toByteArray()), Store::emptyView))
            .isPresent();
      }
      Keys.disarm(sound);
      long before = sound.status().appliedIndex();
      // Its log still holds the check that it failed.
      victim.restart();
      eventually("a check and three reports")
          .until(() -> status(victim).appliedIndex() >= before + 4);
      Keys.putMany(core(victim), "accepted/", 5);
      assertThat(Keys.current(sound).alarms()).isEmpty();
    }
  }

  @Test
  void periodicChecksPassSoundMembersAndFindAnUnsoundOneAgainAndAgain() throws Exception {
    try (var cluster =
        quick(3).setting("snapshot-count", 10).setting("corrupt-check-time", "30ms").start()) {
      Member busy = core(cluster.leader());
      eventually("several checks among writes and compactions")
          .until(
              () -> {
                Keys.putMany(busy, "key/", 2);
                Keys.compact(busy, busy.localView().revision());
                long own = busy.localView().revision() * 3 / 2;
                return busy.status().appliedIndex() > own + 30;
              });
      TestMember victim = stoppedWithSnapshot(cluster);
      Member sound = core(cluster.leader());
      assertThat(Keys.current(sound).alarms()).isEmpty();
      tamper(victim);

      victim.restart();
      for (int round = 0; round < 3; round++) {
        assertThat(awaitAlarms(sound)).contains(corrupt(victim));
        Keys.disarm(sound);
      }
      assertThatThrownBy(cluster::close).hasMessageContaining("stores do not agree");
    }
  }

  private static AlarmMember corrupt(TestMember node) {
    return AlarmMember.newBuilder().setMemberID(node.id()).setAlarm(AlarmType.CORRUPT).build();
  }

  private static List<AlarmMember> awaitAlarms(Member member) {
    return eventually("an alarm")
        .until(() -> member.localView().alarms(), alarms -> !alarms.isEmpty());
  }

  private static TestMember stoppedWithSnapshot(TestCluster cluster) {
    TestMember node = cluster.followers().get(0);
    eventually("a snapshot")
        .until(
            () -> {
              Keys.putMany(core(node), "key/", 5);
              return !snapshots(node).isEmpty();
            });
    node.stop();
    return node;
  }

  /** Slips a write into the snapshot, under a valid checksum, and returns what was there. */
  private static Snapshots.Loaded<ByteString> tamper(TestMember node) throws StorageException {
    try (var data = DataDirectory.open(node.settings().dataDir());
        var files = new StoreFiles(data, HeapShares.ofThisJvm())) {
      Snapshots.Loaded<Store> loaded = files.load(news -> {});
      var original = new Snapshots.Loaded<>(loaded.meta(), Stores.saved(loaded.state().view()));
      loaded.state().apply(Command.newBuilder().setPut(Keys.request("stray")).build()).orThrow();
      assertThat(files.save(loaded.meta(), loaded.state().view())).isTrue();
      return original;
    }
  }
}
