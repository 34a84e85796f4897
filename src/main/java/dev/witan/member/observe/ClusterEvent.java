package dev.witan.member.observe;

/**
 * Something that a member saw happen to its cluster.
 *
 * @param at milliseconds since 1970
 */
public record ClusterEvent(long at, Kind kind, String text) {
  public enum Kind {
    /** An election that this member had a part in. */
    LEADER,
    /** A leader that may have been elected long ago. */
    FOUND_LEADER,
    NO_LEADER,
    FOLLOWER_LOST,
    FOLLOWER_BACK,
    MEMBERS,
    ALARM,
    NO_ALARM
  }
}
