package dev.witan.edge.service;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.UnknownFieldSet;
import dev.witan.api.MembershipOutcome;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.InMemoryMember;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.store.kv.KvRequests;
import dev.witan.support.Errors;
import dev.witan.wire.Release;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.CompactionResponse;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.Member;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WitanStatus;
import dev.witan.wire.store.Command;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class EdgeServicesTest extends EdgeFixture {
  private static final RpcError TIMED_OUT =
      Errors.etcd(Code.UNAVAILABLE, "request timed out, possibly due to connection lost");
  private static final RangeRequest GET = RangeRequest.newBuilder().setKey(bytes("a")).build();
  private static final RangeRequest LIST = GET.toBuilder().setRangeEnd(bytes("z")).build();

  @Test
  void everyKvCallAnswersUnderTheMembersHeader() throws Exception {
    assertThat(put(putOf("a", "1")).getHeader()).isEqualTo(header(2));

    assertThat(range(GET).getHeader()).isEqualTo(header(2));
    assertThat(range(GET).getKvs(0).getValue()).isEqualTo(bytes("1"));

    TxnResponse txn = txn(txnOf(RequestOp.newBuilder().setRequestPut(putOf("b", "2"))));
    assertThat(txn.getHeader()).isEqualTo(header(3));
    assertThat(txn.getResponses(0).getResponsePut().getHeader())
        .isEqualTo(ResponseHeader.newBuilder().setRevision(3).build());

    var delete = DeleteRangeRequest.newBuilder().setKey(bytes("a")).build();
    assertThat(call("KV/DeleteRange", delete, DeleteRangeResponse.getDefaultInstance()))
        .isEqualTo(DeleteRangeResponse.newBuilder().setHeader(header(4)).setDeleted(1).build());

    var compact = CompactionRequest.newBuilder().setRevision(4).build();
    assertThat(call("KV/Compact", compact, CompactionResponse.getDefaultInstance()).getHeader())
        .isEqualTo(header(4));
    assertThat(errorOf(() -> range(GET.toBuilder().setRevision(2).build())))
        .isEqualTo(Errors.etcd(Code.OUT_OF_RANGE, "mvcc: required revision has been compacted"));
  }

  @Test
  void invalidRequestsNeverReachTheLog() {
    var noKey = Errors.etcd(Code.INVALID_ARGUMENT, "key is not provided");
    assertThat(errorOf(() -> put(putOf("", "1")))).isEqualTo(noKey);
    assertThat(errorOf(() -> range(RangeRequest.getDefaultInstance()))).isEqualTo(noKey);
    assertThat(
            errorOf(
                () ->
                    call(
                        "KV/DeleteRange",
                        DeleteRangeRequest.getDefaultInstance(),
                        DeleteRangeResponse.getDefaultInstance())))
        .isEqualTo(noKey);
    assertThat(errorOf(() -> txn(txnOf(RequestOp.newBuilder().setRequestPut(putOf("", "1"))))))
        .isEqualTo(noKey);
    assertThat(member.lastCommand).isNull();
  }

  @Test
  void onlySerializableReadsWorkWithoutAQuorum() throws Exception {
    put(putOf("a", "1"));
    member.lastCommand = null;
    member.failure = TIMED_OUT;
    RangeRequest local = GET.toBuilder().setSerializable(true).build();

    assertThat(range(local).getCount()).isEqualTo(1);
    assertThat(txn(txnOf(RequestOp.newBuilder().setRequestRange(local))).getHeader())
        .isEqualTo(header(2));
    assertThat(members(false).getMembersCount()).isEqualTo(2);

    assertThat(errorOf(() -> range(GET))).isEqualTo(TIMED_OUT);
    assertThat(errorOf(() -> txn(txnOf(RequestOp.newBuilder().setRequestRange(GET)))))
        .isEqualTo(TIMED_OUT);
    member.outcome = new MembershipOutcome.NotLeader("r", 0, Optional.empty());
    assertThat(errorOf(() -> members(true))).isEqualTo(EdgeErrors.NO_LEADER);
    assertThat(member.lastCommand).isNull();
  }

  @Test
  void theEarlierDeadlineLimitsTheCallAndNamesTheError() {
    member.failure = TIMED_OUT;

    callOptions = callOptions.withDeadlineAfter(30, SECONDS);
    assertThat(errorOf(() -> put(putOf("a", "1"))))
        .isEqualTo(new RpcError(Code.DEADLINE_EXCEEDED, "context deadline exceeded"));
    assertThat(member.lastTimeout).isBetween(Duration.ofSeconds(10), Duration.ofSeconds(30));

    callOptions = callOptions.withDeadlineAfter(3600, SECONDS);
    assertThat(errorOf(() -> put(putOf("a", "1")))).isEqualTo(TIMED_OUT);
    assertThat(member.lastTimeout).isBetween(Duration.ofSeconds(40), REQUEST_TIMEOUT);
  }

  @Test
  void workThatGrowsWithTheStoreRunsOnBulk() throws Exception {
    put(putOf("a", "1"));
    range(GET);
    assertThat(bulkTasks).hasValue(0);
    range(LIST);
    txn(txnOf(RequestOp.newBuilder().setRequestRange(GET)));
    assertThat(bulkTasks).hasValue(2);

    put(putOf("a", "x".repeat(90_000)));
    assertThat(range(GET).getKvs(0).getValue().size()).isEqualTo(90_000);
    assertThat(bulkTasks).as("a large value is read, which is no scan").hasValue(2);
  }

  @Test
  void overloadRefusesAListButNeverAWriteThatHappened() throws Exception {
    put(putOf("a", "x".repeat(90_000)));
    bulkIsFull = true;

    assertThat(errorOf(() -> range(LIST)))
        .isEqualTo(Errors.etcd(Code.RESOURCE_EXHAUSTED, "too many requests"));
    assertThat(
            put(putOf("a", "1").toBuilder().setPrevKv(true).build()).getPrevKv().getValue().size())
        .isEqualTo(90_000);
  }

  @Test
  void eachSizeLimitIsExact() throws Exception {
    var tooLarge = Errors.etcd(Code.INVALID_ARGUMENT, "request is too large");
    assertThat(put(putOfSize(MAX_REQUEST_BYTES)).getHeader()).isEqualTo(header(2));
    assertThat(errorOf(() -> put(putOfSize(MAX_REQUEST_BYTES + 1)))).isEqualTo(tooLarge);
    assertThat(errorOf(() -> put(putOfSize(MAX_MESSAGE_BYTES)))).isEqualTo(tooLarge);
    assertThat(errorOf(() -> put(putOfSize(MAX_MESSAGE_BYTES + 1))))
        .isEqualTo(
            new RpcError(
                Code.RESOURCE_EXHAUSTED,
                "grpc: received message larger than max (624289 vs. 624288)"));
  }

  @Test
  void gzipInflatesWithinTheSameLimit() throws Exception {
    callOptions = callOptions.withCompression("gzip");
    put(putOf("a", "1"));
    assertThat(member.lastCommand.getPut()).isEqualTo(putOf("a", "1"));
    assertThat(errorOf(() -> put(putOfSize(MAX_MESSAGE_BYTES + 1))).code())
        .isEqualTo(Code.RESOURCE_EXHAUSTED);
  }

  @Test
  void theDeepestTxnAcceptedParsesAgainAsCommandAndAsResponse() throws Exception {
    put(putOf("a", "1"));
    TxnRequest deepest = nested(KvRequests.MAX_TXN_LEVELS);

    assertThat(txn(deepest).getHeader()).isEqualTo(header(3));
    assertThat(Command.parseFrom(member.lastCommand.toByteString()).getTxn()).isEqualTo(deepest);

    for (int levels : new int[] {KvRequests.MAX_TXN_LEVELS + 1, 100}) {
      assertThat(errorOf(() -> txn(nested(levels))))
          .isEqualTo(
              new RpcError(
                  Code.INVALID_ARGUMENT,
                  "witan: request is nested too deeply: keep transactions within 32 levels"));
    }
  }

  @Test
  void unknownFieldsNeverReachTheLog() throws Exception {
    var unknown =
        UnknownFieldSet.newBuilder()
            .addField(99, UnknownFieldSet.Field.newBuilder().addVarint(1).build())
            .build();
    var put = putOf("a", "1").toBuilder().setUnknownFields(unknown);

    txn(
        txnOf(RequestOp.newBuilder().setRequestPut(put)).toBuilder()
            .setUnknownFields(unknown)
            .build());

    assertThat(member.lastCommand.getTxn())
        .isEqualTo(txnOf(RequestOp.newBuilder().setRequestPut(putOf("a", "1"))));
  }

  @Test
  void statusDescribesTheMemberWithOrWithoutALeader() throws Exception {
    put(putOf("a", "1"));
    long size = member.localView().bytes();
    assertThat(status())
        .isEqualTo(
            StatusResponse.newBuilder()
                .setHeader(header(2))
                .setVersion("3.7.0")
                .setStorageVersion("3.7.0")
                .setWitanVersion(Release.VERSION)
                .setWitanStatus(
                    WitanStatus.newBuilder()
                        .setLastLogTerm(4)
                        .setLastLogIndex(13)
                        .setStalledMillis(2500)
                        .setCountedBytes(size)
                        .setLimitBytes(member.quota().bytes()))
                .setDbSizeQuota(member.quota().bytes())
                .setDbSize(size)
                .setDbSizeInUse(size)
                .setLeader(InMemoryMember.VOTER)
                .setRaftTerm(InMemoryMember.TERM)
                .setRaftIndex(12)
                .setRaftAppliedIndex(11)
                .build());

    member.id = InMemoryMember.LEARNER;
    member.leader = 0;
    assertThat(status().getIsLearner()).isTrue();
    assertThat(status().getErrorsList()).containsExactly("etcdserver: no leader");
  }

  @Test
  void memberListShowsTheConfigurationAtRevisionZero() throws Exception {
    assertThat(members(true))
        .isEqualTo(
            MemberListResponse.newBuilder()
                .setHeader(header(0))
                .addMembers(
                    Member.newBuilder()
                        .setID(InMemoryMember.VOTER)
                        .setName("ada")
                        .addPeerURLs("http://ada:2380")
                        .addClientURLs("http://ada:2379"))
                .addMembers(Member.newBuilder().setID(InMemoryMember.LEARNER).setIsLearner(true))
                .build());
  }

  @Test
  void anUnknownMethodIsUnimplemented() {
    assertThat(errorOf(() -> call("KV/Nothing", putOfSize(90_000), GET)))
        .isEqualTo(new RpcError(Code.UNIMPLEMENTED, "unknown method /etcdserverpb.KV/Nothing"));
  }

  private RangeResponse range(RangeRequest request) throws Exception {
    return call("KV/Range", request, RangeResponse.getDefaultInstance());
  }

  private TxnResponse txn(TxnRequest request) throws Exception {
    return call("KV/Txn", request, TxnResponse.getDefaultInstance());
  }

  private StatusResponse status() throws Exception {
    return call(
        "Maintenance/Status",
        StatusRequest.getDefaultInstance(),
        StatusResponse.getDefaultInstance());
  }

  private MemberListResponse members(boolean linearizable) throws Exception {
    var request = MemberListRequest.newBuilder().setLinearizable(linearizable).build();
    return call("Cluster/MemberList", request, MemberListResponse.getDefaultInstance());
  }

  private static TxnRequest txnOf(RequestOp.Builder op) {
    return TxnRequest.newBuilder().addSuccess(op).build();
  }

  private static TxnRequest nested(int levels) {
    return txnOf(
        levels == 1
            ? RequestOp.newBuilder().setRequestPut(putOf("a", "2").toBuilder().setPrevKv(true))
            : RequestOp.newBuilder().setRequestTxn(nested(levels - 1)));
  }

  private static PutRequest putOfSize(int size) {
    PutRequest request = putOf("a", "x".repeat(size - 7));
    assertThat(request.getSerializedSize()).isEqualTo(size);
    return request;
  }

  private static ResponseHeader header(long revision) {
    return ResponseHeader.newBuilder()
        .setClusterId(InMemoryMember.CLUSTER)
        .setMemberId(InMemoryMember.VOTER)
        .setRaftTerm(InMemoryMember.TERM)
        .setRevision(revision)
        .build();
  }
}
