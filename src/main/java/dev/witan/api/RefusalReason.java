package dev.witan.api;

/** Why a membership call was refused. Later releases may add reasons. */
public enum RefusalReason {
  /** Changes take turns, and another has not committed yet. */
  CHANGE_IN_PROGRESS(true),
  /** A new leader has yet to commit an entry of its own term. */
  LEADER_NOT_READY(true),
  /** Too few of the resulting voters answer the leader. */
  WOULD_LOSE_QUORUM(true),
  LEARNER_NOT_CAUGHT_UP(true),
  /** The voter that would take the lead is silent or behind. */
  SUCCESSOR_NOT_READY(true),
  LAST_VOTER(false),
  TOO_MANY_LEARNERS(false),
  NOT_A_LEARNER(false),
  NOT_A_VOTER(false),
  UNKNOWN_MEMBER(false),
  PEER_URL_IN_USE(false),
  INVALID_REQUEST(false),
  /** The caller was no longer root when the call reached the leader. */
  PERMISSION_DENIED(false);

  private final boolean retryable;

  RefusalReason(boolean retryable) {
    this.retryable = retryable;
  }

  /** Whether the same call may succeed later, with nothing mended. */
  public boolean retryable() {
    return retryable;
  }
}
