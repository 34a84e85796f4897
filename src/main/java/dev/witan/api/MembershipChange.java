package dev.witan.api;

import java.util.List;
import java.util.OptionalLong;

/** What a membership call asks for. */
public sealed interface MembershipChange {
  /** Adds a learner that the leader promotes once it has started and caught up. */
  record AddVoter(List<String> peerUrls) implements MembershipChange {
    public AddVoter {
      peerUrls = List.copyOf(peerUrls);
    }
  }

  record AddLearner(List<String> peerUrls) implements MembershipChange {
    public AddLearner {
      peerUrls = List.copyOf(peerUrls);
    }
  }

  record Promote(long memberId) implements MembershipChange {}

  record Remove(long memberId) implements MembershipChange {}

  /**
   * Removes the embedded member that is asked. A client from {@code Witan.connect} refuses it,
   * since a retry could reach another member: send that a {@link LeaveById}.
   *
   * @param deleteData whether it also deletes its log and snapshots, once the removal is committed
   */
  record Leave(boolean deleteData) implements MembershipChange {}

  /**
   * Removes the member with this id, whichever member is asked.
   *
   * @param deleteData whether it also deletes its log and snapshots, which it does only if it takes
   *     the call itself. A client tries it first, if it is among the endpoints
   */
  record LeaveById(long memberId, boolean deleteData) implements MembershipChange {}

  record UpdatePeerUrls(long memberId, List<String> peerUrls) implements MembershipChange {
    public UpdatePeerUrls {
      peerUrls = List.copyOf(peerUrls);
    }
  }

  /**
   * Makes the given voter the leader, or else the best placed one that does not lead now. Only a
   * transfer that names the voter can be retried, so only that takes a request id.
   */
  record TransferLeadership(OptionalLong memberId) implements MembershipChange {}

  /** Changes nothing, and shows every change that was committed before the call. */
  record ListMembers() implements MembershipChange {}
}
