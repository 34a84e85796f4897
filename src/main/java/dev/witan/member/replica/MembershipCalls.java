package dev.witan.member.replica;

import com.google.common.base.Enums;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.RefusalReason;
import dev.witan.member.replica.LeaderCalls.Verdict;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.LeaderReply;
import dev.witan.wire.store.Caller;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** The caller's side of membership: takes each request to the leader, and ends it in an outcome. */
final class MembershipCalls {
  private final long self;
  private final LeaderCalls calls;
  private final Supplier<Configuration> members;
  private final Consumer<Runnable> answers;
  private final Set<Open> open = new LinkedHashSet<>();
  private boolean dataUnwanted;

  private final class Open {
    final MembershipRequest request;
    final Caller caller;
    final Consumer<MembershipOutcome> reply;
    Change change;

    Open(MembershipCall call, Consumer<MembershipOutcome> reply) {
      request = call.request();
      caller = call.caller();
      this.reply = reply;
      change =
          MembershipRequests.toChange(request, self).toBuilder().mergeFrom(call.details()).build();
    }

    LeaderCall.Builder attemptAt(long leader) {
      // Fixed at the first attempt, or each successor would be asked to step down in its turn.
      if (change.getKind() == Change.Kind.STEP_DOWN && change.getTarget() == 0)
        change = change.toBuilder().setTarget(leader).build();
      var attempt = LeaderCall.newBuilder().setChange(change);
      return caller.getMember() ? attempt : attempt.setCaller(caller.toByteString());
    }

    void end(MembershipOutcome outcome) {
      if (!open.remove(this)) return;
      dataUnwanted |=
          outcome instanceof MembershipOutcome.Ok
              && MembershipRequests.asTakenBy(self, request.change())
                  instanceof MembershipChange.Leave leave
              && leave.deleteData();
      answers.accept(() -> reply.accept(outcome));
    }
  }

  MembershipCalls(
      long self, LeaderCalls calls, Supplier<Configuration> members, Consumer<Runnable> answers) {
    this.self = self;
    this.calls = calls;
    this.members = members;
    this.answers = answers;
  }

  boolean isDataUnwanted() {
    return dataUnwanted;
  }

  void add(MembershipCall call, Consumer<MembershipOutcome> reply) {
    Open opened;
    try {
      opened = new Open(call, reply);
    } catch (IllegalArgumentException e) {
      answers.accept(() -> reply.accept(MembershipRequests.invalid(call.request(), e)));
      return;
    }
    open.add(opened);
    calls.add(
        new LeaderCalls.Request(
            opened::attemptAt,
            call.deadline(),
            call.request().forward(),
            call.patient(),
            verdict -> opened.end(outcome(opened.change, verdict))));
  }

  /** The proof of this member's removal is the last that it will hear, and answers what it can. */
  void concludeBy(Configuration proof) {
    for (Open call : List.copyOf(open)) {
      Change change = call.change;
      boolean leaves = change.getKind() == Change.Kind.REMOVE && change.getTarget() == self;
      if (leaves || ChangeRules.isDecided(proof, change)) {
        call.end(
            new MembershipOutcome.Ok(
                change.getRequestId(), change.getTarget(), MembershipRequests.members(proof)));
      }
    }
  }

  private MembershipOutcome outcome(Change change, Verdict verdict) {
    String requestId = change.getRequestId();
    boolean anyLeader = change.getKind() == Change.Kind.STEP_DOWN;
    long target = anyLeader ? 0 : change.getTarget();
    if (verdict instanceof LeaderCalls.Answered answered) {
      LeaderReply reply = answered.reply();
      if (!reply.hasDenial()) {
        return new MembershipOutcome.Ok(
            requestId,
            anyLeader ? reply.getLeader() : target,
            MembershipRequests.members(reply.getMembers()));
      }
      // A newer leader may know reasons that this release does not.
      RefusalReason reason =
          Enums.getIfPresent(RefusalReason.class, reply.getDenial().getReason().name())
              .or(RefusalReason.INVALID_REQUEST);
      return new MembershipOutcome.ClusterChangeNotPermitted(
          requestId, target, reason, reply.getDenial().getMessage());
    }
    if (verdict instanceof LeaderCalls.Undecided && change.getKind() != Change.Kind.LIST) {
      return new MembershipOutcome.LeaderGone(requestId, target);
    }
    long hint = verdict instanceof LeaderCalls.Unaccepted unaccepted ? unaccepted.hint() : 0;
    return new MembershipOutcome.NotLeader(
        requestId, target, Configurations.find(members.get(), hint).map(MembershipRequests::info));
  }
}
