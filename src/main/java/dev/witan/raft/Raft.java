package dev.witan.raft;

import com.google.protobuf.ByteString;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.DurableState;
import dev.witan.raft.log.RaftLog;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Forward;
import dev.witan.wire.peer.HeartbeatReply;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.LeaderReply;
import dev.witan.wire.peer.ReadRequest;
import dev.witan.wire.peer.VoteReply;
import dev.witan.wire.peer.VoteRequest;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;

/**
 * One member's share of Raft. The host feeds it events, then calls {@link #drain} and performs the
 * effects. All that is fed between two drains is batched.
 */
public final class Raft {

  private final RaftState node;
  private final long restoredFrom;
  private Role role;
  private boolean refusedToRun;

  /**
   * Resumes from what the disk holds.
   *
   * @param seed in force while the log is empty: the founders, or else just the id of the cluster
   * @param mayChangeMembers judges a caller by what has been {@linkplain #applied applied}
   * @param clockMicros the time of day, read only to found a cluster on a restored backup
   */
  public Raft(
      MemberIdentity self,
      Tuning tuning,
      ChangeRules rules,
      RandomGenerator random,
      DurableState state,
      Configuration seed,
      Predicate<ByteString> mayChangeMembers,
      LongSupplier clockMicros) {
    node = new RaftState(self, tuning, rules, random, state, seed, mayChangeMembers, clockMicros);
    restoredFrom = state.snapshot().getRestoration().getDigest();
    boolean alone = Configurations.isQuorum(node.configuration(), id -> id == self.id());
    role = alone ? Candidate.canvass(node) : new Follower(node);
  }

  /** Roughly the heap that an entry takes in the log. */
  public static long weightOf(Entry entry) {
    return RaftLog.weightOf(entry);
  }

  public long term() {
    return node.term();
  }

  /** The leader that this member believes to be alive, or 0. */
  public long leader() {
    return role.leader();
  }

  /** 0 until the founders have elected a leader. */
  public long clusterId() {
    return node.clusterId();
  }

  /** The digest of the restored backup from which a cluster is yet to be founded, or 0. */
  public long restoredFrom() {
    return node.isFounding() ? restoredFrom : 0;
  }

  public long commitIndex() {
    return node.commit();
  }

  public Position lastPosition() {
    return node.log.last();
  }

  public Contact contact() {
    return Contact.of(node, role);
  }

  /** The journal may forget entries through this index, as far as a synced snapshot covers them. */
  public long releasableIndex() {
    // Past the durable index the journal may hold replaced entries, which only what precedes them
    // shows to be at odds with the snapshot.
    return Math.min(node.log.baseIndex(), node.disk.durableIndex());
  }

  /**
   * If this member leads: the first entry that a follower which answers may yet be sent or asked
   * about.
   */
  public long firstNeededIndex() {
    return role instanceof Leader leader ? leader.followers.neededAfter() : Long.MAX_VALUE;
  }

  /** The configuration in effect, which may be uncommitted. */
  public Configuration configuration() {
    return node.configuration();
  }

  /** The latest configuration that cannot be taken back. */
  public Configuration settledConfiguration() {
    return node.settledConfiguration();
  }

  /** For how long this member has been without word from a leader; 0 if it leads. */
  public long silenceMillis() {
    return role instanceof Leader ? 0 : node.now - node.timer.leaderHeardAt();
  }

  /** If this member leads, those that it has not heard for an election timeout. */
  public List<Long> silentMembers() {
    return role instanceof Leader leader ? leader.followers.those(Progress::isOverdue) : List.of();
  }

  /** Those, and the ones that it has not heard since it was elected. */
  public List<Long> unheardMembers() {
    return role instanceof Leader leader
        ? leader.followers.those(follower -> !follower.isLive())
        : List.of();
  }

  /** Moves the clock and fires no timer, so that what is fed next is timed exactly. */
  public void advance(long elapsedMillis) {
    node.now += elapsedMillis;
  }

  public void tick(long elapsedMillis) {
    advance(elapsedMillis);
    if (!node.isRemoved()) role = role.tick();
  }

  /** A snapshot's offer is passed only once its bytes are verified and durable. */
  public Admission receive(Envelope envelope) {
    Admission admission = Gate.judge(node, leader(), envelope);
    if (admission instanceof Admission.Admitted && !node.isRemoved()) step(envelope);
    return admission;
  }

  /** Part of a long envelope has come from the sender of this one. */
  public void arriving(Envelope sender) {
    if (role instanceof Follower follower
        && leader() != 0
        && sender.getFrom() == leader()
        && sender.getTerm() == node.term()
        && Gate.judge(node, leader(), sender) instanceof Admission.Admitted)
      follower.leaderIsSending(sender);
  }

  /**
   * Whether a snapshot under this envelope comes from our leader, and is worth storing. Behind a
   * stalled applier, one index after another would wait on the heap.
   */
  public boolean wantsSnapshot(Envelope offer) {
    return !node.applierStalled
        && Gate.judge(node, leader(), offer) instanceof Admission.Admitted
        && offer.getTerm() >= node.term();
  }

  /** Passes proposals to the leader of the given term, if that is still the present one. */
  public void propose(long term, List<Proposal> proposals) {
    if (term != node.term()) return;
    toLeader(node.to(leader()).setForward(Forward.newBuilder().addAllProposals(proposals)));
  }

  /** Asks for a {@link Effect.ReadReady}. The id must not be one that an earlier start used. */
  public void requestReadIndex(long id) {
    toLeader(node.to(leader()).setReadRequest(ReadRequest.newBuilder().setId(id)));
  }

  /** Makes one attempt at a call on the member taken for the leader, which may be this one. */
  public void call(long presumedLeader, LeaderCall call) {
    Envelope.Builder envelope = node.to(presumedLeader).setCall(call);
    if (presumedLeader == node.id()) {
      step(envelope.build());
    } else {
      node.send(envelope);
    }
  }

  public void answer(Effect.Asked asked, LeaderReply.Builder reply) {
    node.answer(asked.call(), reply);
  }

  /** Our connection to the peer closed and its port refuses another, so its process is gone. */
  public void peerGone(long id) {
    if (id != leader() || id == node.id()) return;
    role = new Follower(node);
    node.timer.hurry(node.now);
  }

  /** Cuts short the wait for a first leader. Pre-vote keeps this from unseating one. */
  public void hurry() {
    if (leader() == 0) node.timer.hurry(node.now);
  }

  public void written(long sequence) {
    node.disk.written(sequence, node.effects);
  }

  public void applied(long index) {
    node.applied = index;
  }

  /** While the host's applier is stalled, a leader looks for a successor whose own is not. */
  public void applierStalled(boolean stalled) {
    node.applierStalled = stalled;
  }

  /** If this member leads, it writes this time on the proposals that it appends. 0 writes none. */
  public void stampWith(long timeMillis) {
    node.logTime = timeMillis;
  }

  /** The time on the last proposal that it holds, committed or not, or 0. */
  public long latestStamp() {
    return node.log.latestTime();
  }

  /** Says whether the start of the log needs code that a newcomer may not have been given. */
  public void newcomersNeedSnapshot(boolean needed) {
    node.newcomersNeedSnapshot = needed;
  }

  public void snapshotEnded(Envelope offer) {
    if (offer.getTerm() != node.term() || !(role instanceof Leader leader)) return;
    Progress follower = leader.followers.find(offer.getTo());
    if (follower != null) follower.snapshotEnded();
  }

  /** The entries begin with the one that the request names, or else are none. */
  public void logRead(Effect.ReadLog request, List<Entry> entries) {
    if (request.term() != node.term() || !(role instanceof Leader leader)) return;
    Progress follower = leader.followers.find(request.follower());
    if (follower != null) follower.logRead(request.after(), entries);
  }

  /**
   * Forgets applied entries, but for a tail that spares slow followers a read of the disk. For one
   * that is catching up right now, the tail is bound by its size alone.
   */
  public void trim(long tailEntries, long tailBytes) {
    RaftLog log = node.log;
    long done = Math.min(node.applied, node.disk.durableIndex());
    if (done <= log.baseIndex()) return;
    long through =
        Math.max(Math.min(done - tailEntries, firstNeededIndex()), log.reachBack(done, tailBytes));
    if (through > log.baseIndex()) log.dropThrough(through);
  }

  public List<Effect> drain() {
    if (!node.knowsProtocolOf(node.configuration())) return refuseToRun();
    if (role instanceof Leader leader) leader.flush();
    node.leaveIfRemovedIn(node.settledConfiguration());
    if (node.isRemoved()) {
      if (role instanceof Leader leader) leader.abdicate();
      role = new Follower(node);
    }
    node.disk.nextWrite(node).ifPresent(node.effects::add);
    deliverCommitted();
    List<Effect> effects = List.copyOf(node.effects);
    node.effects.clear();
    return effects;
  }

  /** Nothing is applied or acknowledged from the entry on that brought in the version. */
  private List<Effect> refuseToRun() {
    node.effects.clear();
    if (refusedToRun) return List.of();
    refusedToRun = true;
    return List.of(new Effect.Halt(IdentityRemedies.ownProgramTooOld(node, node.configuration())));
  }

  private void deliverCommitted() {
    while (node.delivered < node.commit()
        && node.log.bytes(node.applied, node.delivered) < node.tuning.windowBytes()) {
      List<Entry> entries = node.log.slice(node.delivered, node.commit(), node.tuning.batchBytes());
      node.delivered += entries.size();
      node.effects.add(new Effect.Apply(entries));
    }
  }

  private void toLeader(Envelope.Builder envelope) {
    if (role instanceof Leader) {
      role = role.receive(envelope.build());
    } else if (leader() != 0) {
      node.send(envelope);
    }
  }

  private void step(Envelope envelope) {
    if (envelope.getTerm() > node.term() && !envelope.getVoteRequest().getPreVote()) {
      if (role instanceof Leader) node.timer.heardLeader(node.now);
      node.enterTerm(envelope.getTerm());
      role = new Follower(node);
    }
    if (envelope.hasVoteRequest()) {
      onVoteRequest(envelope);
    } else if (envelope.hasCallReply()) {
      node.effects.add(new Effect.Answered(envelope.getCallReply()));
      node.leaveIfRemovedIn(envelope.getCallReply().getMembers());
    } else if (envelope.hasCall()
        && !(role instanceof Leader && envelope.getTerm() == node.term())) {
      node.answer(envelope, LeaderReply.newBuilder().setRedirect(leader()));
    } else if (envelope.getTerm() == node.term() || envelope.hasVoteReply()) {
      // A pre-vote may be granted from an earlier term. The ballot tells whether it is fresh.
      role = role.receive(envelope);
    } else if (envelope.hasHeartbeat()) {
      // Our term on the answer is how a deposed leader finds out.
      node.send(node.replyTo(envelope).setHeartbeatReply(HeartbeatReply.getDefaultInstance()));
    }
  }

  /** Our own configuration has no say here, since it may lag behind the candidate's. */
  private void onVoteRequest(Envelope envelope) {
    VoteRequest request = envelope.getVoteRequest();
    boolean eligible =
        envelope.getTerm() >= node.term()
            && !node.log.isAheadOf(request.getLast())
            && (request.getFoundersCount() == 0 || node.isFounding());
    node.outranksCandidate |= leader() == 0 && node.log.isAheadOf(request.getLast());
    boolean free =
        request.getPreVote()
            ? leader() == 0
            : node.vote() == 0 || node.vote() == envelope.getFromIncarnation();
    if (eligible && free && !request.getPreVote()) {
      node.voteFor(envelope.getFromIncarnation());
      node.timer.restart(node.now);
      role = role instanceof Candidate ? new Follower(node) : role;
    }
    var reply =
        VoteReply.newBuilder()
            .setBallot(request.getBallot())
            .setGranted(eligible && free)
            .setProfile(node.self.profile());
    node.send(node.replyTo(envelope).setVoteReply(reply));
  }
}
