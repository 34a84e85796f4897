package dev.witan.edge.service;

import com.google.protobuf.Message;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.ResponseHeaders;
import dev.witan.edge.rpc.HttpCall;
import dev.witan.edge.status.PollEvidence;
import dev.witan.health.Diagnosis;
import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.upkeep.Quota;
import dev.witan.store.Alarms;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Release;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.Stages;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.DefragmentRequest;
import dev.witan.wire.etcd.DefragmentResponse;
import dev.witan.wire.etcd.DowngradeRequest;
import dev.witan.wire.etcd.HashKVRequest;
import dev.witan.wire.etcd.HashRequest;
import dev.witan.wire.etcd.HashResponse;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.etcd.WitanStatus;
import dev.witan.wire.store.Command;
import io.grpc.Status.Code;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.stream.javadsl.Source;

/** etcd's Maintenance service, but for MoveLeader. */
public record MaintenanceService(LocalMember member, FairExecutor bulk, BackupStreams backups) {
  private static final RpcError NO_DOWNGRADE =
      new RpcError(
          Code.UNIMPLEMENTED,
          "witan: downgrade is not supported: Witan's data is in no etcd version's format. To go back a release, restore a backup that it made");

  public List<Method<?>> methods() {
    return List.of(
        Method.unary(StatusRequest.getDefaultInstance(), this::status)
            .allowing(AccessRule.ANY_USER)
            .at("/v3/maintenance/status")
            .alsoOnLearners(),
        Method.unary(AlarmRequest.getDefaultInstance(), this::alarm)
            .guardedBy(
                (rights, request) ->
                    rights.isRoot() || request.getAction() == AlarmRequest.AlarmAction.GET)
            .at("/v3/maintenance/alarm"),
        Method.unary(
                HashRequest.getDefaultInstance(),
                (request, call) -> scan(call, view -> Result.ok(hash(view))))
            .allowing(AccessRule.ROOT)
            .at("/v3/maintenance/hash"),
        Method.unary(HashKVRequest.getDefaultInstance(), this::hashKv)
            .allowing(AccessRule.ROOT)
            .at("/v3/maintenance/hashkv"),
        Method.serverStream(SnapshotRequest.getDefaultInstance(), this::snapshot)
            .allowing(AccessRule.ROOT)
            .at("/v3/maintenance/snapshot")
            .alsoOnLearners(),
        // Space returns by itself after a compaction.
        Method.unary(
                DefragmentRequest.getDefaultInstance(),
                (request, call) -> Stages.ok(DefragmentResponse.getDefaultInstance()))
            .allowing(AccessRule.ROOT)
            .at("/v3/maintenance/defragment"),
        Method.unary(
                DowngradeRequest.getDefaultInstance(),
                (request, call) -> Stages.failed(NO_DOWNGRADE))
            .allowing(AccessRule.ROOT)
            .at("/v3/maintenance/downgrade"));
  }

  private Source<SnapshotResponse, ?> snapshot(SnapshotRequest request, CallContext call) {
    var allowed = Stages.map(call.permit().serializableView(call.stepTimeout()), view -> true);
    return Source.completionStage(allowed)
        .map(Result::orThrow)
        .flatMapConcat(unused -> backups.stream(member::localView).map(blob -> blob));
  }

  private CompletionStage<Result<Message>> alarm(AlarmRequest request, CallContext call) {
    CompletionStage<Result<Message>> answer =
        request.getAction() == AlarmRequest.AlarmAction.GET
            ? Stages.map(
                call.permit().linearizableView(call.timeLeft()),
                view -> Alarms.list(view, request.getAlarm()))
            : call.permit().write(Command.newBuilder().setAlarm(request), call.timeLeft());
    return Stages.map(answer, this::withHeader);
  }

  private Message withHeader(Message response) {
    return ResponseHeaders.complete(response, member.status());
  }

  private Message hash(StoreView view) {
    return HashResponse.newBuilder()
        .setHeader(ResponseHeaders.of(member.status(), view.revision()))
        .setHash(view.hash())
        .build();
  }

  private CompletionStage<Result<Message>> hashKv(HashKVRequest request, CallContext call) {
    return scan(call, view -> view.hashKv(request.getRevision()).map(this::withHeader));
  }

  private CompletionStage<Result<Message>> scan(
      CallContext call, Function<StoreView, Result<Message>> work) {
    return Stages.then(
        call.permit().serializableView(call.timeLeft()),
        view -> bulk.run(call, () -> work.apply(view)));
  }

  private CompletionStage<Result<Message>> status(StatusRequest request, CallContext call) {
    if (!request.getWitanAskPeers()) return Stages.ok(describe(call, WitanStatus.newBuilder()));
    return member
        .pollMembers()
        .thenApply(
            poll -> {
              var peers = new Diagnosis(PollEvidence.of(poll, List.of(), 0));
              var more =
                  WitanStatus.newBuilder()
                      .setPeersLeader(peers.leader())
                      .setPeersTerm(peers.term());
              return Result.ok(describe(call, more));
            });
  }

  private StatusResponse describe(CallContext call, WitanStatus.Builder more) {
    MemberStatus status = member.status();
    StoreView view = member.localView();
    var response =
        StatusResponse.newBuilder()
            .setHeader(ResponseHeaders.of(status, view.revision()))
            .setVersion(Release.ETCD_VERSION)
            .setStorageVersion(Release.ETCD_VERSION)
            .setDbSize(Math.max(member.fileBytes(), view.bytes()))
            .setDbSizeInUse(view.bytes())
            .setDbSizeQuota(member.quota().bytes())
            .setLeader(status.leader())
            .setRaftTerm(status.term())
            .setRaftIndex(status.commitIndex())
            .setRaftAppliedIndex(status.appliedIndex())
            .setIsLearner(
                status.configuration().getMembersList().stream()
                    .anyMatch(peer -> peer.getId() == status.id() && !peer.getVoter()));
    if (call instanceof HttpCall remote && remote.isGrpc()) {
      Quota.Use nearest = member.quota().nearest(view);
      more.setLastLogTerm(status.lastEntry().getTerm())
          .setLastLogIndex(status.lastEntry().getIndex())
          .setStalledMillis(member.stalledMillis())
          .setCountedBytes(nearest.counted())
          .setLimitBytes(nearest.limit())
          .setHeapBound(nearest.heapBound())
          .addAllUnheard(status.contact().unheard());
      response.setWitanVersion(Release.VERSION).setWitanStatus(more);
    }
    if (status.leader() == 0) response.addErrors(EdgeErrors.NO_LEADER.message());
    for (AlarmMember alarm : view.alarms()) {
      response.addErrors(
          "memberID:%s alarm:%s "
              .formatted(Long.toUnsignedString(alarm.getMemberID()), alarm.getAlarm()));
    }
    return response.build();
  }
}
