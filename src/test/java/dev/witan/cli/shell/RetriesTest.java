package dev.witan.cli.shell;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.gson.JsonObject;
import com.google.protobuf.Message;
import dev.witan.cli.Cli;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.LeaveRequest;
import dev.witan.wire.v1.Outcome;
import dev.witan.wire.v1.Outcome.Kind;
import io.grpc.Status;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

/** What the commands repeat, and what they do not, when an answer is lost. */
class RetriesTest {
  private static final Status LOST = Status.UNAVAILABLE.withDescription("connection lost");
  private static final Status NO_LEADER =
      Status.UNAVAILABLE.withDescription("etcdserver: no leader");
  private static final Outcome OK =
      Outcome.newBuilder()
          .setOutcome(Kind.ok)
          .addMembers(ClusterMember.newBuilder().setId(0xa1).setName("ada"))
          .build();
  private static final Outcome GONE =
      Outcome.newBuilder().setOutcome(Kind.leader_gone).setRetryable(true).build();

  @Test
  void aWriteGoesElsewhereOnlyIfItCannotHaveHappened() throws IOException {
    try (var leaderless = answering(NO_LEADER);
        var dying = answering(LOST);
        var well = answering(PutResponse.getDefaultInstance())) {
      witan("put k v")
          .at(dying.endpoint(), well.endpoint())
          .fails(Exit.IN_DOUBT, "may have taken effect");
      assertThat(well.requests).isEmpty();

      witan("put k v").at(leaderless.endpoint(), well.endpoint()).ok();
      assertThat(well.requests).hasSize(1);
    }
  }

  @Test
  void aReadGoesElsewhereWhateverBecameOfIt() throws IOException {
    try (var dying = answering(LOST);
        var well = answering(RangeResponse.newBuilder().setCount(7).build())) {
      assertThat(witan("get k --count-only").at(dying.endpoint(), well.endpoint()).ok())
          .isEqualTo("7\n");
    }
  }

  @Test
  void aLeaveThatFailsOverNamesOneMemberUnderOneRequestId() throws IOException {
    try (var ada = member(0xa1, LOST);
        var bo = member(0xb2, OK)) {
      String said = witan("member leave ada --delete-data").at(bo.endpoint(), ada.endpoint()).ok();

      LeaveRequest first = LeaveRequest.parseFrom(Iterables.getLast(ada.requests).toByteString());
      LeaveRequest second = LeaveRequest.parseFrom(Iterables.getLast(bo.requests).toByteString());
      assertThat(List.of(first.getMemberId(), second.getMemberId())).containsOnly(0xa1L);
      assertThat(second.getRequestId()).isNotEmpty().isEqualTo(first.getRequestId());
      assertThat(said).contains("ada (a1) has left.", "check that its data is gone");
    }
  }

  @Test
  void aRefusalAfterALostAnswerDoesNotClaimThatNothingChanged() throws IOException {
    Outcome refused =
        Outcome.newBuilder()
            .setOutcome(Kind.cluster_change_not_permitted)
            .setRetryable(false)
            .build();
    try (var ada = member(0xa1, GONE, refused)) {
      JsonObject ending = witan("member remove ada --json").at(ada.endpoint()).json(Exit.IN_DOUBT);

      assertThat(ending.get("outcome").getAsString()).isEqualTo("leader_gone");
      assertThat(ending.get("message").getAsString())
          .contains("a1, and --request-id " + ending.get("request_id").getAsString());
    }
  }

  @Test
  void aTransferToNobodyInParticularIsNotRepeated() throws IOException {
    try (var ada = member(0xa1, GONE, OK)) {
      witan("member transfer-leadership").at(ada.endpoint()).fails(Exit.IN_DOUBT, "who leads");
    }
  }

  @Test
  void aRepeatedRunTakesOnlyAnIdSinceANameOrAnEndpointMayBeAnotherMembersByNow()
      throws IOException {
    try (var ada = member(0xa1, OK)) {
      for (String change :
          List.of(
              "remove ada",
              "promote ada",
              "leave ada",
              "leave",
              "transfer-leadership ada",
              "transfer-leadership")) {
        witan("member " + change + " --request-id r")
            .at(ada.endpoint())
            .fails(Exit.USAGE, "the id that the earlier run printed");
      }
      witan("member remove a1 --request-id r").at(ada.endpoint()).ok();
    }
  }

  @Test
  void anInterruptedChangeTellsHowToSettleIt() throws IOException {
    try (var ada = member(0xa1, GONE)) {
      Cli promote = witan("member promote ada --wait 1h").at(ada.endpoint()).awaitErr("Waiting");
      promote.interrupt();
      promote.fails(Exit.INTERRUPTED, "may still commit", "--request-id");
    }
  }

  private static Scripted answering(Object answer) throws IOException {
    return new Scripted((method, request) -> answer);
  }

  /** Lists ada, and answers changes in turn, staying with the last answer. */
  private static Scripted member(long id, Object... answers) throws IOException {
    var changes = new AtomicInteger();
    Message who =
        MemberListResponse.newBuilder()
            .setHeader(ResponseHeader.newBuilder().setClusterId(1).setMemberId(id))
            .build();
    return new Scripted(
        (method, request) ->
            switch (method) {
              case "List" -> OK;
              case "MemberList" -> who;
              default -> answers[Math.min(changes.getAndIncrement(), answers.length - 1)];
            });
  }
}
