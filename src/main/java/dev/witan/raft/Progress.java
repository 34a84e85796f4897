package dev.witan.raft;

import dev.witan.raft.log.RaftLog;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Position;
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
    /** Waiting for the host to read entries that have left the heap. */
    READING_LOG,
    SENDING_SNAPSHOT
  }

  /** A follower may fall silent to load a snapshot, and then needs what was written meanwhile. */
  private static final long LOADING_MILLIS = 5 * 60_000;

  private final RaftState node;
  private final long id;

  // Most followers are level with a new leader, and the others say so at once.
  private Mode mode = Mode.STREAMING;

  private long match;
  private long sent;

  /** Entries after this and through {@link #sent} fill the window. */
  private long windowStart;

  /**
   * The last entries that were read from disk for it lie after the index and through the position.
   */
  private long readAfter;

  private Position readThrough = Position.getDefaultInstance();
  private long sentCommit;
  private long matchAtLastBeat;
  private long commitAtLastBeat;
  private long commitTwoBeatsAgo;
  private long readRound;
  private long applied;
  private long heardAt;
  private boolean heard;
  private long noSnapshotBefore;
  private long loadingUntil;

  /** The follower is presumed to hold the log through the given index. */
  Progress(RaftState node, long id, long presumed) {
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

  /** Whether the log is worth keeping for it. */
  boolean isExpected() {
    return isLive() || node.now < loadingUntil;
  }

  /** The log after this index is what the follower still needs. */
  long needsAfter() {
    if (mode == Mode.STREAMING) return windowStart;
    return awaitsWhatWasRead() ? Math.max(readAfter, match) : sent;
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
    } else if (index >= sent && mode != Mode.READING_LOG) {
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
        mode == Mode.STREAMING
            ? previous > match
            : mode == Mode.PROBING
                && (previous == sent || (awaitsWhatWasRead() && previous == readAfter));
    if (!news) return;
    readThrough = Position.getDefaultInstance();
    mode = Mode.PROBING;
    sent = Math.max(match, rejection.getHint());
    probe();
  }

  /** Sends them and waits, so that one window at a time is on the heap. Without any, a snapshot. */
  void logRead(long after, List<Entry> entries) {
    if (mode != Mode.READING_LOG || after != sent) return;
    mode = Mode.PROBING;
    if (entries.size() < 2) {
      offerSnapshot();
      return;
    }
    readAfter = after;
    int start = 1;
    long bytes = 0;
    for (int end = 1; end <= entries.size(); end++) {
      long weight = end < entries.size() ? RaftLog.weightOf(entries.get(end)) : 0;
      if (end == entries.size() || (end > start && bytes + weight > node.tuning.batchBytes())) {
        send(positionOf(entries.get(start - 1)), entries.subList(start, end), false);
        start = end;
        bytes = 0;
      }
      bytes += weight;
    }
    readThrough = positionOf(entries.get(entries.size() - 1));
  }

  void snapshotEnded() {
    if (mode != Mode.SENDING_SNAPSHOT) return;
    mode = Mode.PROBING;
    noSnapshotBefore = node.now + node.tuning.electionMillis();
    loadingUntil = node.now + LOADING_MILLIS;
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
    // What has left the heap unacknowledged cannot be weighed, and so counts as a full window.
    while (sent < log.lastIndex()
        && windowStart >= log.baseIndex()
        && log.bytes(windowStart, sent) < node.tuning.windowBytes()) {
      send(log.slice(sent, log.lastIndex(), node.tuning.batchBytes()), false);
    }
    if (Math.min(node.commit(), sent) > sentCommit) send(List.of(), false);
  }

  private void probe() {
    if (sent >= node.log.baseIndex() && (sent > 0 || !node.newcomersNeedSnapshot)) {
      send(List.of(), true);
    } else if (awaitsWhatWasRead()) {
      send(readThrough, List.of(), true);
    } else if (sent == 0) {
      // The whole log may need versions of state machines that a newcomer was never given.
      offerSnapshot();
    } else if (isLive()) {
      mode = Mode.READING_LOG;
      node.effects.add(new Effect.ReadLog(node.term(), id, sent, node.tuning.windowBytes()));
    }
  }

  private boolean awaitsWhatWasRead() {
    return mode == Mode.PROBING && sent == readThrough.getIndex() && match < sent;
  }

  private static Position positionOf(Entry entry) {
    return RaftLog.position(entry.getIndex(), entry.getTerm());
  }

  private void offerSnapshot() {
    // A restored backup alone would not tell its receiver who the members are.
    if (isLive() && node.now >= noSnapshotBefore && node.applied >= node.foundingIndex) {
      mode = Mode.SENDING_SNAPSHOT;
      sent = node.applied;
      node.effects.add(new Effect.SendSnapshot(node.to(id).build()));
    }
  }

  private void send(List<Entry> entries, boolean probe) {
    send(node.log.positionAt(sent), entries, probe);
  }

  private void send(Position previous, List<Entry> entries, boolean probe) {
    var append =
        Append.newBuilder()
            .setPrevious(previous)
            .addAllEntries(entries)
            .setCommit(node.commit())
            .setProbe(probe);
    node.send(node.to(id).setAppend(append));
    sent += entries.size();
    sentCommit = Math.min(node.commit(), sent);
  }
}
