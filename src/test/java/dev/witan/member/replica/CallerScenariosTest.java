package dev.witan.member.replica;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.RefusalReason;
import dev.witan.member.Keys;
import dev.witan.member.apply.Applied;
import dev.witan.member.apply.LogApplier;
import dev.witan.member.start.AccessFloor;
import dev.witan.raft.log.DurableState;
import dev.witan.store.auth.AccessErrors;
import dev.witan.support.Journals;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The caller's rights are judged where its call takes effect, not where it came in. */
class CallerScenariosTest {
  private static final Caller APP = Users.caller("app");

  private final SimulatedCluster cluster = SimulatedCluster.of("ada", "bo", "cy");
  private final SimulatedMember leader = cluster.leader();
  private final SimulatedMember follower = cluster.followers().get(0);

  @BeforeEach
  void makeAppRoot() {
    Users.rootAndApp().forEach(this::apply);
    apply(Users.grantRole("app", "root"));
    cluster.converge();
  }

  @Test
  void aWriteProposedBeforeARevocationIsRefusedWhenItIsApplied() {
    cluster.network.cut(follower, leader);
    var write =
        cluster.write(
            follower, Command.newBuilder().setPut(Keys.request("secret")).setCaller(APP).build());
    apply(Users.revokeRole("app", "root"));
    cluster.network.heal();

    assertThat(cluster.await(write)).isEqualTo(Result.failed(AccessErrors.PERMISSION_DENIED));
    cluster.converge();
    assertThat(cluster.checker.state().revision()).isOne();
  }

  @Test
  void theLeaderRefusesAChangeWhoseCallerLostRootEvenBeforeItHasAppliedThat() {
    leader.process.stallApplier(SimulatedCluster.ELECTION / 2);
    cluster.await(cluster.write(follower, Users.revokeRole("app", "root"))).orThrow();

    assertThat(reasonOf(addLearner(follower, "di", APP)))
        .isEqualTo(RefusalReason.PERMISSION_DENIED);
    assertThat(reasonOf(addLearner(follower, "di", Caller.getDefaultInstance())))
        .isEqualTo(RefusalReason.PERMISSION_DENIED);
    assertThat(cluster.await(addLearner(follower, "di", Users.caller("root"))))
        .isInstanceOf(MembershipOutcome.Ok.class);
  }

  /** Otherwise a retry could be told that nothing changed, and its first attempt then succeed. */
  @Test
  void noCallOvertakesOneThatWaitsToBeJudged() {
    leader.process.stallApplier(SimulatedCluster.ELECTION / 2);
    cluster.await(cluster.write(follower, Users.addRole("any"))).orThrow();
    var first = addLearner(leader, "di", APP);
    cluster.runUntil(
        "the applier",
        () -> leader.process.machine.applied().index() == leader.status().commitIndex());

    var second = addLearner(leader, "ed", APP);

    assertThat(cluster.await(first)).isInstanceOf(MembershipOutcome.Ok.class);
    assertThat(reasonOf(second)).isEqualTo(RefusalReason.CHANGE_IN_PROGRESS);
  }

  @Test
  void aJoinerIsBelowItsFloorUntilItHasAppliedItsOwnAddition() throws Exception {
    Applied before = leader.process.machine.applied();
    long id = cluster.await(addLearner(leader, "di", APP)).memberId();
    cluster.converge();
    Applied after = leader.process.machine.applied();
    var blank = Journals.replay(SnapshotMeta.getDefaultInstance(), List.of());
    var halfway =
        Journals.replay(
            SnapshotMeta.getDefaultInstance(),
            List.of(LogWrite.newBuilder().addEntries(cluster.checker.log().get(0)).build()));

    for (DurableState disk : List.of(blank, halfway)) {
      var floor = AccessFloor.of(id, after.configuration(), disk);
      assertThat(floor.isPassedBy(before)).isFalse();
      assertThat(floor.isPassedBy(after)).isTrue();
    }
    Applied nothing =
        new LogApplier(SnapshotMeta.getDefaultInstance(), Stores.inMemory()).applied();
    assertThat(AccessFloor.of(leader.id(), cluster.founders, blank).isPassedBy(nothing)).isTrue();
    assertThat(
            AccessFloor.of(leader.id(), Configuration.getDefaultInstance(), halfway)
                .isPassedBy(nothing))
        .isTrue();
  }

  private CompletableFuture<MembershipOutcome> addLearner(
      SimulatedMember via, String name, Caller caller) {
    return cluster.change(
        via,
        cluster.request(new MembershipChange.AddLearner(List.of(SimulatedMember.url(name)))),
        caller,
        false);
  }

  private RefusalReason reasonOf(CompletableFuture<MembershipOutcome> call) {
    return ((MembershipOutcome.ClusterChangeNotPermitted) cluster.await(call)).reason();
  }

  private void apply(Command command) {
    cluster.await(cluster.write(leader, command)).orThrow();
  }
}
