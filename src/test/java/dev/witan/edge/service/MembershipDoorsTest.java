package dev.witan.edge.service;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Ascii;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.AddLearner;
import dev.witan.api.MembershipChange.AddVoter;
import dev.witan.api.MembershipChange.Leave;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipOutcome.ClusterChangeNotPermitted;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.InMemoryMember;
import dev.witan.support.Errors;
import dev.witan.support.Json;
import dev.witan.wire.etcd.MemberRemoveRequest;
import dev.witan.wire.etcd.MemberRemoveResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

class MembershipDoorsTest extends EdgeFixture {
  private static final String MEMBERS = "/witan/v1/members/";

  @Test
  void anEmptyObjectIsAWholeLeaveRequest() {
    Json.Reply reply = json().post(MEMBERS + "leave", "{}");

    assertThat(member.lastRequest).isEqualTo(MembershipRequest.of(new Leave(false)));
    assertThat(member.lastWasPatient).isFalse();
    assertThat(reply.get("outcome")).isEqualTo("ok");
    assertThat(reply.get("members.0.role")).isEqualTo("voter");
    assertThat(reply.get("members.1.role")).isEqualTo("learner");
  }

  @Test
  void anEmptyObjectIsAWholeTransferRequest() {
    json().post(MEMBERS + "transfer-leadership", "{}");

    assertThat(member.lastRequest)
        .isEqualTo(
            MembershipRequest.of(new MembershipChange.TransferLeadership(OptionalLong.empty())));
  }

  @ParameterizedTest
  @CsvSource({"leave", "transfer-leadership"})
  void aCallThatNamesNoMemberTakesNoRequestId(String route) {
    Json.Reply reply = json().post(MEMBERS + route, "{'request_id':'r1'}");

    assertThat(reply.get("reason")).isEqualTo("invalid_request");
    assertThat(reply.get("request_id")).isEqualTo("r1");
    assertThat(member.lastRequest).isNull();
  }

  static List<Arguments> calls() {
    List<String> urls = List.of("http://bo:2380");
    return List.of(
        Arguments.of("add", "'peer_urls':['http://bo:2380']", new AddVoter(urls)),
        Arguments.of("add", "'peerUrls':['http://bo:2380'],'learner':true", new AddLearner(urls)),
        Arguments.of(
            "promote", "'member_id':'18446744073709551615'", new MembershipChange.Promote(-1)),
        Arguments.of("remove", "'member_id':7", new MembershipChange.Remove(7)),
        Arguments.of(
            "leave", "'delete_data':true,'member_id':" + InMemoryMember.LEARNER, new Leave(true)),
        Arguments.of("leave", "'delete_data':true,'member_id':7", new MembershipChange.Remove(7)),
        Arguments.of(
            "update",
            "'member_id':7,'peer_urls':['http://bo:2380']",
            new MembershipChange.UpdatePeerUrls(7, urls)),
        Arguments.of(
            "transfer-leadership",
            "'member_id':7",
            new MembershipChange.TransferLeadership(OptionalLong.of(7))),
        Arguments.of("list", "", new MembershipChange.ListMembers()));
  }

  @ParameterizedTest
  @MethodSource("calls")
  void eachRouteTakesTheThreeOptionsEvenOnALearner(
      String route, String fields, MembershipChange change) {
    member.id = InMemoryMember.LEARNER;

    json()
        .post(
            MEMBERS + route,
            "{'request_id':'r1','timeout':'90s','forward':false"
                + (fields.isEmpty() ? "" : "," + fields)
                + "}");

    assertThat(member.lastRequest)
        .isEqualTo(new MembershipRequest(change, Optional.of("r1"), Duration.ofSeconds(90), false));
  }

  @ParameterizedTest
  @EnumSource
  void aRefusalIsANormalReply(RefusalReason reason) {
    member.outcome = new ClusterChangeNotPermitted("r", 7, reason, "Why.");

    assertThat(json().post(MEMBERS + "leave", ""))
        .isEqualTo(
            new Json.Reply(
                200,
                "{'outcome':'cluster_change_not_permitted','reason':'%s','retryable':%s,'message':'Why.','request_id':'r','member_id':'7'}"
                    .formatted(Ascii.toLowerCase(reason.name()), reason.retryable())
                    .replace('\'', '"')));
  }

  @Test
  void theUndecidedOutcomesAreNormalRepliesToo() {
    member.outcome =
        new MembershipOutcome.NotLeader("r", 7, Optional.of(member.status().members().get(0)));
    Json.Reply notLeader = json().post(MEMBERS + "leave", "{}");
    member.outcome = new MembershipOutcome.LeaderGone("r", 7);
    Json.Reply gone = json().post(MEMBERS + "leave", "{}");

    assertThat(notLeader.get("outcome")).isEqualTo("not_leader");
    assertThat(notLeader.get("leader.client_urls.0")).isEqualTo("http://ada:2379");
    assertThat(gone.get("outcome")).isEqualTo("leader_gone");
    assertThat(gone.get("request_id")).isEqualTo("r");
  }

  @Test
  void aMisspeltFieldIsRefusedAndNothingIsAsked() {
    Json.Reply reply = json().post(MEMBERS + "leave", "{'member':7}");

    assertThat(reply.status()).isEqualTo(400);
    assertThat(reply.get("message")).contains("field: member ");
    assertThat(member.lastRequest).isNull();
  }

  @Test
  void theOutcomeComesBeforeTheCallersOwnDeadline() {
    json().post(MEMBERS + "leave", "{'timeout':'600s'}", "Grpc-Timeout", "100S");

    assertThat(member.lastRequest.timeout())
        .isBetween(Duration.ofSeconds(30), Duration.ofSeconds(90));
  }

  @ParameterizedTest
  @CsvSource({
    "LAST_VOTER, UNKNOWN, re-configuration failed due to not enough started members",
    "WOULD_LOSE_QUORUM, UNAVAILABLE, unhealthy cluster",
    "UNKNOWN_MEMBER, NOT_FOUND, member not found",
    "PEER_URL_IN_USE, FAILED_PRECONDITION, Peer URLs already exists",
    "CHANGE_IN_PROGRESS, UNAVAILABLE, request timed out"
  })
  void etcdsClientsWaitOutPassingRefusalsAndGetEtcdsErrors(
      RefusalReason reason, Code code, String message) {
    member.outcome = new ClusterChangeNotPermitted("r", 7, reason, "Why.");
    var request = MemberRemoveRequest.newBuilder().setID(7).build();

    assertThat(
            errorOf(
                () ->
                    call(
                        "Cluster/MemberRemove",
                        request,
                        MemberRemoveResponse.getDefaultInstance())))
        .isEqualTo(Errors.etcd(code, message));
    assertThat(member.lastWasPatient).isTrue();
  }

  @Test
  void aLearnerServesOnlyStatusAndSerializableRanges() {
    member.id = InMemoryMember.LEARNER;

    assertThat(json().post("/v3/maintenance/status", "").get("isLearner")).isEqualTo("true");
    assertThat(json().post("/v3/kv/range", "{'key':'YQ==','serializable':true}").status())
        .isEqualTo(200);
    for (String route : List.of("range", "put", "deleterange", "txn", "compaction")) {
      assertThat(json().post("/v3/kv/" + route, "{'key':'YQ=='}").get("message"))
          .isEqualTo("etcdserver: rpc not supported for learner");
    }
  }
}
