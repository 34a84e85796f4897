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
import dev.witan.client.Backend.Route;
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

  private static final String NAME_THE_LEAVER =
      "This client can fail over, so a retry of Leave could reach another member and remove that one. "
          + "Send LeaveById, with the id of the member that is to leave.";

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

  static CompletionStage<MembershipOutcome> run(
      Tries tries, Leavers leavers, MembershipRequest request) {
    String requestId = UUID.randomUUID().toString();
    try {
      requestId = request.requestId().orElse(requestId);
      requireNonNull(request.change(), "change");
      if (request.timeout().isNegative() || request.timeout().compareTo(LONGEST) > 0)
        return completedFuture(
            invalid(requestId, "The timeout is out of range. Give at most ten minutes."));
      return new MembershipCalls(tries, request, requestId).begin(leavers);
    } catch (RuntimeException e) {
      return completedFuture(invalid(requestId, Failures.malformed(e).message()));
    }
  }

  private static MembershipOutcome invalid(String requestId, String message) {
    return new MembershipOutcome.ClusterChangeNotPermitted(
        requestId, 0, RefusalReason.INVALID_REQUEST, message);
  }

  private CompletionStage<MembershipOutcome> begin(Leavers leavers) {
    MembershipChange change = request.change();
    if (change instanceof MembershipChange.Leave) {
      return tries.backend().failsOver()
          ? completedFuture(invalid(requestId, NAME_THE_LEAVER))
          : leaveAsSelf(leavers);
    }
    if (namesMemberZero(change))
      return completedFuture(
          invalid(requestId, "No member has the id 0. List the members for their ids."));
    // A member of the first release would take it.
    if (!isRepeatable() && request.requestId().isPresent())
      return completedFuture(
          invalid(
              requestId,
              "A transfer with a request id must name the voter that is to lead, or each retry would move the lead again."));
    if (change instanceof MembershipChange.LeaveById leave && leave.deleteData()) {
      // Only the member itself can delete its data.
      return tries
          .backend()
          .routeTo(leave.memberId(), request.timeout().dividedBy(3))
          .thenCompose(this::attempt);
    }
    return attempt();
  }

  /** On the wire, that would leave the choice to whoever is asked. */
  private static boolean namesMemberZero(MembershipChange change) {
    return (change instanceof MembershipChange.LeaveById leave && leave.memberId() == 0)
        || change.equals(new MembershipChange.TransferLeadership(OptionalLong.of(0)));
  }

  private CompletionStage<MembershipOutcome> leaveAsSelf(Leavers leavers) {
    return tries
        .repeatable(Rpc.STATUS, StatusRequest.getDefaultInstance(), left().plus(WAY_BACK))
        .handle(
            (status, failure) -> {
              if (failure != null) return completedFuture(failed(Failures.of(failure)));
              target = leavers.of(requestId, status.getHeader().getMemberId());
              return attempt();
            })
        .thenCompose(outcome -> outcome);
  }

  private Duration left() {
    return Duration.ofNanos(Math.max(0, deadline - System.nanoTime()));
  }

  /** A transfer to whoever is best placed would move the lead again. */
  private boolean isRepeatable() {
    return !request.change().equals(new MembershipChange.TransferLeadership(OptionalLong.empty()));
  }

  private CompletionStage<MembershipOutcome> attempt() {
    return attempt(tries.backend()::call);
  }

  private CompletionStage<MembershipOutcome> attempt(Route route) {
    return send(route)
        .thenApply(this::outcome)
        .exceptionallyCompose(
            failure -> {
              CallException call = Failures.of(failure);
              inDoubt |=
                  Failures.isInDoubt(call)
                      && !(request.change() instanceof MembershipChange.ListMembers);
              boolean again =
                  tries.backend().failsOver()
                      && (isRepeatable() || !inDoubt)
                      && Failures.isPassing(call)
                      && deadline - System.nanoTime() > 2 * Tries.PAUSE.toNanos();
              return again
                  ? tries.later(Tries.PAUSE, this::attempt)
                  : completedFuture(failed(call));
            });
  }

  private CompletionStage<Outcome> send(Route route) {
    MembershipChange change = request.change();
    if (change instanceof MembershipChange.AddVoter add)
      return send("Add", AddRequest.newBuilder().addAllPeerUrls(add.peerUrls()), route);
    if (change instanceof MembershipChange.AddLearner add)
      return send(
          "Add", AddRequest.newBuilder().addAllPeerUrls(add.peerUrls()).setLearner(true), route);
    if (change instanceof MembershipChange.Promote promote)
      return send("Promote", aimedAt(promote.memberId()), route);
    if (change instanceof MembershipChange.Remove remove)
      return send("Remove", aimedAt(remove.memberId()), route);
    if (change instanceof MembershipChange.Leave leave)
      return send("Leave", leaveOf(target, leave.deleteData()), route);
    if (change instanceof MembershipChange.LeaveById leave)
      return send("Leave", leaveOf(leave.memberId(), leave.deleteData()), route);
    if (change instanceof MembershipChange.TransferLeadership transfer)
      return send("TransferLeadership", aimedAt(transfer.memberId().orElse(0)), route);
    if (change instanceof MembershipChange.UpdatePeerUrls update) {
      target = update.memberId();
      return send(
          "Update",
          UpdateRequest.newBuilder().setMemberId(target).addAllPeerUrls(update.peerUrls()),
          route);
    }
    if (change instanceof MembershipChange.ListMembers)
      return send("List", ListRequest.newBuilder(), route);
    throw new AssertionError("Unhandled change: " + change);
  }

  private LeaveRequest.Builder leaveOf(long member, boolean deleteData) {
    target = member;
    return LeaveRequest.newBuilder().setMemberId(member).setDeleteData(deleteData);
  }

  private TargetRequest.Builder aimedAt(long member) {
    target = member;
    return TargetRequest.newBuilder().setMemberId(member);
  }

  private CompletionStage<Outcome> send(String method, Message.Builder wire, Route route) {
    set(wire, ListRequest.FORWARD_FIELD_NUMBER, request.forward());
    // Members refuse a request id on a call that cannot be repeated.
    String sentId = isRepeatable() ? requestId : "";
    Duration left = left();
    Message call = stamped(wire, sentId, left);
    return route.call(Rpc.membership(method), call, left.plus(WAY_BACK));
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
