package dev.witan.member.observe;

import static dev.witan.member.replica.MemberStatus.nameIn;
import static dev.witan.raft.config.Configurations.describe;
import static java.util.stream.Collectors.joining;

import dev.witan.member.replica.MemberStatus;
import dev.witan.member.upkeep.Quota;
import dev.witan.net.Clocks;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tells the log and the recent events of each election, alarm and change of members, once. */
public final class EventLogger {
  private static final long REPEAT_MILLIS = 30_000;

  private final MemberLog log;
  private final Metrics metrics;
  private final RecentEvents recentEvents;
  private final LeaderEvents leaderEvents;
  private final FollowerEvents followerEvents;
  private final Map<String, Long> warnedAt = new HashMap<>();
  private MemberStatus last = MemberStatus.UNKNOWN;
  private List<AlarmMember> lastAlarms = List.of();

  /** Where the log ended at the start. What is replayed from there happened in an earlier run. */
  private long startIndex = Long.MAX_VALUE;

  private boolean hasApplied;

  public EventLogger(MemberLog log, Metrics metrics, RecentEvents recentEvents) {
    this.recentEvents = recentEvents;
    this.metrics = metrics;
    this.log = log;
    leaderEvents = new LeaderEvents(recentEvents);
    followerEvents = new FollowerEvents(log, recentEvents);
  }

  public void observe(MemberStatus status) {
    Configuration configuration = status.configuration();
    if (startIndex == Long.MAX_VALUE) startIndex = status.lastEntry().getIndex();
    if (status.leader() != 0
        && (status.leader() != last.leader() || status.term() != last.term())) {
      String who =
          status.leader() == status.id()
              ? "This member"
              : "Member " + describe(configuration, status.leader());
      metrics.leaderChanges.inc();
      log.info("%s leads in term %d".formatted(who, status.term()));
    } else if (status.leader() == 0 && last.leader() == status.id()) {
      log.info("This member no longer leads");
    } else if (status.leader() == 0 && last.leader() != 0) {
      log.info("Lost the leader, " + describe(configuration, last.leader()));
    }
    leaderEvents.observe(status, Clocks.millis());
    followerEvents.observe(status);
    if (configuration.getClusterId() != 0
        && configuration.getMembersCount() > 0
        && !configuration.equals(last.configuration())
        && !describeMembers(configuration).equals(describeMembers(last.configuration()))) {
      log.info(describeMembers(configuration));
      noteMembers(last.configuration(), configuration);
    }
    last = status;
  }

  public void observe(List<AlarmMember> alarms, Quota.Use nearest) {
    // The first state holds the snapshot's alarms.
    boolean replayed = !hasApplied || last.appliedIndex() < startIndex;
    hasApplied = true;
    if (alarms.equals(lastAlarms)) return;
    for (AlarmMember alarm : alarms) {
      if (lastAlarms.contains(alarm)) continue;
      recentEvents.note(
          ClusterEvent.Kind.ALARM,
          (replayed ? "Found that %s had raised %s" : "%s raised %s")
              .formatted(nameIn(last.configuration(), alarm.getMemberID()), alarm.getAlarm()));
      String remedy;
      if (alarm.getAlarm() != AlarmType.NOSPACE) remedy = "Do as that member's log advises";
      else if (alarm.getMemberID() == last.id())
        remedy =
            "It has met %s. Delete keys and compact, or %s"
                .formatted(nearest.name(), nearest.remedy());
      else
        remedy =
            "'witan status' says whether it met --quota-backend-bytes or its heap's limit. Delete keys and compact, or raise that";
      log.warn(
          "Writes are refused, because member %s raised the %s alarm. %s, then run 'etcdctl alarm disarm'."
              .formatted(
                  describe(last.configuration(), alarm.getMemberID()), alarm.getAlarm(), remedy));
    }
    if (alarms.isEmpty()) {
      log.info("No alarm is raised any more");
      recentEvents.note(ClusterEvent.Kind.NO_ALARM, "No alarm is raised any more");
    }
    lastAlarms = alarms;
  }

  /** A standing problem is repeated now and then, not with each message that shows it. */
  public void warn(String message, long now) {
    warnedAt.values().removeIf(time -> now - time >= REPEAT_MILLIS);
    if (warnedAt.putIfAbsent(message, now) == null) log.warn(message);
  }

  public void awaitFounders(List<Peer> unreached, long now) {
    if (unreached.isEmpty()) return;
    warn(
        unreached.stream()
            .map(
                peer ->
                    peer.getProfile().getName() + " at " + String.join(" ", peer.getPeerUrlsList()))
            .collect(
                joining(
                    ", ",
                    "A new cluster needs every founder for its first election. Waiting for ",
                    "")),
        now);
  }

  private void noteMembers(Configuration before, Configuration after) {
    // Changes that a start replays are old, and so are those from before this member was added.
    if (before.getClusterId() == 0
        || last.commitIndex() < startIndex
        || Configurations.find(before, last.id()).isEmpty()) return;
    for (Peer member : after.getMembersList()) {
      Optional<Peer> former = Configurations.find(before, member.getId());
      String name = nameIn(after, member.getId());
      if (former.isEmpty()) recentEvents.note(ClusterEvent.Kind.MEMBERS, name + " was added");
      else if (member.getVoter() && !former.get().getVoter())
        recentEvents.note(ClusterEvent.Kind.MEMBERS, name + " became a voter");
    }
    for (Peer member : before.getMembersList()) {
      if (Configurations.find(after, member.getId()).isEmpty())
        recentEvents.note(
            ClusterEvent.Kind.MEMBERS, nameIn(before, member.getId()) + " was removed");
    }
  }

  private static String describeMembers(Configuration configuration) {
    return configuration.getMembersList().stream()
        .map(
            member ->
                describe(configuration, member.getId())
                    + (member.getVoter() ? "" : " as learner")
                    + " at "
                    + String.join(" ", member.getPeerUrlsList()))
        .collect(
            joining(
                ", ", "Cluster " + Configurations.hex(configuration.getClusterId()) + " has ", ""));
  }
}
