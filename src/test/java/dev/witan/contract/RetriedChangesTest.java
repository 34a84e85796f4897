package dev.witan.contract;

import static dev.witan.support.Asks.done;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.MemberInfo;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.Leave;
import dev.witan.api.MembershipChange.LeaveById;
import dev.witan.api.MembershipChange.Remove;
import dev.witan.api.MembershipChange.TransferLeadership;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipOutcome.ClusterChangeNotPermitted;
import dev.witan.api.MembershipOutcome.Ok;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.support.Json;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.time.Duration;
import java.util.OptionalLong;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** No retry of a membership call changes its target, whichever member it reaches. */
@Tag("slow")
class RetriedChangesTest {
  @Test
  void aCallWhoseRetryCouldHaveAnotherTargetIsRefusedAtEveryDoor() {
    try (var cluster = TestCluster.start(3)) {
      TestMember leader = cluster.leader();
      TestMember follower = cluster.followers().get(0);
      var anyone = new TransferLeadership(OptionalLong.empty());

      assertInvalid(ask(cluster.client(), request(new Leave(true))), "LeaveById");
      // One URL may be that of a load balancer.
      assertInvalid(ask(follower.client(), MembershipRequest.of(new Leave(true))), "LeaveById");
      assertInvalid(ask(follower.client(), request(new LeaveById(0, true))), "id 0");
      assertInvalid(
          ask(follower.client(), request(new TransferLeadership(OptionalLong.of(0)))), "id 0");
      assertInvalid(ask(follower.client(), request(anyone)), "is to lead");
      assertInvalid(ask(follower.embedded(), request(anyone)), "is to lead");

      assertThat(cluster.awaitMatchingMembers()).hasSize(3);
      assertThat(cluster.leader()).isSameAs(leader);
      assertThat(ask(cluster.client(), MembershipRequest.of(anyone))).isInstanceOf(Ok.class);
    }
  }

  @Test
  void aLeaveOverJsonThatCanBeRetriedMustNameItsMember() {
    try (var cluster = TestCluster.start(2)) {
      Json.Reply reply =
          new Json(cluster.followers().get(0).endpoint())
              .post("/witan/v1/members/leave", "{'request_id':'r','delete_data':true}");

      assertThat(reply.get("reason")).isEqualTo("invalid_request");
      assertThat(reply.get("message")).contains("member_id");
      assertThat(cluster.awaitMatchingMembers()).hasSize(2);
    }
  }

  @Test
  void aLeaveWhoseMemberFreezesIsRetriedElsewhereAndRemovesOnlyThatMember() {
    try (var cluster = TestCluster.start(3)) {
      TestMember leaver = cluster.followers().get(0);
      TestMember bystander = cluster.followers().get(1);
      Witan witan = cluster.client(ClientSettings.of(leaver.endpoint(), bystander.endpoint()));
      done(witan.ready());
      MembershipRequest leave = request(new LeaveById(leaver.id(), true));

      leaver.pause();
      assertThat(ask(witan, leave.withTimeout(Duration.ofMillis(200))))
          .isEqualTo(new MembershipOutcome.LeaderGone("r", leaver.id()));
      for (int retry = 0; retry < 2; retry++) {
        assertThat(ask(witan, leave))
            .isInstanceOfSatisfying(
                Ok.class,
                ok -> {
                  assertThat(ok.memberId()).isEqualTo(leaver.id());
                  assertThat(ok.members()).map(MemberInfo::id).hasSize(2).contains(bystander.id());
                });
      }

      leaver.crash();
      bystander.stop();
      assertThat(bystander.settings().dataDir().resolve("journal")).isNotEmptyDirectory();
    }
  }

  @Test
  void theNamedMemberDeletesItsDataWhicheverEndpointTheClientUses() {
    try (var cluster = TestCluster.start(2)) {
      TestMember leaver = cluster.followers().get(0);
      Witan witan =
          cluster.client(ClientSettings.of(cluster.leader().endpoint(), leaver.endpoint()));
      done(witan.ready());
      done(leaver.client().ready());

      assertThat(ask(witan, request(new LeaveById(leaver.id(), true)))).isInstanceOf(Ok.class);

      leaver.stop();
      assertThat(leaver.settings().dataDir().resolve("journal")).isEmptyDirectory();
    }
  }

  @Test
  void anEmbeddedMembersOwnLeaveCanBeRepeatedAndItsIdInvitesNoSecondRemoval() {
    try (var cluster = TestCluster.start(3)) {
      TestMember leader = cluster.leader();
      TestMember leaver = cluster.followers().get(0);
      long bystander = cluster.followers().get(1).id();

      MembershipOutcome left = ask(leaver.embedded(), request(new Leave(true)));
      assertThat(left).isInstanceOf(Ok.class);
      assertThat(left.memberId()).isEqualTo(leaver.id());
      assertThat(ask(leaver.embedded(), request(new Leave(true)))).isEqualTo(left);
      leaver.stop();
      assertThat(leaver.settings().dataDir().resolve("journal")).isEmptyDirectory();

      assertInvalid(
          ask(leader.client(), request(new Remove(bystander))), "do not send it under a new id");
    }
  }

  private static MembershipRequest request(MembershipChange change) {
    return MembershipRequest.of(change).withRequestId("r").withTimeout(Duration.ofSeconds(20));
  }

  private static MembershipOutcome ask(Witan witan, MembershipRequest request) {
    return done(witan.<MembershipOutcome>ask(to -> new Members.Change(request, to)));
  }

  private static void assertInvalid(MembershipOutcome outcome, String advice) {
    assertThat(outcome)
        .isInstanceOfSatisfying(
            ClusterChangeNotPermitted.class,
            refused -> {
              assertThat(refused.reason()).isEqualTo(RefusalReason.INVALID_REQUEST);
              assertThat(refused.message()).contains(advice);
            });
  }
}
