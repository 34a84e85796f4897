package dev.witan.client.grpc;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import com.google.protobuf.util.Durations;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.wire.RpcError;
import dev.witan.wire.v1.AddRequest;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.LeaveRequest;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.MembershipClient;
import dev.witan.wire.v1.Outcome;
import dev.witan.wire.v1.TargetRequest;
import dev.witan.wire.v1.UpdateRequest;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;

/** Translates membership requests to the client port's messages, and the outcomes back. */
public final class MembershipWire {
  record Request<Q extends Message>(Rpc<Q, Outcome> rpc, Q message) {}

  private MembershipWire() {}

  /** A transfer to whoever is best placed would move the lead again. */
  public static boolean isRepeatable(MembershipChange change) {
    return !change.equals(new MembershipChange.TransferLeadership(OptionalLong.empty()));
  }

  /** The member that the change names, or 0. */
  public static long targetOf(MembershipChange change) {
    if (change instanceof MembershipChange.Promote promote) return promote.memberId();
    if (change instanceof MembershipChange.Remove remove) return remove.memberId();
    if (change instanceof MembershipChange.LeaveById leave) return leave.memberId();
    if (change instanceof MembershipChange.UpdatePeerUrls update) return update.memberId();
    return change instanceof MembershipChange.TransferLeadership transfer
        ? transfer.memberId().orElse(0)
        : 0;
  }

  /** The outcome of a call that no leader took. */
  public static MembershipOutcome untaken(MembershipRequest request, RpcError why) {
    String id = request.requestId().orElseThrow();
    long target = targetOf(request.change());
    return switch (why.reason()) {
      case LOGIN_NEEDED, STALE_TOKEN, WRONG_PASSWORD, PERMISSION_DENIED ->
          new MembershipOutcome.ClusterChangeNotPermitted(
              id, target, RefusalReason.PERMISSION_DENIED, why.message());
      default -> new MembershipOutcome.NotLeader(id, target, Optional.empty());
    };
  }

  static Request<?> call(MembershipRequest request) {
    MembershipChange change = request.change();
    var target = TargetRequest.newBuilder().setMemberId(targetOf(change)).build();
    if (change instanceof MembershipChange.AddVoter add)
      return addition(request, add.peerUrls(), false);
    if (change instanceof MembershipChange.AddLearner add)
      return addition(request, add.peerUrls(), true);
    if (change instanceof MembershipChange.Promote)
      return withOptions(request, Rpc.membership("Promote", MembershipClient::promote), target);
    if (change instanceof MembershipChange.Remove)
      return withOptions(request, Rpc.membership("Remove", MembershipClient::remove), target);
    if (change instanceof MembershipChange.TransferLeadership)
      return withOptions(
          request,
          Rpc.membership("TransferLeadership", MembershipClient::transferLeadership),
          target);
    if (change instanceof MembershipChange.LeaveById leave)
      return withOptions(
          request,
          Rpc.membership("Leave", MembershipClient::leave),
          LeaveRequest.newBuilder()
              .setMemberId(leave.memberId())
              .setDeleteData(leave.deleteData())
              .build());
    if (change instanceof MembershipChange.UpdatePeerUrls update)
      return withOptions(
          request,
          Rpc.membership("Update", MembershipClient::update),
          UpdateRequest.newBuilder()
              .setMemberId(update.memberId())
              .addAllPeerUrls(update.peerUrls())
              .build());
    if (change instanceof MembershipChange.ListMembers)
      return withOptions(request, Rpc.LIST, ListRequest.getDefaultInstance());
    throw new AssertionError("Unhandled change: " + change);
  }

  static MembershipOutcome outcome(MembershipRequest request, Outcome wire) {
    String id = request.requestId().orElseThrow();
    long member = wire.getMemberId();
    return switch (wire.getOutcome()) {
      case ok ->
          new MembershipOutcome.Ok(
              id, member, Lists.transform(wire.getMembersList(), MembershipWire::info));
      case not_leader ->
          new MembershipOutcome.NotLeader(
              id,
              member,
              wire.hasLeader() ? Optional.of(info(wire.getLeader())) : Optional.empty());
      case cluster_change_not_permitted ->
          new MembershipOutcome.ClusterChangeNotPermitted(
              id,
              member,
              Enums.getIfPresent(RefusalReason.class, Ascii.toUpperCase(wire.getReason().name()))
                  .or(RefusalReason.INVALID_REQUEST),
              wire.getMessage());
      default -> new MembershipOutcome.LeaderGone(id, member);
    };
  }

  private static Request<?> addition(
      MembershipRequest request, List<String> peerUrls, boolean learner) {
    return withOptions(
        request,
        Rpc.membership("Add", MembershipClient::add),
        AddRequest.newBuilder().addAllPeerUrls(peerUrls).setLearner(learner).build());
  }

  /** Every request begins with the fields of a {@link ListRequest}, under the same numbers. */
  @SuppressWarnings("unchecked") // A message's builder builds its own type.
  private static <Q extends Message> Request<Q> withOptions(
      MembershipRequest request, Rpc<Q, Outcome> rpc, Q message) {
    // Members refuse a request id on a call that cannot be repeated.
    var options =
        ListRequest.newBuilder()
            .setRequestId(isRepeatable(request.change()) ? request.requestId().orElse("") : "")
            .setTimeout(Durations.fromNanos(request.timeout().toNanos()))
            .setForward(request.forward());
    Message.Builder whole = message.toBuilder();
    options
        .getAllFields()
        .forEach(
            (field, value) ->
                whole.setField(
                    whole.getDescriptorForType().findFieldByNumber(field.getNumber()), value));
    return new Request<>(rpc, (Q) whole.build());
  }

  private static MemberInfo info(ClusterMember member) {
    return new MemberInfo(
        member.getId(),
        member.getName(),
        Lists.transform(member.getPeerUrlsList(), URI::create),
        Lists.transform(member.getClientUrlsList(), URI::create),
        Enums.getIfPresent(MemberInfo.Role.class, Ascii.toUpperCase(member.getRole().name()))
            .or(MemberInfo.Role.LEARNER));
  }
}
