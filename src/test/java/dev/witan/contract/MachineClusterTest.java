package dev.witan.contract;

import static dev.witan.support.Asks.add;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.sum;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.witan.Witan;
import dev.witan.api.Failed.Reason;
import dev.witan.api.Machines;
import dev.witan.api.StateMachine;
import dev.witan.support.Tally;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** State machines through restarts, snapshots and deploys. */
class MachineClusterTest {
  @Test
  void aRollingRestartUnderLoadGoesFromVersionOneToTwoAndLosesOrDoublesNothing() {
    try (var cluster = TestCluster.builder().machines(Tally.V1).start()) {
      var load = new Load(cluster.client());
      for (TestMember member : cluster.members()) {
        load.awaitProgress(cluster);
        assertThat(version(cluster.client())).isEqualTo(1);
        member.restartWith(Tally.V2);
      }
      cluster.await("version 2", () -> version(cluster.client()) == 2);
      load.awaitProgress(cluster);
      assertThat(Lists.transform(load.stopAndCheck(), Machines.Replied::version))
          .isSorted()
          .contains(1, 2);

      TestMember rolledBack = cluster.member(0);
      rolledBack.restartWith(Tally.V1);
      awaitFault(cluster, rolledBack, "needs version 2 of the machine tally");
      rolledBack.restartWith(Tally.V2);
      assertThat(sum(rolledBack.embedded())).isEqualTo(sum(cluster.client()));
    }
  }

  @Test
  void snapshotsCarryTheStateToARestartAndToAMemberThatWasAway() {
    var plan =
        TestCluster.builder()
            .machines(Tally.V2)
            .setting("snapshot-count", 10)
            .setting("snapshot-catchup-entries", 0);
    try (var cluster = plan.start()) {
      TestMember leader = cluster.leader();
      TestMember away = cluster.followers().get(0);
      away.stop();
      for (int i = 0; i < 60; i++) add(leader.embedded(), 1);
      Path snapshots = leader.settings().dataDir().resolve("snapshots");
      cluster.await("a snapshot", () -> hasSnapshot(snapshots));
      var expected = new Machines.Replied<>(60L, 2);

      away.restartWith(new StateMachine<?, ?, ?>[0]);
      awaitFault(cluster, away, "needs version 2 of the machine tally");
      assertThatThrownBy(() -> leader.restartWith(Tally.V1))
          .hasMessageContaining("needs version 2 of the machine tally");
      leader.restartWith(Tally.V2.withoutMigration());
      away.restartWith(Tally.V2);
      for (TestMember member : cluster.members())
        assertThat(sum(member.embedded())).isEqualTo(expected);
    }
  }

  @Test
  void aNewMachineWaitsForEveryMemberAndAJoinerWithoutItStops() {
    try (var cluster = TestCluster.start(2)) {
      cluster.member(0).restartWith(Tally.V1);
      assertThat(assertRefused(add(cluster.member(0).embedded(), 1), Reason.MACHINE).message())
          .contains("start every member with it");
      cluster.member(1).restartWith(Tally.V1);
      cluster.await("the machine", () -> add(cluster.client(), 7) instanceof Machines.Replied);

      try {
        cluster.addLearner();
      } catch (AssertionError stoppedBeforeItFoundALeader) {
        assertThat(stoppedBeforeItFoundALeader).hasMessageContaining("m2 stopped");
      }
      TestMember joiner = cluster.member(2);
      awaitFault(cluster, joiner, "needs version 1 of the machine tally");
      joiner.restartWith(Tally.V2);
      cluster.promote(joiner);
      assertThat(add(joiner.embedded(), 1)).isEqualTo(new Machines.Replied<>(8L, 1));
    }
  }

  @Test
  void aMemberWhoseJvmFailsACommandStopsAndCatchesUpOnceMended() {
    try (var cluster = TestCluster.builder().machines(Tally.V1).start()) {
      TestMember broken = cluster.followers().get(0);
      broken.restartWith(
          Tally.V1.reading(
              number -> {
                throw new NoClassDefFoundError("Helper");
              }));
      assertThat(add(cluster.leader().embedded(), 3)).isEqualTo(new Machines.Replied<>(3L, 1));
      awaitFault(cluster, broken, "tally threw java.lang.NoClassDefFoundError: Helper");
      broken.restartWith(Tally.V1);
      assertThat(sum(broken.embedded())).isEqualTo(new Machines.Replied<>(3L, 1));
    }
  }

  @Test
  void theEndOfAMembersUsualStackDoesNotDecideACommand() {
    try (var cluster =
        TestCluster.builder()
            .size(1)
            .machines(Tally.V1.reading(MachineClusterTest::depth))
            .start()) {
      assertThat(add(cluster.client(), 150_000)).isEqualTo(new Machines.Replied<>(150_000L, 1));
      assertThat(assertRefused(add(cluster.client(), Long.MAX_VALUE), Reason.MACHINE).message())
          .contains("StackOverflowError");
      assertThat(sum(cluster.client())).isEqualTo(new Machines.Replied<>(150_000L, 1));
    }
  }

  @Test
  void theCorruptionCheckFindsAMachineThatIsNotDeterministic() {
    var cluster =
        TestCluster.builder().machines(Tally.V1).setting("corrupt-check-time", "100ms").start();
    try {
      Witan witan = cluster.leader().embedded();
      cluster.followers().get(0).restartWith(Tally.V1.reading(number -> number + 1));
      cluster.await("the alarm", () -> add(witan, 1) instanceof Machines.Failure);
      assertRefused(add(witan, 1), Reason.ALARM);
    } finally {
      assertThatThrownBy(cluster::close).hasMessageContaining("do not agree");
    }
  }

  private static boolean hasSnapshot(Path directory) {
    return Stream.of(directory.toFile().list()).anyMatch(name -> !name.endsWith(".tmp"));
  }

  private static long depth(long levels) {
    return levels == 0 ? 0 : 1 + depth(levels - 1);
  }

  private static int version(Witan witan) {
    return ((Machines.Replied<Long>) sum(witan)).version();
  }

  private static void awaitFault(TestCluster cluster, TestMember member, String cause) {
    cluster.await(member + " to stop", () -> !member.isRunning());
    assertThat(member.fault().orElseThrow()).contains(cause);
  }
}
