package dev.witan.api;

import java.time.Duration;
import java.util.Optional;

/**
 * A membership call.
 *
 * @param requestId makes a retry safe; at most 128 characters, and minted if absent
 * @param timeout by when the call ends in an outcome; at most ten minutes
 * @param forward whether a member that does not lead passes the call on, or says so at once
 */
public record MembershipRequest(
    MembershipChange change, Optional<String> requestId, Duration timeout, boolean forward) {
  /** A call that is forwarded, and ends within five seconds. */
  public static MembershipRequest of(MembershipChange change) {
    return new MembershipRequest(change, Optional.empty(), Duration.ofSeconds(5), true);
  }

  public MembershipRequest withRequestId(String id) {
    return new MembershipRequest(change, Optional.of(id), timeout, forward);
  }

  public MembershipRequest withTimeout(Duration limit) {
    return new MembershipRequest(change, requestId, limit, forward);
  }

  public MembershipRequest withoutForwarding() {
    return new MembershipRequest(change, requestId, timeout, false);
  }
}
