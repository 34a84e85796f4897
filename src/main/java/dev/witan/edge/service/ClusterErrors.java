package dev.witan.edge.service;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.auth.AccessErrors;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;

/** Puts membership outcomes in etcd's codes and words. */
final class ClusterErrors {
  private static final RpcError TOO_FEW_STARTED =
      RpcError.etcd(Code.UNKNOWN, "re-configuration failed due to not enough started members");
  private static final RpcError UNHEALTHY = RpcError.etcd(Code.UNAVAILABLE, "unhealthy cluster");
  private static final RpcError BAD_TRANSFEREE = precondition("bad leader transferee");
  private static final RpcError TRANSFER_TIMED_OUT =
      RpcError.etcd(Code.UNKNOWN, "request timed out, leader transfer took too long");

  private ClusterErrors() {}

  /** For any outcome but ok. */
  static RpcError of(MembershipChange change, MembershipOutcome outcome) {
    boolean transfer = change instanceof MembershipChange.TransferLeadership;
    if (outcome instanceof MembershipOutcome.NotLeader) return EdgeErrors.NO_LEADER;
    if (!(outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refused)) {
      return transfer
          ? TRANSFER_TIMED_OUT
          : RpcError.etcd(
                  Code.UNAVAILABLE, "request timed out, possibly due to previous leader failure")
              .because(RpcError.Reason.TIMED_OUT);
    }
    return switch (refused.reason()) {
      case CHANGE_IN_PROGRESS, LEADER_NOT_READY -> MemberErrors.TIMED_OUT;
      case WOULD_LOSE_QUORUM ->
          change instanceof MembershipChange.Promote ? TOO_FEW_STARTED : UNHEALTHY;
      case SUCCESSOR_NOT_READY -> transfer ? TRANSFER_TIMED_OUT : UNHEALTHY;
      case LAST_VOTER -> TOO_FEW_STARTED;
      case LEARNER_NOT_CAUGHT_UP ->
          precondition("can only promote a learner member which is in sync with leader");
      case TOO_MANY_LEARNERS -> precondition("too many learner members in cluster");
      case NOT_A_LEARNER -> precondition("can only promote a learner member");
      case NOT_A_VOTER -> BAD_TRANSFEREE;
      case UNKNOWN_MEMBER ->
          transfer ? BAD_TRANSFEREE : RpcError.etcd(Code.NOT_FOUND, "member not found");
      case PERMISSION_DENIED -> AccessErrors.PERMISSION_DENIED;
      case PEER_URL_IN_USE -> precondition("Peer URLs already exists");
      case INVALID_REQUEST -> RpcError.etcd(Code.INVALID_ARGUMENT, "given member URLs are invalid");
    };
  }

  private static RpcError precondition(String message) {
    return RpcError.etcd(Code.FAILED_PRECONDITION, message);
  }
}
