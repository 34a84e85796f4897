package dev.witan.raft;

import dev.witan.wire.log.Entry;
import dev.witan.wire.peer.Append;
import dev.witan.wire.peer.AppendRejected;
import dev.witan.wire.peer.Heartbeat;
import java.util.List;

/** The leader's picture of one follower, and the flow of entries to it. */
final class Progress {
  private enum Mode {
    /** Looking for the point where the logs agree, without sending entries. */
    PROBING,
    STREAMING,
    SENDING_SNAPSHOT
  }

  private final Node node;
  private final long id;

  // Most followers are level with a new leader, and the others say so at once.
  private Mode mode = Mode.STREAMING;

  private long match;
  private long sent;

  /** Entries after this and through {@link #sent} fill the window. */
  private long windowStart;

  private long sentCommit;
  private long matchAtLastBeat;
  private long commitAtLastBeat;
  private long commitTwoBeatsAgo;
  private long readRound;
  private long applied;
  private long heardAt;
  private boolean heard;
  private long noSnapshotBefore;

  /** The follower is presumed to hold the log through the given index. */
  Progress(Node node, long id, long presumed) {
    this.node = node;
    this.id = id;
    sent = presumed;
    windowStart = presumed;
    heardAt = node.now;
    commitAtLastBeat = node.commit();
    commitTwoBeatsAgo = node.commit();
  }

  long match() {
    return match;
  }

  /** What it last said that it had applied. 0 if it is stalled, or its release does not say. */
  long applied() {
    return applied;
  }

  long readRound() {
    return readRound;
  }

  /** Silent for a whole election timeout, counted from when this leader first knew of it. */
  boolean isOverdue() {
    return node.now - heardAt >= node.tuning.electionMillis();
  }

  long heardAt() {
    return heardAt;
  }

  boolean isLive() {
    return heard && !isOverdue();
  }

  /**
   * Under load a follower always trails a little, so it is held to a commit index two beats old.
   */
  boolean isCaughtUp() {
    return isLive() && mode == Mode.STREAMING && match > 0 && match >= commitTwoBeatsAgo;
  }

  /** The log after this index is what the follower still needs. */
  long needsAfter() {
    return mode == Mode.STREAMING ? windowStart : sent;
  }

  void heard() {
    heard = true;
    heardAt = node.now;
  }

  void confirmed(long round) {
    readRound = Math.max(readRound, round);
  }

  void reportedApplied(long index) {
    applied = index;
  }

  void accepted(long index) {
    match = Math.max(match, index);
    if (mode == Mode.STREAMING) {
      windowStart = Math.max(windowStart, index);
      sent = Math.max(sent, index);
    } else if (index >= sent) {
      mode = Mode.STREAMING;
      sent = match;
      windowStart = match;
      sentCommit = 0;
    }
  }

  void rejected(AppendRejected rejection) {
    long previous = rejection.getPreviousIndex();
    // One gap makes every append behind it fail, and only the first failure is news.
    boolean news =
        mode == Mode.STREAMING ? previous > match : mode == Mode.PROBING && previous == sent;
    if (!news) return;
    mode = Mode.PROBING;
    sent = Math.max(match, rejection.getHint());
    probe();
  }

  void snapshotEnded() {
    if (mode != Mode.SENDING_SNAPSHOT) return;
    mode = Mode.PROBING;
    noSnapshotBefore = node.now + node.tuning.electionMillis();
  }

  void sendHeartbeat(long round) {
    var heartbeat =
        Heartbeat.newBuilder().setCommit(Math.min(node.commit(), match)).setReadRound(round);
    node.send(node.to(id).setHeartbeat(heartbeat));
  }

  /**
   * Called once a heartbeat. An empty probe finds lost appends and lost acknowledgements alike,
   * without sending entries twice to a follower that is only slow.
   */
  void beat() {
    boolean stalled =
        mode == Mode.PROBING
            || (mode == Mode.STREAMING && match < sent && match == matchAtLastBeat);
    matchAtLastBeat = match;
    commitTwoBeatsAgo = commitAtLastBeat;
    commitAtLastBeat = node.commit();
    if (stalled && !isOverdue()) probe();
  }

  /** Sends what the window allows, or else news of the commit index. */
  void replicate() {
    if (mode != Mode.STREAMING || isOverdue()) return;
    RaftLog log = node.log;
    if (sent < log.baseIndex()) {
      mode = Mode.PROBING;
      probe();
      return;
    }
    while (sent < log.lastIndex() && log.bytes(windowStart, sent) < node.tuning.windowBytes()) {
      send(log.slice(sent, log.lastIndex(), node.tuning.batchBytes()), false);
    }
    if (Math.min(node.commit(), sent) > sentCommit) send(List.of(), false);
  }

  private void probe() {
    if (sent >= node.log.baseIndex()) {
      send(List.of(), true);
    } else if (isLive() && node.now >= noSnapshotBefore && node.applied >= node.foundingIndex) {
      // A restored backup alone would not tell its receiver who the members are.
      mode = Mode.SENDING_SNAPSHOT;
      sent = node.applied;
      node.effects.add(new Effect.SendSnapshot(node.to(id).build()));
    }
  }

  private void send(List<Entry> entries, boolean probe) {
    var append =
        Append.newBuilder()
            .setPrevious(node.log.positionAt(sent))
            .addAllEntries(entries)
            .setCommit(node.commit())
            .setProbe(probe);
    node.send(node.to(id).setAppend(append));
    sent += entries.size();
    sentCommit = Math.min(node.commit(), sent);
  }
}
