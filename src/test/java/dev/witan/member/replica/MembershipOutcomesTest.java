package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;
import static dev.witan.member.replica.SimulatedCluster.HEARTBEAT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.AddLearner;
import dev.witan.api.MembershipChange.AddVoter;
import dev.witan.api.MembershipChange.Leave;
import dev.witan.api.MembershipChange.ListMembers;
import dev.witan.api.MembershipChange.Promote;
import dev.witan.api.MembershipChange.Remove;
import dev.witan.api.MembershipChange.TransferLeadership;
import dev.witan.api.MembershipChange.UpdatePeerUrls;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipOutcome.ClusterChangeNotPermitted;
import dev.witan.api.MembershipOutcome.LeaderGone;
import dev.witan.api.MembershipOutcome.NotLeader;
import dev.witan.api.MembershipOutcome.Ok;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.raft.config.ChangeRules;
import dev.witan.wire.peer.Envelope;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Provokes each outcome and each reason. */
class MembershipOutcomesTest {
  private static final List<String> DI = List.of("http://di:2380");
  private static final List<String> ED = List.of("http://ed:2380");

  private final SimulatedCluster cluster = SimulatedCluster.of("ada", "bo", "cy");
  private final SimulatedMember leader = cluster.leader();
  private final SimulatedMember asked = cluster.followers().get(0);
  private final SimulatedMember third = cluster.followers().get(1);

  @Test
  void okCarriesTheMembersAndTheNewId() {
    var ok = (Ok) ask(new AddLearner(List.of(" HTTP://Di:2380/ ")));

    assertThat(ok.members())
        .hasSize(4)
        .contains(
            new MemberInfo(
                ok.memberId(),
                "",
                List.of(URI.create("http://di:2380")),
                List.of(),
                MemberInfo.Role.LEARNER));
  }

  @Test
  void withoutForwardingAFollowerAnswersAtOnceWithAHint() {
    long start = cluster.time.now();

    var outcome = (NotLeader) ask(cluster.request(new AddVoter(DI)).withoutForwarding());

    assertThat(outcome.leader().orElseThrow().id()).isEqualTo(leader.id());
    assertThat(cluster.time.now()).isEqualTo(start);
  }

  @Test
  void aCallThatFindsNoLeaderEndsAsNotLeader() {
    cluster.isolate(asked);
    cluster.time.run(2L * ELECTION);

    assertThat(((NotLeader) ask(new AddVoter(DI))).leader()).isEmpty();
  }

  enum Death {
    BEFORE_RECEIVING,
    AFTER_APPENDING_ALONE,
    AFTER_REPLICATING,
    AFTER_COMMITTING
  }

  @ParameterizedTest
  @EnumSource(Death.class)
  void whenTheLeaderDiesTheCallIsUndecidedAndARetryAppliesItOnce(Death death) {
    var request = cluster.request(new AddVoter(DI));
    var call = dieDuring(request.withTimeout(Duration.ofMillis(ELECTION / 2)), death);

    var undecided = cluster.await(call);
    var retried = ask(third, request, true);

    assertThat(undecided)
        .isEqualTo(new LeaderGone(request.requestId().orElseThrow(), retried.memberId()));
    assertThat(((Ok) retried).members()).hasSize(4);
    leader.start();
    cluster.converge();
    assertThat(cluster.checker.configuration().getDecisionsCount()).isEqualTo(1);
  }

  @ParameterizedTest
  @EnumSource(Death.class)
  void givenTimeTheCallOutlivesTheLeaderByItself(Death death) {
    var call = dieDuring(cluster.request(new AddVoter(DI)), death);

    assertThat(((Ok) cluster.await(call)).members()).hasSize(4);
  }

  private CompletableFuture<MembershipOutcome> dieDuring(MembershipRequest request, Death death) {
    cluster.network.dropped =
        switch (death) {
          case BEFORE_RECEIVING -> Envelope::hasCall;
          case AFTER_APPENDING_ALONE -> Envelope::hasAppend;
          case AFTER_REPLICATING -> Envelope::hasAppendAccepted;
          case AFTER_COMMITTING -> Envelope::hasCallReply;
        };
    var call = cluster.change(asked, request, false);
    cluster.time.run(2L * HEARTBEAT);
    assertThat(leader.process.replica.raft().configuration().getMembersCount())
        .isEqualTo(death == Death.BEFORE_RECEIVING ? 3 : 4);
    assertThat(cluster.checker.configuration().getMembersCount())
        .isEqualTo(death == Death.AFTER_COMMITTING ? 4 : 3);
    leader.crash();
    cluster.network.heal();
    return call;
  }

  @Test
  void changesTakeTurnsAndPatientCallersWaitForTheirs() {
    cluster.network.dropped = Envelope::hasAppendAccepted;
    var first = cluster.change(leader, new AddVoter(DI));
    var patient = cluster.change(third, cluster.request(new AddVoter(ED)), true);

    assertRefused(ask(new AddVoter(ED)), RefusalReason.CHANGE_IN_PROGRESS);
    cluster.network.heal();

    assertThat(cluster.await(first)).isInstanceOf(Ok.class);
    assertThat(((Ok) cluster.await(patient)).members()).hasSize(5);
  }

  @Test
  void aNewLeaderIsNotReadyUntilItCommitsInItsOwnTerm() {
    cluster.network.dropped = Envelope::hasAppendAccepted;
    leader.kill();

    assertRefused(
        ask(cluster.leader(), cluster.request(new AddVoter(DI)), false),
        RefusalReason.LEADER_NOT_READY);
  }

  @Test
  void aLiveVoterCannotBeRemovedWhileAnotherIsDeadEvenIfOnlyJust() {
    third.crash();

    var refusal = assertRefused(ask(new Leave(false)), RefusalReason.WOULD_LOSE_QUORUM);

    assertThat(refusal.message()).contains(third.name);
    assertThat(ask(new Remove(third.id()))).isInstanceOf(Ok.class);
  }

  @Test
  void withoutTheStrictCheckThatRemovalIsAppended() {
    var lax = SimulatedCluster.blank("ada", "bo", "cy");
    lax.rules = new ChangeRules(1, Integer.MAX_VALUE, false);
    lax.startAll().followers().get(0).crash();
    var head = lax.leader();

    assertThat(lax.await(lax.change(head, new Remove(lax.followers().get(0).id()))))
        .isInstanceOf(LeaderGone.class);
    assertThat(head.process.replica.raft().configuration().getMembersCount()).isEqualTo(2);
  }

  @Test
  void theLastVoterCannotLeave() {
    ask(new Remove(third.id()));
    ask(new Remove(leader.id()));

    var refusal = assertRefused(ask(new Leave(true)), RefusalReason.LAST_VOTER);

    assertThat(refusal.retryable()).isFalse();
    assertThat(asked.process.replica.isDataUnwanted()).isFalse();
  }

  @Test
  void aLearnerIsPromotedOnlyOnceItAnswersAndHasCaughtUp() {
    long id = ask(new AddLearner(DI)).memberId();
    assertRefused(ask(new Promote(id)), RefusalReason.LEARNER_NOT_CAUGHT_UP);

    cluster.network.dropped = envelope -> envelope.hasAppend() && envelope.getTo() == id;
    cluster.machineFor("di", id).start();
    cluster.time.run(ELECTION);
    assertThat(assertRefused(ask(new Promote(id)), RefusalReason.LEARNER_NOT_CAUGHT_UP).retryable())
        .isTrue();

    cluster.network.heal();
    cluster.time.run(ELECTION);
    assertThat(((Ok) ask(new Promote(id))).members())
        .allMatch(member -> member.role() == MemberInfo.Role.VOTER);
  }

  @Test
  void learnersAreCappedButJoiningVotersAreNot() {
    ask(new AddVoter(List.of("http://flo:2380")));
    ask(new AddLearner(DI));

    assertRefused(ask(new AddLearner(ED)), RefusalReason.TOO_MANY_LEARNERS);
    assertThat(ask(new AddVoter(ED))).isInstanceOf(Ok.class);
  }

  @Test
  void aChangeMustFitItsTarget() {
    long learner = ask(new AddLearner(DI)).memberId();

    assertRefused(ask(new Promote(third.id())), RefusalReason.NOT_A_LEARNER);
    assertRefused(ask(new TransferLeadership(OptionalLong.of(learner))), RefusalReason.NOT_A_VOTER);
    assertRefused(ask(new Remove(42)), RefusalReason.UNKNOWN_MEMBER);
    assertRefused(ask(new AddVoter(DI)), RefusalReason.PEER_URL_IN_USE);
    assertRefused(ask(new UpdatePeerUrls(third.id(), DI)), RefusalReason.PEER_URL_IN_USE);
    assertThat(((Ok) ask(new UpdatePeerUrls(learner, ED))).members())
        .anyMatch(member -> member.peerUrls().equals(List.of(URI.create(ED.get(0)))));
  }

  @Test
  void theLeadIsNotPassedToASilentVoter() {
    third.crash();

    assertRefused(
        ask(new TransferLeadership(OptionalLong.of(third.id()))),
        RefusalReason.SUCCESSOR_NOT_READY);
    assertThat(ask(new TransferLeadership(OptionalLong.empty())).memberId()).isEqualTo(asked.id());
    assertThat(cluster.leader()).isSameAs(asked);
  }

  @Test
  void malformedRequestsAreInvalid() {
    assertRefused(ask(new AddVoter(List.of())), RefusalReason.INVALID_REQUEST);
    assertThat(
            assertRefused(ask(new AddVoter(List.of("http://di"))), RefusalReason.INVALID_REQUEST)
                .message())
        .contains("needs a port");
    assertRefused(
        ask(cluster.request(new ListMembers()).withRequestId("x".repeat(129))),
        RefusalReason.INVALID_REQUEST);
    assertRefused(
        ask(cluster.request(new ListMembers()).withTimeout(Duration.ofHours(1))),
        RefusalReason.INVALID_REQUEST);
  }

  @Test
  void aRequestIdCannotServeTwoChangesButARefusalIsForgotten() {
    assertRefused(
        ask(cluster.request(new Remove(42)).withRequestId("same")), RefusalReason.UNKNOWN_MEMBER);
    assertThat(ask(cluster.request(new AddVoter(DI)).withRequestId("same"))).isInstanceOf(Ok.class);
    assertRefused(
        ask(cluster.request(new AddVoter(ED)).withRequestId("same")),
        RefusalReason.INVALID_REQUEST);
  }

  private MembershipOutcome ask(MembershipChange change) {
    return ask(cluster.request(change));
  }

  private MembershipOutcome ask(MembershipRequest request) {
    return ask(asked, request, false);
  }

  private MembershipOutcome ask(SimulatedMember via, MembershipRequest request, boolean patient) {
    return cluster.await(cluster.change(via, request, patient));
  }

  private static ClusterChangeNotPermitted assertRefused(
      MembershipOutcome outcome, RefusalReason reason) {
    assertThat(outcome)
        .isInstanceOfSatisfying(
            ClusterChangeNotPermitted.class,
            refusal -> assertThat(refusal.reason()).isEqualTo(reason));
    return (ClusterChangeNotPermitted) outcome;
  }
}
