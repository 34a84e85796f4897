package dev.witan.member.observe;

import dev.witan.member.replica.MemberStatus;
import dev.witan.wire.peer.MembersReply;
import java.util.List;
import java.util.Map;

/**
 * What the members said of themselves when one of them asked.
 *
 * @param own the asker's picture, whose members were asked
 * @param answers by member id, the asker's among them. A member that gave none in time is missing
 * @param events those that the asker saw, and what the others saw of followers, oldest first
 */
public record PollResult(MemberStatus own, Map<Long, Answer> answers, List<ClusterEvent> events) {
  public record Answer(long term, MembersReply reply) {}
}
