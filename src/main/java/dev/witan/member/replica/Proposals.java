package dev.witan.member.replica;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.wire.RpcError;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Proposal;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;

/**
 * Sees this member's writes into the log exactly once, through lost messages and changes of leader.
 *
 * <p>A leader appends an origin's proposals only in their term and in rising sequence. So once the
 * log has passed a proposal's (term, sequence) without it, it can never appear, and is stamped
 * anew.
 */
final class Proposals<A> {
  /** To the leader and back, at 4 Mbit/s. */
  private static final long SLOW_LINK_BYTES_PER_MILLI = 250;

  private record Write<A>(ByteString command, Call<A> call) {}

  private record Stamped<A>(long term, Proposal proposal, Write<A> write) {}

  private final long origin;
  private final Tuning tuning;
  private final Consumer<Runnable> answers;
  private final Deque<Write<A>> unstamped = new ArrayDeque<>();

  /** Ordered by term, then sequence. */
  private final Deque<Stamped<A>> stamped = new ArrayDeque<>();

  /** Committed and with the applier, which answers them unless it stalls or the member stops. */
  private final Deque<Committed<A>> applying = new ArrayDeque<>();

  private long sequence;
  private long progressAt;
  private boolean resendDue;

  Proposals(long origin, Tuning tuning, Consumer<Runnable> answers) {
    this.origin = origin;
    this.tuning = tuning;
    this.answers = answers;
  }

  void add(ByteString command, Call<A> call) {
    unstamped.add(new Write<>(command, call));
  }

  /** What was sent so far may not have arrived. */
  void resend() {
    resendDue = true;
  }

  void flush(Raft raft, long now) {
    if (raft.leader() == 0) return;
    long term = raft.term();
    var outgoing = new ArrayList<Proposal>();
    if (stamped.isEmpty()) progressAt = now;
    if (resendDue || isOverdue(now)) {
      for (Stamped<A> pending : stamped) {
        if (pending.term() == term) outgoing.add(pending.proposal());
      }
      // The leader may only be busy, and copies of everything would keep it so. If they are lost
      // indeed, the last of them prove it of the rest.
      if (!resendDue) keepLastBatch(outgoing);
      resendDue = false;
      progressAt = now;
    }
    for (Write<A> write; (write = unstamped.poll()) != null; ) {
      var proposal =
          Proposal.newBuilder()
              .setOrigin(origin)
              .setSequence(++sequence)
              .setCommand(write.command())
              .build();
      stamped.add(new Stamped<>(term, proposal, write));
      outgoing.add(proposal);
    }
    sendInBatches(raft, term, outgoing);
  }

  /** Pairs committed entries, which must come in order, with their callers. */
  List<Committed<A>> claim(List<Entry> entries, long now) {
    var committed = new ArrayList<Committed<A>>(entries.size());
    var lost = new ArrayDeque<Write<A>>();
    for (Entry entry : entries) {
      long own = entry.getProposal().getOrigin() == origin ? entry.getProposal().getSequence() : 0;
      Call<A> caller = null;
      for (Stamped<A> oldest;
          (oldest = stamped.peek()) != null && isReached(oldest, entry.getTerm(), own); ) {
        stamped.remove();
        progressAt = now;
        if (oldest.proposal().getSequence() == own) {
          caller = oldest.write().call();
        } else {
          lost.add(oldest.write());
        }
      }
      var claimed = new Committed<>(entry, caller);
      committed.add(claimed);
      if (caller != null) applying.add(claimed);
    }
    lost.descendingIterator().forEachRemaining(unstamped::addFirst);
    return committed;
  }

  void appliedThrough(long index) {
    while (!applying.isEmpty() && applying.element().entry().getIndex() <= index) applying.remove();
  }

  /** Entries through the given term were skipped, so what was meant for them cannot be traced. */
  void skippedThrough(long term) {
    failStamped(pending -> pending.term() <= term, MemberErrors.OUTCOME_HIDDEN);
  }

  void expire(long now) {
    failApplying(call -> call.deadline() <= now, MemberErrors.TIMED_OUT);
    failStamped(pending -> pending.write().call().deadline() <= now, MemberErrors.TIMED_OUT);
    failUnstamped(write -> write.call().deadline() <= now, MemberErrors.NEVER_PROPOSED);
  }

  void failAll(RpcError error) {
    failApplying(call -> true, error);
    failStamped(pending -> true, error);
    failUnstamped(write -> true, error);
  }

  private boolean isReached(Stamped<A> pending, long term, long ownSequence) {
    return pending.term() < term || pending.proposal().getSequence() <= ownSequence;
  }

  /** On a slow link, copies of a large write that is still on its way would hold up the next. */
  private boolean isOverdue(long now) {
    long late = now - progressAt - tuning.electionMillis() / 2;
    if (late < 0) return false;
    long bytes =
        Math.max(
            stamped.element().proposal().getSerializedSize(),
            stamped.getLast().proposal().getSerializedSize());
    return late >= bytes / SLOW_LINK_BYTES_PER_MILLI;
  }

  private void keepLastBatch(List<Proposal> proposals) {
    int start = proposals.size();
    for (long bytes = 0; start > 0 && bytes < tuning.batchBytes(); )
      bytes += proposals.get(--start).getSerializedSize();
    proposals.subList(0, start).clear();
  }

  private void sendInBatches(Raft raft, long term, List<Proposal> proposals) {
    int start = 0;
    long bytes = 0;
    for (int next = 0; next < proposals.size(); next++) {
      int size = proposals.get(next).getSerializedSize();
      if (next > start && bytes + size > tuning.batchBytes()) {
        raft.propose(term, proposals.subList(start, next));
        start = next;
        bytes = 0;
      }
      bytes += size;
    }
    if (start < proposals.size()) raft.propose(term, proposals.subList(start, proposals.size()));
  }

  private void failApplying(Predicate<Call<A>> which, RpcError error) {
    applying.stream()
        .map(committed -> requireNonNull(committed.caller()))
        .filter(which)
        .forEach(call -> answers.accept(call.fail(error)));
    applying.removeIf(committed -> which.test(requireNonNull(committed.caller())));
  }

  private void failStamped(Predicate<Stamped<A>> which, RpcError error) {
    stamped.stream()
        .filter(which)
        .forEach(pending -> answers.accept(pending.write().call().fail(error)));
    stamped.removeIf(which);
  }

  private void failUnstamped(Predicate<Write<A>> which, RpcError error) {
    unstamped.stream().filter(which).forEach(write -> answers.accept(write.call().fail(error)));
    unstamped.removeIf(which);
  }
}
