package dev.witan.member.observe;

import static dev.witan.member.replica.MemberStatus.nameIn;

import dev.witan.member.replica.MemberStatus;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Tells the log and the recent events of each follower that a leader stops hearing, or hears again.
 */
final class FollowerEvents {
  private final MemberLog log;
  private final RecentEvents recentEvents;
  private final Set<Long> lost = new HashSet<>();
  private MemberStatus last = MemberStatus.UNKNOWN;

  FollowerEvents(MemberLog log, RecentEvents recentEvents) {
    this.log = log;
    this.recentEvents = recentEvents;
  }

  void observe(MemberStatus status) {
    if (status.leads()) {
      noteLosses(status, status.contact().silent());
      noteReturns(status);
    } else if (status.leader() != 0) {
      // A return that another leader sees is that one's to tell.
      lost.clear();
    } else if (status.term() == last.term()) {
      // A leader steps down in the very tick in which it misses the follower that made its quorum.
      noteLosses(status, last.contact().late());
    }
    last = status;
  }

  private void noteLosses(MemberStatus status, List<Long> missed) {
    for (long id : missed) {
      if (hasRun(status.configuration(), id) && lost.add(id))
        note(ClusterEvent.Kind.FOLLOWER_LOST, "%s lost touch with %s", status, id);
    }
  }

  private void noteReturns(MemberStatus status) {
    for (long id : List.copyOf(lost)) {
      if (status.contact().unheard().contains(id)) continue;
      lost.remove(id);
      // A member that was removed is no longer missed, either.
      if (hasRun(status.configuration(), id))
        note(ClusterEvent.Kind.FOLLOWER_BACK, "%s hears %s again", status, id);
    }
  }

  private static boolean hasRun(Configuration members, long id) {
    return Configurations.find(members, id)
        .filter(member -> member.getIncarnation() != 0)
        .isPresent();
  }

  private void note(ClusterEvent.Kind kind, String format, MemberStatus status, long follower) {
    Configuration members = status.configuration();
    String text = format.formatted(nameIn(members, status.id()), nameIn(members, follower));
    log.info(text);
    recentEvents.note(kind, text);
  }
}
