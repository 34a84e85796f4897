package dev.witan.member.replica;

import dev.witan.api.MembershipRequest;
import dev.witan.wire.peer.Change;
import dev.witan.wire.store.Caller;
import java.util.UUID;

/**
 * A membership request as a member takes it. One without an id is given one.
 *
 * @param patient whether to wait out refusals that pass by themselves, for callers that cannot see
 *     a reason
 * @param details what only the member's own code may add to the change
 * @param deadline on the clock that {@link Replica#tick} is given
 */
public record MembershipCall(
    MembershipRequest request, Caller caller, boolean patient, Change details, long deadline) {
  public MembershipCall {
    if (request.requestId().isEmpty())
      request = request.withRequestId(UUID.randomUUID().toString());
  }

  /** One that begins at the time {@code now}. */
  public static MembershipCall of(
      MembershipRequest request, Caller caller, boolean patient, long now) {
    return new MembershipCall(
        request,
        caller,
        patient,
        Change.getDefaultInstance(),
        now + MembershipRequests.boundedTimeout(request).toMillis());
  }

  public MembershipCall with(Change.Builder added) {
    return new MembershipCall(request, caller, patient, added.build(), deadline);
  }
}
