package dev.witan.edge.service;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.api.Settings;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.AnswerReader;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.edge.service.LockQueue.Place;
import dev.witan.member.local.LocalMember;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.Answer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.CampaignResponse;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.LeaderKey;
import dev.witan.wire.etcd.LeaderRequest;
import dev.witan.wire.etcd.LeaderResponse;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseGrantResponse;
import dev.witan.wire.etcd.LockRequest;
import dev.witan.wire.etcd.LockResponse;
import dev.witan.wire.etcd.ProclaimRequest;
import dev.witan.wire.etcd.ProclaimResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResignRequest;
import dev.witan.wire.etcd.ResignResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.UnlockRequest;
import dev.witan.wire.etcd.UnlockResponse;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.function.BiFunction;
import org.apache.pekko.stream.javadsl.Source;

/** etcd's Lock and Election services. */
public record LockAndElectionService(
    LocalMember member, KvService kv, AnswerReader reader, LeaseService leases, Settings settings) {
  private static final RpcError NO_LEADER = new RpcError(Code.UNKNOWN, "election: no leader");
  private static final RpcError NOT_LEADER = new RpcError(Code.UNKNOWN, "election: not leader");
  private static final RpcError LEADER_MISSING =
      new RpcError(Code.UNKNOWN, "\"leader\" field must be provided");

  /** For a contender that brings none. Nobody renews it. */
  private static final LeaseGrantRequest OWN_LEASE =
      LeaseGrantRequest.newBuilder().setTTL(60).build();

  public List<Method<?>> methods() {
    return List.of(
        Method.waiting(LockRequest.getDefaultInstance(), this::lock)
            .guardedBy(
                (rights, request) ->
                    LockQueue.mayEnter(rights, request.getName(), request.getLease()))
            .at("/v3/lock/lock"),
        unary(UnlockRequest.getDefaultInstance(), this::unlock)
            .guardedBy((rights, request) -> rights.mayWrite(request.getKey(), ByteString.EMPTY))
            .at("/v3/lock/unlock"),
        Method.waiting(CampaignRequest.getDefaultInstance(), this::campaign)
            .guardedBy(
                (rights, request) ->
                    LockQueue.mayEnter(rights, request.getName(), request.getLease()))
            .at("/v3/election/campaign"),
        unary(ProclaimRequest.getDefaultInstance(), this::proclaim)
            .guardedBy((rights, request) -> mayActAs(rights, request.getLeader()))
            .at("/v3/election/proclaim"),
        unary(LeaderRequest.getDefaultInstance(), this::leader)
            .guardedBy((rights, request) -> LockQueue.maySee(rights, request.getName()))
            .at("/v3/election/leader"),
        Method.serverStream(LeaderRequest.getDefaultInstance(), this::observe)
            .guardedBy((rights, request) -> LockQueue.maySee(rights, request.getName()))
            .at("/v3/election/observe"),
        unary(ResignRequest.getDefaultInstance(), this::resign)
            .guardedBy((rights, request) -> mayActAs(rights, request.getLeader()))
            .at("/v3/election/resign"));
  }

  private static <Q extends Message> Method<Q> unary(
      Q prototype, BiFunction<Q, CallContext, CompletionStage<Result<Message>>> handler) {
    return Method.unary(
        prototype,
        (request, call) ->
            handler
                .apply(request, call)
                .thenApply(
                    result -> result.fold(Result::ok, error -> Result.failed(asEtcdSends(error)))));
  }

  /**
   * etcd passes on only the text of an error. Those that tell a client what to do next keep their
   * code.
   */
  private static RpcError asEtcdSends(RpcError error) {
    return error.code() == Code.UNAVAILABLE || error.code() == Code.UNAUTHENTICATED
        ? error
        : error.withCode(Code.UNKNOWN);
  }

  private Source<LockResponse, ?> lock(LockRequest request, CallContext call) {
    return win(request.getName(), request.getLease(), Optional.empty(), call)
        .map(
            place ->
                LockResponse.newBuilder()
                    .setHeader(header(place.revision()))
                    .setKey(place.key())
                    .build());
  }

  private Source<CampaignResponse, ?> campaign(CampaignRequest request, CallContext call) {
    return win(request.getName(), request.getLease(), Optional.of(request.getValue()), call)
        .map(
            place ->
                CampaignResponse.newBuilder()
                    .setHeader(header(place.revision()))
                    .setLeader(
                        LeaderKey.newBuilder()
                            .setName(request.getName())
                            .setKey(place.key())
                            .setRev(place.createRevision())
                            .setLease(place.lease()))
                    .build());
  }

  private Source<Place, ?> win(
      ByteString name, long lease, Optional<ByteString> value, CallContext call) {
    if (name.size() + value.orElse(ByteString.EMPTY).size() > settings.maxRequestBytes())
      return Source.failed(new RpcException(asEtcdSends(EdgeErrors.WRITE_TOO_LARGE)));
    Source<Long, ?> held =
        lease != 0
            ? Source.single(lease)
            : Source.completionStage(leases.grant(OWN_LEASE, call))
                .map(granted -> ((LeaseGrantResponse) granted.orThrow()).getID());
    return held.flatMapConcat(id -> lockQueue(name, call).win(id, value).map(place -> place))
        .mapError(RpcException.class, failure -> new RpcException(asEtcdSends(failure.error())));
  }

  private CompletionStage<Result<Message>> unlock(UnlockRequest request, CallContext call) {
    var delete = DeleteRangeRequest.newBuilder().setKey(request.getKey()).build();
    return Stages.map(
        whole(kv.deleteRange(delete, call), DeleteRangeResponse.class, call),
        deleted -> UnlockResponse.newBuilder().setHeader(deleted.getHeader()).build());
  }

  private CompletionStage<Result<Message>> proclaim(ProclaimRequest request, CallContext call) {
    if (!request.hasLeader()) return Stages.failed(LEADER_MISSING);
    LeaderKey leader = request.getLeader();
    // Creation at revision 0 would match a key that does not exist.
    if (leader.getRev() == 0) return Stages.failed(NOT_LEADER);
    var put =
        PutRequest.newBuilder()
            .setKey(leader.getKey())
            .setValue(request.getValue())
            .setIgnoreLease(true);
    return Stages.then(
        ifLeader(leader, RequestOp.newBuilder().setRequestPut(put), call),
        txn ->
            txn.getSucceeded()
                ? Stages.ok(ProclaimResponse.newBuilder().setHeader(txn.getHeader()).build())
                : Stages.failed(NOT_LEADER));
  }

  private CompletionStage<Result<Message>> resign(ResignRequest request, CallContext call) {
    if (!request.hasLeader()) return Stages.failed(LEADER_MISSING);
    var delete = DeleteRangeRequest.newBuilder().setKey(request.getLeader().getKey());
    return Stages.map(
        ifLeader(request.getLeader(), RequestOp.newBuilder().setRequestDeleteRange(delete), call),
        txn -> ResignResponse.newBuilder().setHeader(txn.getHeader()).build());
  }

  private CompletionStage<Result<TxnResponse>> ifLeader(
      LeaderKey leader, RequestOp.Builder action, CallContext call) {
    var txn = LockQueue.ifCreatedAt(leader.getKey(), leader.getRev()).addSuccess(action).build();
    return whole(kv.txn(txn, call), TxnResponse.class, call);
  }

  private CompletionStage<Result<Message>> leader(LeaderRequest request, CallContext call) {
    RangeRequest winner = lockQueue(request.getName(), call).winnerAt(0);
    return Stages.then(
        whole(kv.range(winner, call), RangeResponse.class, call),
        found -> found.getKvsCount() == 0 ? Stages.failed(NO_LEADER) : Stages.ok(leaderIn(found)));
  }

  private <R> CompletionStage<Result<R>> whole(
      CompletionStage<Result<Answer>> answer, Class<R> type, CallContext call) {
    return Stages.map(reader.whole(answer, call), type::cast);
  }

  private Source<LeaderResponse, ?> observe(LeaderRequest request, CallContext call) {
    return lockQueue(request.getName(), call).observe().map(this::leaderIn);
  }

  private LeaderResponse leaderIn(RangeResponse found) {
    return LeaderResponse.newBuilder()
        .setHeader(header(found.getHeader().getRevision()))
        .setKv(found.getKvs(0))
        .build();
  }

  private LockQueue lockQueue(ByteString name, CallContext call) {
    return new LockQueue(
        call.permit(), name, call.stepTimeout(), answer -> reader.whole(answer, call));
  }

  private ResponseHeader header(long revision) {
    return ResponseHeaders.of(member.status(), revision);
  }

  private static boolean mayActAs(Rights rights, LeaderKey leader) {
    return rights.mayRead(leader.getKey(), ByteString.EMPTY)
        && rights.mayWrite(leader.getKey(), ByteString.EMPTY);
  }
}
