package dev.witan.edge;

import dev.witan.member.LocalMember;
import dev.witan.member.MemberStatus;
import dev.witan.store.StoreView;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import java.util.List;

/** etcd's Maintenance service. */
final class MaintenanceService {
  /** The etcd release whose protocol is served. Clients turn features on by it. */
  private static final String ETCD_VERSION = "3.6.0";

  private final LocalMember member;

  MaintenanceService(LocalMember member) {
    this.member = member;
  }

  List<Method<?>> methods() {
    return List.of(
        Method.unary(
                "etcdserverpb.Maintenance/Status",
                StatusRequest.getDefaultInstance(),
                (request, call) -> Stages.ok(status()))
            .at("/v3/maintenance/status")
            .alsoOnLearners());
  }

  private StatusResponse status() {
    MemberStatus status = member.status();
    StoreView view = member.localView();
    var response =
        StatusResponse.newBuilder()
            .setHeader(ResponseHeaders.of(status, view.revision()))
            .setVersion(ETCD_VERSION)
            .setStorageVersion(ETCD_VERSION)
            .setDbSize(view.bytes())
            .setDbSizeInUse(view.bytes())
            .setLeader(status.leader())
            .setRaftTerm(status.term())
            .setRaftIndex(status.commitIndex())
            .setRaftAppliedIndex(status.appliedIndex())
            .setIsLearner(
                status.configuration().getMembersList().stream()
                    .anyMatch(peer -> peer.getId() == status.id() && !peer.getVoter()));
    if (status.leader() == 0) {
      response.addErrors(EdgeErrors.NO_LEADER.message());
    }
    return response.build();
  }
}
