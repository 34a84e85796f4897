package dev.witan.member;

/**
 * Something that a member saw happen to its cluster.
 *
 * @param at milliseconds since 1970
 */
public record Event(long at, Kind kind, String text) {
  public enum Kind {
    LEADER,
    NO_LEADER,
    MEMBERS,
    ALARM,
    NO_ALARM
  }
}
