package dev.witan.raft;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds a successor for a leader whose applier is stalled, and which so expires no lease. */
final class StallHandOver {
  private final RaftState node;
  private final Followers followers;

  /** Since when each follower has been past {@link #mark}. */
  private final Map<Long, Long> aheadSince = new HashMap<>();

  /**
   * The commit index when the stall was noticed, or 0. The entry that blocks is at or below it. Our
   * applied index would not do: members batch differently, so those that are stuck on the same
   * entry report different ones.
   */
  private long mark;

  private long nextAttempt;

  StallHandOver(RaftState node, Followers followers) {
    this.node = node;
    this.followers = followers;
  }

  /** Called on each tick. */
  Optional<Long> successor() {
    if (!node.applierStalled) {
      mark = 0;
      aheadSince.clear();
      return Optional.empty();
    }
    if (mark == 0) mark = node.commit();
    List<Long> ahead = followers.those(follower -> follower.isLive() && follower.applied() >= mark);
    aheadSince.keySet().retainAll(ahead);
    ahead.forEach(id -> aheadSince.putIfAbsent(id, node.now));
    if (node.now < nextAttempt) return Optional.empty();

    // A command that is slow everywhere ends a little sooner on some member, which is no better.
    long election = node.tuning.electionMillis();
    Optional<Long> successor =
        followers.bestVoter(id -> node.now - aheadSince.getOrDefault(id, node.now) >= election);
    // An attempt that fails holds up writes for an election timeout, so they get time in between.
    if (successor.isPresent()) nextAttempt = node.now + 4 * election;
    return successor;
  }
}
