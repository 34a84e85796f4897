package dev.witan.client;

import com.google.common.cache.CacheBuilder;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipRequest;
import java.util.concurrent.ConcurrentMap;

/**
 * The member that each of an embedded member's latest leaves was first meant for. Under discovery a
 * removed member rejoins with a new id, which a retry must not remove in its turn.
 */
public final class LeaveTargets {
  private static final int REMEMBERED = 256;

  private final ConcurrentMap<String, Long> byRequestId =
      CacheBuilder.newBuilder()
          .concurrencyLevel(1)
          .maximumSize(REMEMBERED)
          .<String, Long>build()
          .asMap();

  /** Makes a leave name its member. The request must have an id. */
  public MembershipRequest aim(MembershipRequest request, long presentId) {
    if (!(request.change() instanceof MembershipChange.Leave leave)) return request;
    long leaver =
        byRequestId.computeIfAbsent(request.requestId().orElseThrow(), first -> presentId);
    return new MembershipRequest(
        new MembershipChange.LeaveById(leaver, leave.deleteData()),
        request.requestId(),
        request.timeout(),
        request.forward());
  }
}
