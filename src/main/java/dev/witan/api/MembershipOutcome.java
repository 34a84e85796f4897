package dev.witan.api;

import java.util.List;
import java.util.Optional;

/** How a membership call ended. There is always exactly one of these, whoever leaves meanwhile. */
public sealed interface MembershipOutcome {
  /**
   * The caller's, or the one minted for it. A retry with this id never changes the members twice.
   */
  String requestId();

  /** The member that the call is about, or 0 if there is none. For an addition, its new id. */
  long memberId();

  /** Committed. */
  record Ok(String requestId, long memberId, List<MemberInfo> members)
      implements MembershipOutcome {
    public Ok {
      members = List.copyOf(members);
    }
  }

  /** Refused, and nothing changed. The message names cause and remedy. */
  record ClusterChangeNotPermitted(
      String requestId, long memberId, RefusalReason reason, String message)
      implements MembershipOutcome {
    /** Whether waiting can help. */
    public boolean retryable() {
      return reason.retryable();
    }
  }

  /** No leader accepted the call, and nothing changed. Retry, at the hinted member if any. */
  record NotLeader(String requestId, long memberId, Optional<MemberInfo> leader)
      implements MembershipOutcome {}

  /**
   * A leader may have accepted the call, then left or fell silent. The change may still commit, so
   * retry the same change with the same request id.
   */
  record LeaderGone(String requestId, long memberId) implements MembershipOutcome {}
}
