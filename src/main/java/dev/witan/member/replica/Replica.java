package dev.witan.member.replica;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.ByteString;
import dev.witan.api.MembershipOutcome;
import dev.witan.raft.Admission;
import dev.witan.raft.Effect;
import dev.witan.raft.MemberIdentity;
import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.DurableState;
import dev.witan.wire.Result;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.LeaderReply;
import dev.witan.wire.peer.SnapshotOffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * All of a member's decisions: Raft, and the calls that wait on it. It has no clock or thread, so
 * the actor and the simulation drive the same code. Events are fed in, then {@link #flush} acts.
 *
 * @param <S> the state after some entry, with which reads are answered
 * @param <A> the answer to a write
 */
public final class Replica<S extends AppliedState, A> {

  private final MemberIdentity self;
  private final Raft raft;
  private final Tuning tuning;
  private final long tailEntries;
  private final long tailBytes;
  private final Host<S, A> host;
  private final Proposals<A> proposals;
  private final Reads<S> reads;
  private final LeaderCalls calls;
  private final MembershipCalls membership;
  private final StateDuties<S, A> duties;
  private final RunningTime raftTime;
  private final RunningTime longTime;
  private final StallDetector stall;
  private final Set<Long> reached = new HashSet<>();
  private final List<Runnable> answers = new ArrayList<>();
  private final List<Runnable> outcomes = new ArrayList<>();

  private S applied;
  private boolean mayAdvance;
  private @Nullable Configuration removal;
  private long now;
  private long knownLeader;
  private long knownTerm;

  /** What a start is made from. The seed is as {@link Raft} takes it. */
  public record Start(
      MemberIdentity self,
      Tuning tuning,
      ChangeRules rules,
      long tailEntries,
      long tailBytes,
      long checkpointMillis,
      boolean tickAdvance,
      Configuration seed) {}

  public Replica(
      Start start,
      DurableState state,
      S applied,
      StateDuties<S, A> duties,
      RandomGenerator random,
      long now,
      Host<S, A> host) {
    self = start.self();
    tuning = start.tuning();
    tailEntries = start.tailEntries();
    tailBytes = start.tailBytes();
    this.applied = applied;
    this.now = now;
    this.host = host;
    this.duties = duties;
    raft =
        new Raft(
            self,
            tuning,
            start.rules(),
            random,
            state,
            start.seed(),
            caller -> duties.mayChangeMembers(applied(), caller),
            host::clockMicros);
    proposals = new Proposals<>(random.nextLong() | 1, tuning, answers::add);
    reads = new Reads<>(random.nextLong(), tuning, answers::add);
    calls = new LeaderCalls(self.id(), random.nextLong(), tuning);
    membership = new MembershipCalls(self.id(), calls, raft::settledConfiguration, outcomes::add);
    duties.applied(raft, applied);
    raftTime = RunningTime.forRaft(tuning);
    longTime = RunningTime.forLongTimers(tuning);
    stall = new StallDetector(tuning);
    mayAdvance = start.tickAdvance();
  }

  public long self() {
    return self.id();
  }

  public Raft raft() {
    return raft;
  }

  public S applied() {
    return applied;
  }

  public MemberStatus status() {
    return new MemberStatus(
        self.id(),
        raft.term(),
        raft.leader(),
        raft.commitIndex(),
        applied.index(),
        removal == null ? raft.settledConfiguration() : removal,
        raft.lastPosition(),
        raft.contact());
  }

  /** Whether this member's own leave, now committed, asked for its data to be deleted. */
  public boolean isDataUnwanted() {
    return membership.isDataUnwanted();
  }

  /** The voters to which no connection has come up since the start. */
  public List<Peer> unreachedVoters() {
    return Configurations.voters(raft.configuration()).stream()
        .filter(voter -> voter.getId() != self.id() && !reached.contains(voter.getId()))
        .toList();
  }

  /** For how long committed entries have waited for the applier, if that is a stall; else 0. */
  public long stalledMillis() {
    return stall.stalledMillis();
  }

  /**
   * The outcome is given on the caller's thread, within a later {@link #flush} or {@link #stop}.
   */
  public void changeMembership(MembershipCall call, Consumer<MembershipOutcome> reply) {
    membership.add(call, reply);
  }

  public void write(ByteString command, Call<A> call) {
    proposals.add(command, call);
  }

  public void read(Call<S> call) {
    reads.add(call);
  }

  /** Puts a question to the leader's {@link StateDuties}. */
  public <T> void askLeader(LeaderCall question, Call<T> call, Function<LeaderReply, T> answer) {
    calls.add(
        new LeaderCalls.Request(
            leader -> question.toBuilder(),
            call.deadline(),
            true,
            true,
            verdict ->
                answers.add(
                    verdict instanceof LeaderCalls.Answered answered
                        ? call.end(Result.ok(answer.apply(answered.reply())))
                        : call.fail(MemberErrors.TIMED_OUT))));
  }

  /**
   * Moves the clocks, and fires no timer. An event that is fed without it is timed from the one
   * before, and a timer that it starts would fire early.
   */
  public void advance(long time) {
    long gap = time - now;
    now = time;
    raft.advance(raftTime.of(gap));
    duties.advance(raft, longTime.of(gap));
    if (raft.commitIndex() > applied.index()) stall.entriesWaited(longTime.of(gap));
    raft.applierStalled(stall.stalledMillis() > 0);
  }

  /** Fires the timers that are due. To be called every {@link Tuning#tickMillis}. */
  public void tick(long time) {
    advance(time);
    raft.tick(0);
    duties.tick(raft, applied, now);
    proposals.expire(now);
    reads.expire(now);
    calls.expire(now);
    raft.trim(tailEntries, tailBytes);
  }

  public Admission receive(Envelope envelope) {
    // An offer means something only together with the snapshot's bytes.
    return envelope.hasSnapshot() ? new Admission.Ignored() : raft.receive(envelope);
  }

  /**
   * Takes a snapshot that is verified and on disk, and tells whether it was still needed.
   *
   * @param restore replaces the state by the snapshot's, and is to be answered with {@link
   *     #applied}
   */
  public boolean receiveSnapshot(Envelope offer, Consumer<SnapshotMeta> restore) {
    raft.receive(offer);
    List<Effect> effects = raft.drain();
    perform(effects, restore);
    return effects.stream().anyMatch(Effect.Restore.class::isInstance);
  }

  public void connected(long peer) {
    if (peer == raft.leader()) resend();
    reached.add(peer);
    int absent = unreachedVoters().size();
    boolean electable =
        raft.clusterId() == 0
            ? absent == 0
            : 2 * absent < Configurations.voters(raft.configuration()).size();
    if (mayAdvance && electable) {
      mayAdvance = false;
      raft.hurry();
    }
  }

  public void written(long sequence) {
    raft.written(sequence);
  }

  public void applied(S state, long time) {
    advance(time);
    if (state.index() > applied.index()) stall.progressed();
    applied = state;
    raft.applied(state.index());
    proposals.appliedThrough(state.index());
    duties.applied(raft, state);
  }

  public void snapshotEnded(Envelope offer) {
    raft.snapshotEnded(offer);
  }

  public void flush() {
    if (raft.leader() != knownLeader || raft.term() != knownTerm) {
      knownLeader = raft.leader();
      knownTerm = raft.term();
      mayAdvance &= knownLeader == 0;
      resend();
    }
    duties.flush(proposals::add);
    List<Effect> effects;
    do {
      proposals.flush(raft, now);
      reads.flush(raft, now);
      if (removal == null) calls.flush(raft, now);
      effects = raft.drain();
      perform(effects, null);
    } while (!effects.isEmpty());
    reads.serve(applied);
    if (removal != null) {
      membership.concludeBy(removal);
      failAll();
    }
    // Before the answers, so that a caller who then asks for the members sees its own change.
    host.publish(status());
    giveAnswers();
  }

  /** Ends every waiting call. */
  public void stop() {
    failAll();
    giveAnswers();
  }

  private void failAll() {
    duties.flush(proposals::add);
    proposals.failAll(MemberErrors.STOPPED);
    reads.failAll(MemberErrors.STOPPED);
    calls.expire(Long.MAX_VALUE);
  }

  private void resend() {
    proposals.resend();
    reads.resend();
    calls.resend();
  }

  private void giveAnswers() {
    outcomes.forEach(Runnable::run);
    outcomes.clear();
    if (answers.isEmpty()) return;
    host.answer(List.copyOf(answers));
    answers.clear();
  }

  private void perform(List<Effect> effects, @Nullable Consumer<SnapshotMeta> offered) {
    for (Effect effect : effects) {
      if (effect instanceof Effect.Send send) {
        host.send(send.envelope());
      } else if (effect instanceof Effect.Write write) {
        host.write(write.sequence(), write.write());
      } else if (effect instanceof Effect.Apply apply) {
        host.apply(proposals.claim(apply.entries(), now));
      } else if (effect instanceof Effect.ReadReady read) {
        reads.onIndex(read.id(), read.index());
      } else if (effect instanceof Effect.Restore restore) {
        proposals.skippedThrough(restore.meta().getPosition().getTerm());
        requireNonNull(offered).accept(restore.meta());
      } else if (effect instanceof Effect.SendSnapshot send) {
        var offer = SnapshotOffer.newBuilder().setMeta(applied.meta(raft.term()));
        host.sendSnapshot(send.envelope().toBuilder().setSnapshot(offer).build(), applied);
      } else if (effect instanceof Effect.ReadLog read) {
        host.readLog(read);
      } else if (effect instanceof Effect.Answered answered) {
        calls.onReply(answered.reply(), now);
      } else if (effect instanceof Effect.Asked asked) {
        // Questions would pile up without bound. The caller asks again until its deadline.
        if (stall.stalledMillis() == 0) duties.asked(raft, applied, asked);
      } else if (effect instanceof Effect.Removed removed) {
        removal = removed.proof();
      } else if (effect instanceof Effect.Warn warn) {
        host.warn(warn.message());
      } else if (effect instanceof Effect.Halt halt) {
        host.halt(halt.message());
      } else {
        throw new AssertionError("Unhandled effect: " + effect);
      }
    }
  }
}
