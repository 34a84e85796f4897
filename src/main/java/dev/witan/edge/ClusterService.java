package dev.witan.edge;

import com.google.protobuf.Message;
import dev.witan.member.LocalMember;
import dev.witan.member.MemberStatus;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Member;
import dev.witan.wire.etcd.MemberListRequest;
import dev.witan.wire.etcd.MemberListResponse;
import dev.witan.wire.log.Peer;
import java.util.List;
import java.util.concurrent.CompletionStage;

/** etcd's Cluster service. */
final class ClusterService {
  private final LocalMember member;

  ClusterService(LocalMember member) {
    this.member = member;
  }

  List<Method<?>> methods() {
    return List.of(
        new Method<>(
            "etcdserverpb.Cluster/MemberList",
            MemberListRequest.getDefaultInstance(),
            MemberListRequest.parser(),
            this::memberList));
  }

  private CompletionStage<Result<Message>> memberList(MemberListRequest request, Call call) {
    return request.getLinearizable()
        ? member
            .linearizableView(call.timeLeft())
            .thenApply(read -> read.map(caughtUp -> members()))
        : Stages.ok(members());
  }

  private MemberListResponse members() {
    MemberStatus status = member.status();
    var response = MemberListResponse.newBuilder().setHeader(ResponseHeaders.of(status, 0));
    for (Peer peer : status.configuration().getMembersList()) {
      response.addMembers(
          Member.newBuilder()
              .setID(peer.getId())
              .setName(peer.getProfile().getName())
              .addAllPeerURLs(peer.getPeerUrlsList())
              .addAllClientURLs(peer.getProfile().getClientUrlsList())
              .setIsLearner(!peer.getVoter()));
    }
    return response.build();
  }
}
