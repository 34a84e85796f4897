package dev.witan.raft;

import static com.google.common.base.Preconditions.checkState;

import com.google.protobuf.ByteString;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.raft.log.DurableState;
import dev.witan.raft.log.RaftLog;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.LeaderReply;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import java.util.random.RandomGenerator;

/** What a member keeps whatever its role, and the rules that hold for changing it. */
final class RaftState {
  final MemberIdentity self;
  final Tuning tuning;
  final ChangeRules rules;
  final RandomGenerator random;
  final Predicate<ByteString> mayChangeMembers;
  final RaftLog log;
  final Durability disk;
  final ElectionTimer timer;
  final long foundingIndex;

  /** For the founding entry: the clock if the restored data asks for that, or else 0. */
  final LongSupplier foundingMicros;

  final List<Effect> effects = new ArrayList<>();

  /** A candidate needed this member's vote, and lacked entries that it has. Reset by a leader. */
  boolean outranksCandidate;

  /** Milliseconds of running since the start, as the host's ticks tell them. */
  long now;

  /** The last index handed to the host to apply, and the last that it has applied. */
  long delivered;

  long applied;

  boolean applierStalled;

  /** What a leader writes on the proposals that it appends, or 0. */
  long logTime;

  /** Whether a follower with an empty log is to get a snapshot, though the whole log is at hand. */
  boolean newcomersNeedSnapshot;

  private final long seedClusterId;
  private boolean removed;
  private long term;
  private long vote;
  private long commit;

  RaftState(
      MemberIdentity self,
      Tuning tuning,
      ChangeRules rules,
      RandomGenerator random,
      DurableState state,
      Configuration seed,
      Predicate<ByteString> mayChangeMembers,
      LongSupplier clockMicros) {
    this.mayChangeMembers = mayChangeMembers;
    this.self = self;
    this.tuning = tuning;
    this.rules = rules;
    this.random = random;
    seedClusterId = seed.getClusterId();
    foundingIndex = state.foundingIndex();
    foundingMicros = state.snapshot().getRestoration().getBeginsAtClock() ? clockMicros : () -> 0;
    log = new RaftLog(state, seed);
    disk = new Durability(state);
    timer = new ElectionTimer(tuning, random);
    term = state.term();
    vote = state.vote();
    commit = state.commit();
    delivered = state.snapshot().getPosition().getIndex();
    applied = delivered;
  }

  long id() {
    return self.id();
  }

  long term() {
    return term;
  }

  long vote() {
    return vote;
  }

  long commit() {
    return commit;
  }

  /** In effect: the latest in the log, committed or not. */
  Configuration configuration() {
    return log.latestConfiguration();
  }

  /**
   * The latest that no leader can take back. The founding one is such: every founder agreed to it.
   */
  Configuration settledConfiguration() {
    return log.configurationAt(Math.max(commit, foundingIndex));
  }

  /**
   * A joiner's log may begin in a cluster that its own was forced out of, so the log alone cannot
   * say.
   */
  long clusterId() {
    Configuration latest = configuration();
    boolean logKnowsBetter =
        seedClusterId == 0
            || (latest.getClusterId() != seedClusterId
                && latest.getFormerClusterIdsList().contains(seedClusterId));
    return logKnowsBetter ? latest.getClusterId() : seedClusterId;
  }

  /** Whether this member votes, or did before a change that is not yet committed. */
  boolean isVoterOrWas() {
    return Configurations.isVoter(configuration(), id())
        || Configurations.isVoter(settledConfiguration(), id());
  }

  boolean knowsProtocolOf(Configuration configuration) {
    return ProtocolVersion.of(self.profile()) >= ProtocolVersion.inEffect(configuration);
  }

  boolean isRemoved() {
    return removed;
  }

  /** Whether the committed configuration shows that the member is out of our cluster. */
  boolean provesRemoval(Configuration committed, long member) {
    return committed.getClusterId() == clusterId() && committed.getRemovedList().contains(member);
  }

  void leaveIfRemovedIn(Configuration committed) {
    if (removed || !provesRemoval(committed, id())) return;
    removed = true;
    effects.add(new Effect.Removed(committed));
  }

  void answer(Envelope call, LeaderReply.Builder reply) {
    reply.setOrigin(call.getCall().getOrigin()).setAttempt(call.getCall().getAttempt());
    if (call.getFrom() == id()) {
      effects.add(new Effect.Answered(reply.build()));
    } else {
      send(replyTo(call).setCallReply(reply));
    }
  }

  boolean isFounding() {
    return clusterId() == 0;
  }

  /** Warns if so. Votes go to incarnations, so two members with one could both win a term. */
  boolean isCopy(long member, long incarnation, Collection<Peer> known) {
    for (Peer other : known) {
      if (other.getId() == member || other.getIncarnation() != incarnation) continue;
      effects.add(new Effect.Warn(IdentityRemedies.copies(this, other.getId(), member)));
      return true;
    }
    return false;
  }

  void enterTerm(long newTerm) {
    checkState(newTerm > term, "Term %s is not after %s", newTerm, term);
    term = newTerm;
    vote = 0;
    disk.termChanged();
  }

  void voteFor(long incarnation) {
    vote = incarnation;
    disk.voteChanged();
  }

  void commitThrough(long index) {
    commit = Math.max(commit, index);
  }

  /** Whether the disk or the applier is so far behind that the log must not grow. */
  boolean isBacklogged(long through) {
    return log.bytes(Math.min(applied, disk.durableIndex()), through) > tuning.backlogBytes();
  }

  void append(Entry.Builder entry) {
    log.append(entry.setIndex(log.lastIndex() + 1).setTerm(term).build());
  }

  Envelope.Builder to(long id) {
    return Envelope.newBuilder()
        .setClusterId(clusterId())
        .setFrom(id())
        .setFromIncarnation(self.incarnation())
        .setTo(id)
        .setToIncarnation(incarnationOf(id))
        .setTerm(term)
        .setProtocolVersion(self.profile().getProtocolVersion());
  }

  /**
   * 0 if unknown. A member is served until its removal commits, and a founder that lacks entry 1
   * listens only to those who name its disk.
   */
  private long incarnationOf(long id) {
    return Configurations.find(configuration(), id)
        .or(() -> Configurations.find(settledConfiguration(), id))
        .map(Peer::getIncarnation)
        .orElse(0L);
  }

  Envelope.Builder replyTo(Envelope request) {
    return to(request.getFrom()).setToIncarnation(request.getFromIncarnation());
  }

  void send(Envelope.Builder envelope) {
    sendWhenDurable(0, envelope);
  }

  void sendWhenDurable(long index, Envelope.Builder envelope) {
    disk.send(index, envelope.build(), effects);
  }
}
