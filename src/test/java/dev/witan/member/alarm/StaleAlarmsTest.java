package dev.witan.member.alarm;

import static dev.witan.support.Asks.add;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.support.Waits.ok;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.crashAll;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.wire.etcd.AlarmType.CORRUPT;
import static dev.witan.wire.etcd.AlarmType.NOSPACE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.member.Keys;
import dev.witan.member.Member;
import dev.witan.member.upkeep.Quota;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.StoreErrors;
import dev.witan.support.LogLines;
import dev.witan.support.Tally;
import dev.witan.support.Waits;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** What becomes of an alarm once its member is gone. */
@Tag("slow")
class StaleAlarmsTest {
  private static final int QUOTA = 200_000;

  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void theAlarmsOfARemovedMemberAreDisarmedAndNoOthers() {
    try (var cluster = quick(3).start()) {
      Member leader = core(cluster.leader());
      TestMember gone = cluster.followers().get(0);
      raise(leader, gone.id(), NOSPACE);
      raise(leader, gone.id(), CORRUPT);
      raise(leader, 1, NOSPACE);

      cluster.remove(gone);

      eventually("the disarming").until(() -> alarmed(leader).equals(List.of(1L)));
      log.await("Disarming the CORRUPT alarm", Long.toHexString(gone.id()));
    }
  }

  @Test
  void aForcedClusterDisarmsTheAlarmsOfThoseItLeftBehind() {
    try (var cluster = quick(3).start()) {
      TestMember survivor = cluster.leader();
      raise(core(survivor), cluster.followers().get(0).id(), NOSPACE);
      raise(core(survivor), cluster.followers().get(1).id(), CORRUPT);
      crashAll(cluster);

      survivor.restartWith(Map.of("force-new-cluster", true));

      eventually("a write").until(() -> get(Keys.put(core(survivor), "k")) instanceof Result.Ok);
    }
  }

  @Test
  void noSpaceStaysWhileAFollowerIsAsFullAndGoesOnceThereIsRoom() {
    try (var cluster = quick(3).start()) {
      Member leader = core(cluster.leader());
      TestMember gone = cluster.followers().get(0);
      TestMember small = cluster.followers().get(1);
      small.restartWith(Map.of("quota-backend-bytes", QUOTA));
      // As after a refused write: not over the quota, and without room for another like it.
      var put = Keys.request("k").toBuilder().setValue(ByteString.copyFrom(new byte[QUOTA - 5000]));
      ok(leader.write(Command.newBuilder().setPut(put).build(), Waits.PATIENCE));
      raise(leader, gone.id(), NOSPACE);

      cluster.remove(gone);

      log.await("The NOSPACE alarm", "stays", small.name(), "quota");
      assertThat(get(Keys.put(leader, "tiny"))).isEqualTo(Result.failed(StoreErrors.NO_SPACE));
      var all =
          DeleteRangeRequest.newBuilder().setKey(KeyRange.OPEN_END).setRangeEnd(KeyRange.OPEN_END);
      ok(leader.write(Command.newBuilder().setDeleteRange(all).build(), Waits.PATIENCE));
      eventually("the disarming").until(() -> alarmed(leader).isEmpty());
    }
  }

  @Test
  void whileAMemberIsDownNoSpaceGoesButCorruptWaitsForItsHash() {
    try (var cluster = quick(4).setting("election-timeout", 400).start()) {
      Member leader = core(cluster.leader());
      TestMember gone = cluster.followers().get(0);
      TestMember down = cluster.followers().get(1);
      raise(leader, gone.id(), NOSPACE);
      raise(leader, gone.id(), CORRUPT);
      down.stop();

      cluster.remove(gone);

      log.await("The CORRUPT alarm", "stays", down.name(), "does not answer");
      eventually("one alarm left").until(() -> alarmed(leader).size() == 1);
      assertThat(get(Keys.put(leader, "k"))).isEqualTo(Result.failed(StoreErrors.CORRUPT));
      down.restart();
      eventually("the disarming").until(() -> alarmed(leader).isEmpty());
    }
  }

  @Test
  void corruptStaysWhileTheOthersDifferAndForASurvivorOfTheirDispute() {
    try (var cluster = quick(3).machines(Tally.V1).start()) {
      TestMember leader = cluster.leader();
      TestMember gone = cluster.followers().get(0);
      TestMember odd = cluster.followers().get(1);
      makeDiffer(cluster, odd);
      raise(core(leader), gone.id(), CORRUPT);

      cluster.remove(gone);

      eventually("the others' own alarms").until(() -> alarmed(core(leader)).size() == 3);
      assertThat(log.all()).noneMatch(line -> line.contains("Disarming"));
      crashAll(cluster);
      leader.restartWith(Map.of("force-new-cluster", true));
      log.await("The CORRUPT alarm", "stays", leader.name(), "it is raised for member");
      assertThat(alarmed(core(leader))).hasSize(3);
    }
  }

  @Test
  void aDisputeRaisesCorruptEvenForAMemberThatCannotRaiseItItself() {
    try (var cluster = quick(3).machines(Tally.V1).setting("corrupt-check-time", "20ms").start()) {
      TestMember leader = cluster.leader();
      TestMember down = cluster.followers().get(0);
      TestMember odd = cluster.followers().get(1);
      odd.restartWith(Tally.V1.reading(number -> number + 1));
      down.stop();

      add(leader.embedded(), 1);

      eventually("an alarm for each").until(() -> alarmed(core(leader)).size() == 3);
      assertThatThrownBy(cluster::close).hasMessageContaining("do not agree");
    }
  }

  /** It waits out the check that follows a start, so that no alarm is raised yet. */
  private static void makeDiffer(TestCluster cluster, TestMember odd) {
    long before = core(cluster.leader()).status().appliedIndex();
    odd.restartWith(Tally.V1.reading(number -> number + 1));
    eventually("a check and three reports")
        .until(() -> core(odd).status().appliedIndex() >= before + 4);
    add(cluster.leader().embedded(), 1);
  }

  private static void raise(Member via, long member, AlarmType type) {
    ok(via.write(Quota.alarm(member, type), Waits.PATIENCE));
  }

  private static List<Long> alarmed(Member member) {
    return Keys.current(member).alarms().stream().map(AlarmMember::getMemberID).toList();
  }
}
