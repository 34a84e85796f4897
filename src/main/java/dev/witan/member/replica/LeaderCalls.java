package dev.witan.member.replica;

import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.wire.peer.Denial;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.LeaderReply;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.LongFunction;

/**
 * The one way in which a call reaches the leader. It waits for one, follows hints and tries again
 * until the deadline, and keeps track of whether an unanswered attempt may still take effect.
 */
final class LeaderCalls {
  sealed interface Verdict {}

  /** A leader's answer. If it is a denial, no attempt took effect or will. */
  record Answered(LeaderReply reply) implements Verdict {}

  /** No attempt reached a leader. The hint is 0 if there is none. */
  record Unaccepted(long hint) implements Verdict {}

  record Undecided() implements Verdict {}

  /**
   * A call and how to pursue it.
   *
   * @param content is given the member that the attempt goes to
   * @param patient whether to wait out denials that pass by themselves
   */
  record Request(
      LongFunction<LeaderCall.Builder> content,
      long deadline,
      boolean forward,
      boolean patient,
      Consumer<Verdict> onVerdict) {}

  private static final Set<Denial.Reason> PASSING =
      Set.of(Denial.Reason.CHANGE_IN_PROGRESS, Denial.Reason.LEADER_NOT_READY);

  private static final class Pending {
    final Request request;
    long attempt;
    boolean awaitingReply;

    /** An attempt before the latest went unanswered, and nothing has ruled it out since. */
    boolean inDoubt;

    long nextAttemptAt = Long.MIN_VALUE;
    long patience;
    long hint;
    Verdict ifNothingMore = new Unaccepted(0);

    Pending(Request request, long patience) {
      this.request = request;
      this.patience = patience;
    }
  }

  private final long self;
  private final long origin;
  private final Tuning tuning;
  private final Set<Pending> pending = new LinkedHashSet<>();
  private long attempts;

  LeaderCalls(long self, long origin, Tuning tuning) {
    this.self = self;
    this.origin = origin;
    this.tuning = tuning;
  }

  void add(Request request) {
    pending.add(new Pending(request, 3 * tuning.electionMillis() / 2));
  }

  /** The leader or the way to it has changed, so no answer is to be expected. */
  void resend() {
    for (Pending call : pending) {
      call.nextAttemptAt = Long.MIN_VALUE;
      call.hint = 0;
    }
  }

  void flush(Raft raft, long now) {
    if (pending.isEmpty()) return;
    for (Pending call : List.copyOf(pending)) {
      long target = call.hint != 0 ? call.hint : raft.leader();
      // A call that this member took as leader is seen through, as its own removal must be.
      if (!call.request.forward() && call.attempt == 0 && target != self) {
        end(call, new Unaccepted(target));
      } else if (target != 0 && now >= call.nextAttemptAt) {
        attempt(raft, call, target, now);
      }
    }
  }

  void onReply(LeaderReply reply, long now) {
    if (reply.getOrigin() != origin) return;
    pending.stream()
        .filter(call -> call.attempt == reply.getAttempt())
        .findAny()
        .ifPresent(call -> onReply(call, reply, now));
  }

  void expire(long now) {
    for (Pending call : List.copyOf(pending)) {
      if (call.request.deadline() <= now)
        end(call, call.inDoubt || call.awaitingReply ? new Undecided() : call.ifNothingMore);
    }
  }

  private void attempt(Raft raft, Pending call, long target, long now) {
    if (call.awaitingReply) {
      call.inDoubt = true;
      // Only the latest attempt's answer counts, so a slow link must get the time to bring one.
      call.patience += tuning.electionMillis() / 2;
    }
    call.attempt = ++attempts;
    call.awaitingReply = true;
    call.hint = 0;
    call.nextAttemptAt = now + call.patience;
    raft.call(
        target,
        call.request.content().apply(target).setOrigin(origin).setAttempt(call.attempt).build());
  }

  private void onReply(Pending call, LeaderReply reply, long now) {
    call.awaitingReply = false;
    call.nextAttemptAt = now + Math.max(1, tuning.heartbeatMillis() / 4);
    if (reply.hasRedirect()) {
      call.hint = reply.getRedirect();
      call.ifNothingMore = new Unaccepted(reply.getRedirect());
    } else if (reply.hasDenial()) {
      Denial denial = reply.getDenial();
      call.inDoubt = denial.getHandedOver() || (call.inDoubt && !denial.getConclusive());
      call.ifNothingMore = new Answered(reply);
      boolean waitOut = call.request.patient() && PASSING.contains(denial.getReason());
      if (!call.inDoubt && !waitOut) end(call, new Answered(reply));
    } else {
      end(call, new Answered(reply));
    }
  }

  private void end(Pending call, Verdict verdict) {
    pending.remove(call);
    call.request.onVerdict().accept(verdict);
  }
}
