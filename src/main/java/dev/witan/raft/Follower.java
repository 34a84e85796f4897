package dev.witan.raft;

import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.peer.Append;
import dev.witan.wire.peer.AppendAccepted;
import dev.witan.wire.peer.AppendRejected;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.HandOver;
import dev.witan.wire.peer.Heartbeat;
import dev.witan.wire.peer.HeartbeatReply;
import java.util.Optional;

/** Copies a leader's log, or waits for there to be one. */
final class Follower implements Role {
  private final RaftState node;
  private long leader;
  private long heardAt;
  private long answeredAt;

  Follower(RaftState node) {
    this.node = node;
  }

  static boolean isFromLeader(Envelope envelope) {
    return envelope.hasHandOver()
        || envelope.hasHeartbeat()
        || envelope.hasAppend()
        || envelope.hasSnapshot();
  }

  @Override
  public long leader() {
    return leader;
  }

  @Override
  public Role receive(Envelope envelope) {
    if (isFromLeader(envelope)) {
      leader = envelope.getFrom();
      heardAt = node.now;
      node.outranksCandidate = false;
      node.timer.heardLeader(node.now);
    }
    switch (envelope.getBodyCase()) {
      case HEARTBEAT -> onHeartbeat(envelope);
      case APPEND -> onAppend(envelope);
      case SNAPSHOT -> onSnapshot(envelope);
      case READ_REPLY ->
          node.effects.add(
              new Effect.ReadReady(
                  envelope.getReadReply().getId(), envelope.getReadReply().getIndex()));
      case HAND_OVER -> {
        HandOver handOver = envelope.getHandOver();
        return Candidate.stand(node, handOver.hasRemoval() ? handOver.getRemoval() : null);
      }
      default -> {}
    }
    return this;
  }

  @Override
  public Role tick() {
    if (node.now - heardAt >= node.tuning.electionMillis()) leader = 0;
    return node.timer.fires(node.now) ? Candidate.canvass(node) : this;
  }

  /**
   * The leader's heartbeats wait behind a long envelope, whose bytes stand in for them. The answer
   * keeps its quorum, and confirms no read.
   */
  void leaderIsSending(Envelope sender) {
    heardAt = node.now;
    node.timer.heardLeader(node.now);
    if (node.now - answeredAt >= node.tuning.heartbeatMillis()) answerHeartbeat(sender, 0);
  }

  private void onHeartbeat(Envelope envelope) {
    Heartbeat heartbeat = envelope.getHeartbeat();
    if (heartbeat.getCommit() > node.log.lastIndex()) {
      node.effects.add(new Effect.Halt(IdentityRemedies.rolledBack(node, heartbeat.getCommit())));
      return;
    }
    node.commitThrough(heartbeat.getCommit());
    answerHeartbeat(envelope, heartbeat.getReadRound());
  }

  private void answerHeartbeat(Envelope envelope, long readRound) {
    answeredAt = node.now;
    var reply = HeartbeatReply.newBuilder().setReadRound(readRound);
    if (!node.applierStalled) reply.setApplied(node.applied);
    Optional<Profile> published =
        Configurations.find(node.configuration(), node.id()).map(Peer::getProfile);
    if (!published.equals(Optional.of(node.self.profile()))) reply.setProfile(node.self.profile());
    node.send(node.replyTo(envelope).setHeartbeatReply(reply));
  }

  private void onAppend(Envelope envelope) {
    Append append = envelope.getAppend();
    long previous = append.getPrevious().getIndex();
    // What is committed is in every later leader's log, even where ours no longer holds it.
    if (previous > node.commit() && !node.log.holds(previous, append.getPrevious().getTerm())) {
      var rejection =
          AppendRejected.newBuilder().setPreviousIndex(previous).setHint(hint(previous));
      node.send(node.replyTo(envelope).setAppendRejected(rejection));
      return;
    }
    // Dropping is safe: the leader's next probe finds the gap.
    if (node.isBacklogged(node.commit())) return;

    for (Entry entry : append.getEntriesList()) {
      long index = entry.getIndex();
      if (index <= node.commit() || node.log.holds(index, entry.getTerm())) continue;
      if (index <= node.log.lastIndex()) {
        node.log.dropFrom(index);
        node.disk.replacedFrom(index);
      }
      node.log.append(entry);
    }
    long matched = Math.max(previous + append.getEntriesCount(), node.commit());
    node.commitThrough(Math.min(append.getCommit(), matched));
    if (append.getEntriesCount() > 0 || append.getProbe()) accept(envelope, matched);
  }

  /** Skips a whole term of doubtful entries at once, in place of one round trip for each. */
  private long hint(long rejected) {
    if (rejected > node.log.lastIndex()) return node.log.lastIndex();
    long doubtfulTerm = node.log.termAt(rejected);
    long index = rejected - 1;
    while (index > node.commit() && node.log.termAt(index) == doubtfulTerm) index--;
    return index;
  }

  private void onSnapshot(Envelope envelope) {
    SnapshotMeta meta = envelope.getSnapshot().getMeta();
    long index = meta.getPosition().getIndex();
    // A log that reaches the snapshot is kept: entries after it may have been acknowledged.
    if (index > node.commit() && !node.log.holds(index, meta.getPosition().getTerm())) {
      node.log.restartAfter(meta);
      node.disk.replacedFrom(node.commit() + 1);
      node.disk.restartedAfter(meta.getPosition());
      node.delivered = index;
      node.effects.add(new Effect.Restore(meta));
    }
    node.commitThrough(index);
    accept(envelope, node.commit());
  }

  private void accept(Envelope envelope, long index) {
    node.sendWhenDurable(
        index,
        node.replyTo(envelope).setAppendAccepted(AppendAccepted.newBuilder().setIndex(index)));
  }
}
