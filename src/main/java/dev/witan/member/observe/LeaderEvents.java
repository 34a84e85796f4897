package dev.witan.member.observe;

import static dev.witan.member.replica.MemberStatus.nameIn;

import dev.witan.member.replica.MemberStatus;
import java.util.Locale;
import java.util.OptionalLong;

/**
 * Notes in the recent events each leader that a member gains or loses, and how long it had none.
 */
final class LeaderEvents {
  private final RecentEvents recentEvents;
  private MemberStatus last = MemberStatus.UNKNOWN;

  /** The election of this term, and of those before, is no news. */
  private long knownTerm = -1;

  /** A silent leader is given up only an election timeout after this. */
  private OptionalLong leaderHeardAt = OptionalLong.empty();

  LeaderEvents(RecentEvents recentEvents) {
    this.recentEvents = recentEvents;
  }

  void observe(MemberStatus status, long now) {
    // A vote that is found at the start was cast by an earlier process.
    if (knownTerm < 0) knownTerm = status.leads() ? 0 : status.term();
    if (status.leader() != 0) {
      if (status.leader() != last.leader() || status.term() != last.term()) noteLeader(status, now);
      knownTerm = status.term();
      leaderHeardAt = OptionalLong.of(now - status.contact().silenceMillis());
    } else if (last.leader() != 0) {
      String name = nameIn(last.configuration(), last.leader());
      recentEvents.note(
          ClusterEvent.Kind.NO_LEADER,
          last.leads() ? name + " no longer leads" : "Lost the leader, " + name);
    }
    last = status;
  }

  /** A member that had no part in the election cannot tell when it was, nor who led meanwhile. */
  private void noteLeader(MemberStatus status, long now) {
    boolean elected = status.term() > knownTerm && status.contact().voted();
    String text =
        (elected ? "%s leads in term %d" : "Found %s leading in term %d")
            .formatted(nameIn(status.configuration(), status.leader()), status.term());
    if (last.leader() == 0 && leaderHeardAt.isPresent()) {
      text +=
          (elected ? ", after %s without a leader" : ", after %s without word from a leader")
              .formatted(duration(now - leaderHeardAt.getAsLong()));
    }
    recentEvents.note(elected ? ClusterEvent.Kind.LEADER : ClusterEvent.Kind.FOUND_LEADER, text);
  }

  private static String duration(long millis) {
    if (millis < 1000) return millis + " ms";
    return String.format(Locale.ROOT, millis < 10_000 ? "%.1f s" : "%.0f s", millis / 1000.0);
  }
}
