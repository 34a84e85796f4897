package dev.witan.raft;

import java.util.List;

/**
 * How well a member is in touch with the others. It is for operators, and decides nothing.
 *
 * @param silenceMillis since a follower last heard a leader, or a leader last heard a quorum
 * @param voted whether it has voted in the present term, and so saw that term's election
 * @param unheard as {@link Raft#unheardMembers}
 * @param silent as {@link Raft#silentMembers}
 * @param late from a leader, the members that it has not heard for half an election timeout
 */
public record Contact(
    long silenceMillis, boolean voted, List<Long> unheard, List<Long> silent, List<Long> late) {
  public static final Contact NONE = new Contact(0, false, List.of(), List.of(), List.of());

  static Contact of(RaftState node, Role role) {
    boolean voted = node.vote() != 0;
    if (!(role instanceof Leader leader))
      return new Contact(
          node.now - node.timer.leaderHeardAt(), voted, List.of(), List.of(), List.of());
    Followers followers = leader.followers;
    long lateSince = node.now - node.tuning.electionMillis() / 2;
    return new Contact(
        node.now - followers.reachedByQuorum(node.now, Progress::heardAt),
        voted,
        followers.those(follower -> !follower.isLive()),
        followers.those(Progress::isOverdue),
        followers.those(follower -> follower.heardAt() <= lateSince));
  }
}
