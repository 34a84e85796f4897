package dev.witan.raft;

import static com.google.common.base.Preconditions.checkState;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import java.util.ArrayList;
import java.util.List;
import java.util.random.RandomGenerator;

/** What a member keeps whatever its role, and the rules that hold for changing it. */
final class Node {
  final Identity self;
  final Tuning tuning;
  final RandomGenerator random;
  final RaftLog log;
  final Durability disk;
  final ElectionTimer timer;
  final List<Effect> effects = new ArrayList<>();

  /** Milliseconds of running since the start, as the host's ticks tell them. */
  long now;

  /** The last index handed to the host to apply, and the last that it has applied. */
  long delivered;

  long applied;

  private long term;
  private long vote;
  private long commit;

  Node(
      Identity self,
      Tuning tuning,
      RandomGenerator random,
      DurableState state,
      Configuration seed) {
    this.self = self;
    this.tuning = tuning;
    this.random = random;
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

  /** The latest that no leader can take back. Entry 1 is such, since every founder agreed to it. */
  Configuration settledConfiguration() {
    return log.configurationAt(Math.max(commit, 1));
  }

  long clusterId() {
    return configuration().getClusterId();
  }

  boolean isFounding() {
    return clusterId() == 0;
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
        .setToIncarnation(
            Configurations.find(configuration(), id).map(Peer::getIncarnation).orElse(0L))
        .setTerm(term);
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
