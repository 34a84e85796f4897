package dev.witan.raft;

import dev.witan.wire.peer.Envelope;

/** What a member is in one term. Each step returns the role that follows, often the same. */
sealed interface Role permits Follower, Candidate, Leader {
  /** The leader that this member believes to be alive, or 0. */
  long leader();

  /** Takes an admitted envelope of the present term. */
  Role receive(Envelope envelope);

  Role tick();
}
