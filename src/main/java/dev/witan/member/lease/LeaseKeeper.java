package dev.witan.member.lease;

import dev.witan.member.apply.Applied;
import dev.witan.raft.Effect;
import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.peer.LeaderReply;
import dev.witan.wire.peer.LeaseDeadlines;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.LeaseReadings;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * Runs a member's {@link LeaseClock}, and acts on it while the member leads. Lease time stands
 * still while there is no leader, since nobody can renew then.
 */
final class LeaseKeeper {
  /** Per tick, so that a mass expiry takes turns with clients' writes. */
  private static final int LEASES_PER_ENTRY = 500;

  /** The clock is read in whole milliseconds. */
  private static final long ROUNDING_MILLIS = 1;

  private final long self;
  private final long origin;
  private final Tuning tuning;
  private final LeaseClock clock;
  private final Deque<Effect.Asked> questions = new ArrayDeque<>();

  /** Lease time. It runs only from word of a leader to the next, with no election in between. */
  private long time;

  /** Has passed since that word, and counts once the same leader is heard again. */
  private long unconfirmed;

  private long leaderTerm;
  private long ledFor;
  private long sequence;
  private long awaitedIndex;

  LeaseKeeper(long self, long origin, Tuning tuning, long checkpointMillis) {

    this.self = self;
    this.origin = origin;
    this.tuning = tuning;
    clock = new LeaseClock(checkpointMillis);
  }

  void applied(Raft raft, Applied applied) {
    // The latest that it can be now: a lease timed from an earlier moment would run out early.
    long now = time + (raft.term() == leaderTerm ? unconfirmed : 0) + ROUNDING_MILLIS;
    List<Long> touched = applied.touchedLeases();
    if (touched == null) {
      clock.updateAll(applied.view(), now);
    } else {
      clock.update(touched, applied.view(), now);
    }
    answerQuestions(raft, applied);
  }

  void asked(Raft raft, Effect.Asked question, Applied applied) {
    questions.add(question);
    answerQuestions(raft, applied);
  }

  void advance(Raft raft, long elapsed) {
    boolean sameTerm = raft.term() == leaderTerm;
    if (raft.leader() != 0) leaderTerm = raft.term();
    long pending = sameTerm ? unconfirmed + elapsed : 0;
    // The silence may be ours alone. Forgetting it would prolong every lease if we led later.
    unconfirmed = raft.leader() == 0 ? pending : Math.min(pending, raft.silenceMillis());
    time += pending - unconfirmed;
    ledFor = sameTerm && raft.leader() == self ? ledFor + elapsed : 0;
  }

  void tick(Raft raft, Applied applied) {
    // Holders get an election timeout to find the new leader. An applier that lags may hold their
    // renewals, or else would only fall further behind.
    boolean mayAct =
        raft.leader() == self
            && ledFor >= tuning.electionMillis()
            && applied.index() >= awaitedIndex;
    if (!mayAct) return;
    LeaseClock.Due due = clock.due(time, LEASES_PER_ENTRY, tuning.electionMillis());
    if (!due.expired().isEmpty())
      propose(raft, Command.newBuilder().setLeaseExpiries(readings(due.expired())));
    if (!due.checkpoints().isEmpty())
      propose(raft, Command.newBuilder().setLeaseCheckpoints(readings(due.checkpoints())));
    awaitedIndex = raft.commitIndex();
  }

  private static LeaseReadings.Builder readings(List<Lease> leases) {
    return LeaseReadings.newBuilder().addAllLeases(leases);
  }

  /** Straight into this term's log or nowhere: a deposed leader's clock must bind nobody. */
  private void propose(Raft raft, Command.Builder command) {
    var proposal =
        Proposal.newBuilder()
            .setOrigin(origin)
            .setSequence(++sequence)
            .setCommand(command.build().toByteString());
    raft.propose(raft.term(), List.of(proposal.build()));
  }

  private void answerDeadlines(Raft raft, Effect.Asked question) {
    var deadlines = LeaseDeadlines.newBuilder().setClock(origin);
    for (long id : question.call().getCall().getLeaseDeadlines().getIdsList())
      deadlines.addDeadlines(clock.deadline(id).orElse(0));
    raft.answer(question, LeaderReply.newBuilder().setLeaseDeadlines(deadlines));
  }

  private void answerQuestions(Raft raft, Applied applied) {
    for (Effect.Asked question;
        (question = questions.peek()) != null && question.index() <= applied.index(); ) {
      questions.remove();
      if (question.call().getCall().hasLeaseDeadlines()) {
        answerDeadlines(raft, question);
        continue;
      }
      // The margin that timers are started with is not promised to the holder.
      long left =
          clock
              .millisLeft(question.call().getCall().getLease(), time + 2 * ROUNDING_MILLIS)
              .orElse(-1);
      raft.answer(question, LeaderReply.newBuilder().setLeaseMillis(left));
    }
  }
}
