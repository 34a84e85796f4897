package dev.witan.client;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Ascii;
import com.google.common.base.Enums;
import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import com.google.protobuf.util.Durations;
import dev.witan.api.Failed;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.v1.AddRequest;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.LeaveRequest;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.Outcome;
import dev.witan.wire.v1.TargetRequest;
import dev.witan.wire.v1.UpdateRequest;
import java.net.URI;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletionStage;

/**
 * Takes a membership call to an outcome, from member to member if need be, under one request id.
 */
final class MembershipCalls {
  static final Duration LONGEST = Duration.ofMinutes(10);

  /** For an outcome that is decided at the timeout to get here. */
  private static final Duration WAY_BACK = Duration.ofMillis(500);

  private final Tries tries;
  private final MembershipRequest request;
  private final String requestId;
  private final long deadline;
  private volatile long target;
  private volatile boolean inDoubt;

  private MembershipCalls(Tries tries, MembershipRequest request, String requestId) {
    this.tries = tries;
    this.request = request;
    this.requestId = requestId;
    deadline = System.nanoTime() + request.timeout().toNanos();
  }

  static CompletionStage<MembershipOutcome> run(Tries tries, MembershipRequest request) {
    String requestId = UUID.randomUUID().toString();
    try {
      requestId = request.requestId().orElse(requestId);
      if (request.timeout().isNegative() || request.timeout().compareTo(LONGEST) > 0)
        return completedFuture(
            invalid(requestId, "The timeout is out of range. Give at most ten minutes."));
      return new MembershipCalls(tries, request, requestId).attempt();
    } catch (RuntimeException e) {
      return completedFuture(invalid(requestId, Failures.malformed(e).message()));
    }
  }

  private static MembershipOutcome invalid(String requestId, String message) {
    return new MembershipOutcome.ClusterChangeNotPermitted(
        requestId, 0, RefusalReason.INVALID_REQUEST, message);
  }

  private CompletionStage<MembershipOutcome> attempt() {
    Duration left = Duration.ofNanos(Math.max(0, deadline - System.nanoTime()));
    if (request.change() instanceof MembershipChange.Leave
        && target == 0
        && tries.backend().failsOver()) {
      // Otherwise each member that the call failed over to would leave in its turn.
      return tries
          .repeatable(Rpc.STATUS, StatusRequest.getDefaultInstance(), left.plus(WAY_BACK))
          .handle(
              (status, failure) -> {
                if (failure != null) return completedFuture(failed(Failures.of(failure)));
                target = status.getHeader().getMemberId();
                return attempt();
              })
          .thenCompose(outcome -> outcome);
    }
    return send(left)
        .thenApply(this::outcome)
        .exceptionallyCompose(
            failure -> {
              CallException call = Failures.of(failure);
              inDoubt |=
                  Failures.isInDoubt(call)
                      && !(request.change() instanceof MembershipChange.ListMembers);
              // A transfer to whoever is best placed is not remembered, so it is not repeated.
              boolean repeatable =
                  !inDoubt
                      || !request
                          .change()
                          .equals(new MembershipChange.TransferLeadership(OptionalLong.empty()));
              boolean again =
                  tries.backend().failsOver()
                      && repeatable
                      && Failures.isPassing(call)
                      && deadline - System.nanoTime() > 2 * Tries.PAUSE.toNanos();
              return again
                  ? tries.later(Tries.PAUSE, this::attempt)
                  : completedFuture(failed(call));
            });
  }

  private CompletionStage<Outcome> send(Duration left) {
    MembershipChange change = requireNonNull(request.change(), "change");
    if (change instanceof MembershipChange.AddVoter add)
      return send("Add", AddRequest.newBuilder().addAllPeerUrls(add.peerUrls()), left);
    if (change instanceof MembershipChange.AddLearner add)
      return send(
          "Add", AddRequest.newBuilder().addAllPeerUrls(add.peerUrls()).setLearner(true), left);
    if (change instanceof MembershipChange.Promote promote)
      return send("Promote", aimedAt(promote.memberId()), left);
    if (change instanceof MembershipChange.Remove remove)
      return send("Remove", aimedAt(remove.memberId()), left);
    if (change instanceof MembershipChange.Leave leave)
      return send(
          "Leave",
          LeaveRequest.newBuilder().setDeleteData(leave.deleteData()).setMemberId(target),
          left);
    if (change instanceof MembershipChange.TransferLeadership transfer)
      return send("TransferLeadership", aimedAt(transfer.memberId().orElse(0)), left);
    if (change instanceof MembershipChange.UpdatePeerUrls update) {
      target = update.memberId();
      return send(
          "Update",
          UpdateRequest.newBuilder().setMemberId(target).addAllPeerUrls(update.peerUrls()),
          left);
    }
    if (change instanceof MembershipChange.ListMembers)
      return send("List", ListRequest.newBuilder(), left);
    throw new AssertionError("Unhandled change: " + change);
  }

  private TargetRequest.Builder aimedAt(long member) {
    target = member;
    return TargetRequest.newBuilder().setMemberId(member);
  }

  private CompletionStage<Outcome> send(String method, Message.Builder wire, Duration left) {
    set(wire, ListRequest.FORWARD_FIELD_NUMBER, request.forward());
    Message call = stamped(wire, requestId, left);
    return tries.backend().call(Rpc.membership(method), call, left.plus(WAY_BACK));
  }

  static Message stamped(Message.Builder wire, String requestId, Duration timeout) {
    set(wire, ListRequest.REQUEST_ID_FIELD_NUMBER, requestId);
    set(wire, ListRequest.TIMEOUT_FIELD_NUMBER, Durations.fromNanos(timeout.toNanos()));
    return wire.build();
  }

  /** Every request has its options under the same numbers. */
  private static void set(Message.Builder wire, int option, Object value) {
    wire.setField(wire.getDescriptorForType().findFieldByNumber(option), value);
  }

  private MembershipOutcome outcome(Outcome wire) {
    long member = wire.getMemberId();
    if (wire.getOutcome() == Outcome.Kind.ok)
      return new MembershipOutcome.Ok(
          requestId, member, Lists.transform(wire.getMembersList(), MembershipCalls::info));
    // An earlier try, at another member, may still commit.
    if (inDoubt || wire.getOutcome() == Outcome.Kind.leader_gone)
      return new MembershipOutcome.LeaderGone(requestId, member);
    if (wire.getOutcome() == Outcome.Kind.not_leader)
      return new MembershipOutcome.NotLeader(
          requestId,
          member,
          wire.hasLeader() ? Optional.of(info(wire.getLeader())) : Optional.empty());
    return new MembershipOutcome.ClusterChangeNotPermitted(
        requestId,
        member,
        Enums.getIfPresent(RefusalReason.class, Ascii.toUpperCase(wire.getReason().name()))
            .or(RefusalReason.INVALID_REQUEST),
        wire.getMessage());
  }

  private MembershipOutcome failed(CallException call) {
    if (inDoubt) return new MembershipOutcome.LeaderGone(requestId, target);
    return Failures.reason(call.error) == Failed.Reason.DENIED
        ? new MembershipOutcome.ClusterChangeNotPermitted(
            requestId, target, RefusalReason.PERMISSION_DENIED, call.error.message())
        : new MembershipOutcome.NotLeader(requestId, target, Optional.empty());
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
