package dev.witan.edge.service;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Ascii;
import com.google.common.base.CaseFormat;
import com.google.common.collect.Lists;
import com.google.protobuf.Message;
import com.google.protobuf.util.Durations;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.AddLearner;
import dev.witan.api.MembershipChange.AddVoter;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.edge.method.AccessRule;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.Method;
import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MembershipRequests;
import dev.witan.wire.Result;
import dev.witan.wire.v1.AddRequest;
import dev.witan.wire.v1.ClusterMember;
import dev.witan.wire.v1.LeaveRequest;
import dev.witan.wire.v1.ListRequest;
import dev.witan.wire.v1.Outcome;
import dev.witan.wire.v1.TargetRequest;
import dev.witan.wire.v1.UpdateRequest;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/** Witan's own membership service, in which every outcome is a normal reply. */
public record MembershipService(LocalMember member) {
  private static final int REQUEST_ID = ListRequest.REQUEST_ID_FIELD_NUMBER;
  private static final int TIMEOUT = ListRequest.TIMEOUT_FIELD_NUMBER;
  private static final int FORWARD = ListRequest.FORWARD_FIELD_NUMBER;

  public List<Method<?>> methods() {
    return List.of(
        method(
            "Add",
            AddRequest.getDefaultInstance(),
            add ->
                add.getLearner()
                    ? new AddLearner(add.getPeerUrlsList())
                    : new AddVoter(add.getPeerUrlsList())),
        method(
            "Promote",
            TargetRequest.getDefaultInstance(),
            target -> new MembershipChange.Promote(target.getMemberId())),
        method(
            "Remove",
            TargetRequest.getDefaultInstance(),
            target -> new MembershipChange.Remove(target.getMemberId())),
        method(
            "Leave",
            LeaveRequest.getDefaultInstance(),
            leave ->
                leave.getMemberId() == 0
                    ? new MembershipChange.Leave(leave.getDeleteData())
                    : new MembershipChange.LeaveById(leave.getMemberId(), leave.getDeleteData())),
        method(
            "Update",
            UpdateRequest.getDefaultInstance(),
            update ->
                new MembershipChange.UpdatePeerUrls(
                    update.getMemberId(), update.getPeerUrlsList())),
        method(
            "TransferLeadership",
            TargetRequest.getDefaultInstance(),
            target ->
                new MembershipChange.TransferLeadership(
                    target.getMemberId() == 0
                        ? OptionalLong.empty()
                        : OptionalLong.of(target.getMemberId()))),
        method("List", ListRequest.getDefaultInstance(), list -> new MembershipChange.ListMembers())
            .allowing(AccessRule.ANY_USER));
  }

  private <Q extends Message> Method<Q> method(
      String name, Q prototype, Function<Q, MembershipChange> change) {
    return Method.unary(
            "witan.v1.Membership/" + name,
            prototype,
            (request, call) ->
                ask(change.apply(request), request, call)
                    .thenApply(outcome -> Result.ok(toWire(outcome))))
        .allowing(AccessRule.ROOT)
        .at("/witan/v1/members/" + CaseFormat.UPPER_CAMEL.to(CaseFormat.LOWER_HYPHEN, name))
        .alsoOnLearners();
  }

  private CompletionStage<MembershipOutcome> ask(
      MembershipChange change, Message given, CallContext call) {
    MembershipRequest request =
        withOptions(MembershipRequests.asTakenBy(member.status().id(), change), given, call);
    Optional<String> unsafe = whyNotRepeatable(change);
    // A request id marks a call that may be a retry, of a try that no other member has heard of.
    if (request.requestId().isPresent() && unsafe.isPresent()) {
      return completedFuture(
          new MembershipOutcome.ClusterChangeNotPermitted(
              request.requestId().get(), 0, RefusalReason.INVALID_REQUEST, unsafe.get()));
    }
    return member.changeMembership(request, call.permit().caller(), false);
  }

  /** Present if the change's target depends on who is asked, or when. */
  private static Optional<String> whyNotRepeatable(MembershipChange change) {
    if (change instanceof MembershipChange.Leave) {
      return Optional.of(
          "A leave with a request id must name its member, or a retry that reached another member would remove that one. "
              + "Give member_id: on a retry, the one in the first outcome.");
    }
    if (change instanceof MembershipChange.TransferLeadership transfer
        && transfer.memberId().isEmpty()) {
      return Optional.of(
          "A transfer with a request id must name the voter that is to lead, or each retry would move the lead again. "
              + "Give its id, or see who leads and send no request id.");
    }
    return Optional.empty();
  }

  private static MembershipRequest withOptions(
      MembershipChange change, Message given, CallContext call) {
    MembershipRequest defaults = MembershipRequest.of(change);
    Duration timeout =
        option(given, TIMEOUT, com.google.protobuf.Duration.class)
            .map(MembershipService::duration)
            .orElse(defaults.timeout());
    return new MembershipRequest(
        change,
        option(given, REQUEST_ID, String.class),
        call.beforeCallerGivesUp(timeout),
        option(given, FORWARD, Boolean.class).orElse(defaults.forward()));
  }

  private static <T> Optional<T> option(Message request, int number, Class<T> type) {
    var field = request.getDescriptorForType().findFieldByNumber(number);
    return request.hasField(field)
        ? Optional.of(type.cast(request.getField(field)))
        : Optional.empty();
  }

  /** What is no duration at all is refused with those out of range. */
  private static Duration duration(com.google.protobuf.Duration given) {
    return Durations.isValid(given)
        ? Duration.ofSeconds(given.getSeconds(), given.getNanos())
        : Duration.ofSeconds(-1);
  }

  private static Outcome toWire(MembershipOutcome outcome) {
    var wire =
        Outcome.newBuilder().setRequestId(outcome.requestId()).setMemberId(outcome.memberId());
    if (outcome instanceof MembershipOutcome.Ok ok) {
      wire.setOutcome(Outcome.Kind.ok)
          .addAllMembers(Lists.transform(ok.members(), MembershipService::toWire));
    } else if (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refused) {
      wire.setOutcome(Outcome.Kind.cluster_change_not_permitted)
          .setReason(Outcome.Reason.valueOf(Ascii.toLowerCase(refused.reason().name())))
          .setRetryable(refused.retryable())
          .setMessage(refused.message());
    } else if (outcome instanceof MembershipOutcome.NotLeader notLeader) {
      wire.setOutcome(Outcome.Kind.not_leader)
          .setRetryable(true)
          .setMessage("No leader accepted the call, and nothing changed. Try again.");
      notLeader.leader().map(MembershipService::toWire).ifPresent(wire::setLeader);
    } else {
      wire.setOutcome(Outcome.Kind.leader_gone)
          .setRetryable(true)
          .setMessage(
              "The leader left or fell silent, and the change may still commit. Try again with the same request id, and name the same member.");
    }
    return wire.build();
  }

  private static ClusterMember toWire(MemberInfo member) {
    return ClusterMember.newBuilder()
        .setId(member.id())
        .setName(member.name())
        .addAllPeerUrls(Lists.transform(member.peerUrls(), URI::toString))
        .addAllClientUrls(Lists.transform(member.clientUrls(), URI::toString))
        .setRole(ClusterMember.Role.valueOf(Ascii.toLowerCase(member.role().name())))
        .build();
  }
}
