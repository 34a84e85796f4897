package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;
import static dev.witan.member.replica.SimulatedCluster.HEARTBEAT;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.AddLearner;
import dev.witan.api.MembershipChange.AddVoter;
import dev.witan.api.MembershipChange.Leave;
import dev.witan.api.MembershipChange.Promote;
import dev.witan.api.MembershipChange.Remove;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipOutcome.Ok;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.Result;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MembershipScenariosTest {
  private static final List<String> DI = List.of("http://di:2380");

  @Test
  void anAddedVoterCostsNoQuorumUntilTheIdleLeaderPromotesIt() {
    var cluster = SimulatedCluster.of("ada");
    long id = cluster.await(cluster.change(cluster.leader(), new AddVoter(DI))).memberId();
    assertThat(cluster.await(cluster.put(cluster.leader()))).isInstanceOf(Result.Ok.class);

    var di = cluster.machineFor("di", id);
    di.start();
    cluster.runUntil(
        "the promotion", () -> Configurations.isVoter(di.status().configuration(), id));

    Peer recorded = Configurations.find(cluster.checker.configuration(), id).orElseThrow();
    assertThat(recorded.getIncarnation()).isEqualTo(di.disk.incarnation);
    assertThat(recorded.getProfile().getName()).isEqualTo("di");
  }

  @Test
  void aLeaderHandsOverBeforeItLeavesAndNoWriteFails() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var leaver = cluster.leader();
    var stayer = cluster.followers().get(0);
    long term = leaver.status().term();
    long start = cluster.time.now();

    var leave = cluster.change(leaver, cluster.request(new Leave(true)).withoutForwarding(), false);
    while (!leave.isDone())
      assertThat(cluster.await(cluster.put(stayer))).isInstanceOf(Result.Ok.class);

    assertThat(((Ok) leave.join()).members()).hasSize(2);
    assertThat(cluster.time.now() - start).isLessThan(ELECTION / 2);
    assertThat(
            Lists.reverse(cluster.checker.log()).stream()
                .filter(Entry::hasConfiguration)
                .findFirst()
                .orElseThrow()
                .getTerm())
        .isEqualTo(term + 1);
    assertThat(leaver.process.replica.isDataUnwanted()).isTrue();
  }

  @Test
  void aMemberThatMissedItsRemovalIsShownTheProof() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var leader = cluster.leader();
    var leaver = cluster.followers().get(0);
    cluster.network.dropped =
        envelope ->
            envelope.getTo() == leaver.id()
                && (!envelope.hasHeartbeat() || envelope.getHeartbeat().getCommit() > 1);
    var leave = cluster.change(leaver, new Leave(false));
    cluster.runUntil("the removal", () -> cluster.checker.configuration().getRemovedCount() == 1);
    var write = cluster.put(leaver);
    cluster.time.run(HEARTBEAT);
    assertThat(leave).isNotDone();

    cluster.network.heal();

    assertThat(cluster.await(leave)).isInstanceOf(Ok.class);
    assertThat(cluster.await(write)).isEqualTo(Result.failed(MemberErrors.STOPPED));
    assertThat(cluster.await(cluster.change(leaver, new Leave(false)))).isInstanceOf(Ok.class);
    assertThat(cluster.await(cluster.change(leaver, new Remove(leader.id()))))
        .isInstanceOf(MembershipOutcome.NotLeader.class);
    assertThat(cluster.leader()).isSameAs(leader);
  }

  @Test
  void aFounderThatLacksTheFirstEntryIsServedUntilItsRemovalCommits() {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    var cy = cluster.members().get(2);
    cluster.network.dropped =
        envelope ->
            (envelope.getFrom() == cy.id() && envelope.hasVoteRequest())
                || (envelope.getTo() == cy.id() && envelope.getClusterId() != 0);
    cluster.members().forEach(SimulatedMember::start);
    var leader = cluster.leader();
    cluster.await(cluster.put(leader));
    var removal = cluster.change(leader, new Remove(cy.id()));
    cluster.runUntil(
        "the append", () -> leader.process.replica.raft().configuration().getMembersCount() == 2);
    assertThat(cy.process.replica.raft().clusterId()).isZero();

    cluster.network.dropped =
        envelope -> envelope.hasAppendAccepted() && envelope.getFrom() != cy.id();
    cluster.time.run(3L * HEARTBEAT);

    assertThat(removal).isNotDone();
    assertThat(cy.status().leader()).isEqualTo(leader.id());
    cluster.network.heal();
    assertThat(cluster.await(removal)).isInstanceOf(Ok.class);
    cluster.runUntil("the proof", () -> cy.status().isRemoved());
  }

  @Test
  void aLearnerThatWasRemovedWhileDownFindsOut() {
    var cluster = SimulatedCluster.of("ada");
    var di = join(cluster, new AddLearner(DI));
    di.crash();
    cluster.await(cluster.change(cluster.leader(), new Remove(di.id())));
    cluster.time.run(ELECTION);

    di.start();
    cluster.time.run(3L * ELECTION);

    assertThat(di.status().isRemoved()).isTrue();
  }

  @Test
  void aChangeThatANewLeaderOverwritesIsUndone() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var deposed = cluster.leader();
    var target = cluster.followers().get(0);
    cluster.network.dropped = Envelope::hasAppend;
    var removal = cluster.change(deposed, new Remove(target.id()));
    cluster.runUntil(
        "the append", () -> deposed.process.replica.raft().configuration().getMembersCount() == 2);
    cluster.network.heal();
    cluster.isolate(deposed);

    assertThat(cluster.await(removal)).isInstanceOf(MembershipOutcome.LeaderGone.class);
    cluster.network.heal();
    cluster.converge();

    assertThat(deposed.process.replica.raft().configuration().getMembersCount()).isEqualTo(3);
    assertThat(target.status().isRemoved()).isFalse();
  }

  @Test
  void aLearnerThatHasNotHeardOfItsPromotionStillVotes() {
    var cluster = SimulatedCluster.of("ada", "bo");
    var leader = cluster.leader();
    var other = cluster.followers().get(0);
    var di = join(cluster, new AddLearner(DI));
    cluster.network.dropped = envelope -> envelope.hasAppend() && envelope.getTo() == di.id();
    assertThat(cluster.await(cluster.change(leader, new Promote(di.id())))).isInstanceOf(Ok.class);

    leader.crash();

    assertThat(cluster.leader()).isSameAs(other);
    assertThat(Configurations.isVoter(di.process.replica.raft().configuration(), di.id()))
        .isFalse();
  }

  @Test
  void aMemberWhoseRemovalIsUncommittedCanStillLeadToCommitIt() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy", "di");
    var leader = cluster.leader();
    var target = cluster.followers().get(0);
    var bystanders = cluster.followers().subList(1, 3);
    cluster.network.dropped = envelope -> envelope.hasAppend() && envelope.getTo() != target.id();
    var unused = cluster.change(leader, new Remove(target.id()));
    cluster.time.run(2L * HEARTBEAT);
    leader.crash();
    cluster.network.heal();

    cluster.runUntil("the removal", () -> target.status().isRemoved());

    assertThat(cluster.leader()).isIn(bystanders);
    assertThat(cluster.await(cluster.put(bystanders.get(0)))).isInstanceOf(Result.Ok.class);
  }

  @Test
  void aLearnerThatOutranksEveryCandidateLeadsOnlyUntilTheLogsAgree() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var di = join(cluster, new AddLearner(DI));
    var promoter = cluster.leader();
    cluster.network.dropped = Envelope::hasAppend;
    var unused = cluster.change(promoter, new Promote(di.id()));
    cluster.runUntil(
        "the append",
        () -> Configurations.isVoter(promoter.process.replica.raft().configuration(), di.id()));
    cluster.time.run(HEARTBEAT);
    promoter.crash();
    cluster.network.dropped = envelope -> envelope.hasAppend() && envelope.getTo() != di.id();
    var successor = cluster.leader();
    cluster.time.run(2L * HEARTBEAT);
    successor.crash();
    cluster.network.heal();
    promoter.start();

    cluster.runUntil("the learner's lead", di::leads);
    cluster.runUntil(
        "a voter's lead", () -> cluster.latestLeader().filter(leader -> leader != di).isPresent());

    assertThat(cluster.await(cluster.put(promoter))).isInstanceOf(Result.Ok.class);
  }

  @Test
  void aRetryIsNotRefusedWhileASuccessorMayStillActOnIt() {
    var cluster = SimulatedCluster.of("ada", "bo");
    var leaver = cluster.leader();
    var successor = cluster.followers().get(0);
    var request = cluster.request(new Leave(false));
    cluster.network.dropped = Envelope::hasHandOver;
    assertThat(cluster.await(cluster.change(leaver, request, false)))
        .isInstanceOf(MembershipOutcome.LeaderGone.class);

    cluster.network.dropped = envelope -> envelope.getTo() == successor.id();

    assertThat(cluster.await(cluster.change(leaver, request, false)))
        .isInstanceOf(MembershipOutcome.LeaderGone.class);
  }

  @Test
  void aLeaderThatIsCutOffGivesNoFinalRefusal() {
    var cluster = SimulatedCluster.of("ada", "bo", "cy");
    var deposed = cluster.leader();
    cluster.isolate(deposed);

    assertThat(cluster.await(cluster.change(deposed, new Remove(42))))
        .isNotInstanceOf(MembershipOutcome.ClusterChangeNotPermitted.class);
  }

  @Test
  void aConfigurationArrivesBySnapshot() {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    cluster.tailEntries = 0;
    cluster.readsJournal = false;
    var absent = cluster.startAll().followers().get(0);
    absent.crash();
    var di = join(cluster, new AddVoter(DI));
    cluster.time.run(2L * ELECTION);

    absent.start();
    cluster.converge();

    assertThat(cluster.restores).isEqualTo(2);
    assertThat(Configurations.isVoter(absent.status().configuration(), di.id())).isTrue();
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void tickAdvanceBringsTheFirstElectionSooner(boolean withData) {
    assertThat(firstElection(true, withData)).isLessThan(ELECTION / 2);
    assertThat(firstElection(false, withData)).isGreaterThanOrEqualTo(ELECTION);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aFollowerThatRejoinsOverASlowLinkLeavesTheTermAlone(boolean tickAdvance) {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    cluster.tickAdvance = tickAdvance;
    var leader = cluster.startAll().leader();
    var rejoiner = cluster.followers().get(0);
    long term = leader.status().term();
    rejoiner.crash();
    cluster.time.run(ELECTION);
    var canvassed = new AtomicBoolean();
    cluster.network.dropped =
        envelope -> {
          if (envelope.hasVoteRequest()) canvassed.set(true);
          return false;
        };

    cluster.network.slow(rejoiner, 3 * ELECTION);
    rejoiner.start();
    connect(cluster, rejoiner);
    cluster.time.run(20L * ELECTION);

    assertThat(canvassed).isTrue();
    assertThat(rejoiner.status().leader()).isEqualTo(leader.id());
    assertThat(cluster.running())
        .allSatisfy(member -> assertThat(member.status().term()).isEqualTo(term));
  }

  private static long firstElection(boolean tickAdvance, boolean withData) {
    var cluster = SimulatedCluster.blank("ada", "bo", "cy");
    cluster.tickAdvance = tickAdvance;
    if (withData) cluster.startAll().members().forEach(SimulatedMember::crash);
    long start = cluster.time.now();
    cluster.members().forEach(SimulatedMember::start);
    cluster.members().forEach(member -> connect(cluster, member));
    cluster.leader();
    return cluster.time.now() - start;
  }

  private static void connect(SimulatedCluster cluster, SimulatedMember member) {
    cluster.members().stream()
        .filter(other -> other != member)
        .forEach(other -> member.tell(replica -> replica.connected(other.id())));
  }

  private static SimulatedMember join(SimulatedCluster cluster, MembershipChange addition) {
    var member =
        cluster.machineFor(
            "di", cluster.await(cluster.change(cluster.leader(), addition)).memberId());
    member.start();
    cluster.converge();
    cluster.time.run(4L * HEARTBEAT);
    return member;
  }
}
