package dev.witan.member;

import static dev.witan.member.MemberStatus.nameIn;
import static dev.witan.raft.Configurations.describe;
import static java.util.stream.Collectors.joining;

import dev.witan.raft.Configurations;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Tells the log and the annals of each election, alarm and change of members, once. */
final class Chronicle {
  private static final long REPEAT_MILLIS = 30_000;

  private final MemberLog log;
  private final Metrics metrics;
  private final Annals annals;
  private final Map<String, Long> warnedAt = new HashMap<>();
  private MemberStatus last = MemberStatus.UNKNOWN;
  private List<AlarmMember> lastAlarms = List.of();
  private long leaderLostAt;

  Chronicle(MemberLog log, Metrics metrics, Annals annals) {
    this.annals = annals;
    this.metrics = metrics;
    this.log = log;
  }

  void observe(MemberStatus status) {
    Configuration configuration = status.configuration();
    if (status.leader() != 0
        && (status.leader() != last.leader() || status.term() != last.term())) {
      String who =
          status.leader() == status.id()
              ? "This member"
              : "Member " + describe(configuration, status.leader());
      metrics.leaderChanges.inc();
      log.info("%s leads in term %d".formatted(who, status.term()));
      noteLeader(status);
    } else if (status.leader() == 0 && last.leader() == status.id()) {
      log.info("This member no longer leads");
      noteLoss("%s no longer leads");
    } else if (status.leader() == 0 && last.leader() != 0) {
      log.info("Lost the leader, " + describe(configuration, last.leader()));
      noteLoss("Lost the leader, %s");
    }
    if (configuration.getClusterId() != 0
        && configuration.getMembersCount() > 0
        && !configuration.equals(last.configuration())
        && !roster(configuration).equals(roster(last.configuration()))) {
      log.info(roster(configuration));
      noteMembers(last.configuration(), configuration);
    }
    last = status;
  }

  void observe(List<AlarmMember> alarms) {
    if (alarms.equals(lastAlarms)) return;
    for (AlarmMember alarm : alarms) {
      if (lastAlarms.contains(alarm)) continue;
      annals.note(
          Event.Kind.ALARM,
          "%s raised %s"
              .formatted(nameIn(last.configuration(), alarm.getMemberID()), alarm.getAlarm()));
      String remedy =
          alarm.getAlarm() == AlarmType.NOSPACE
              ? "Delete keys and compact, or raise --quota-backend-bytes"
              : "Do as that member's log advises";
      log.warn(
          "Writes are refused, because member %s raised the %s alarm. %s, then run 'etcdctl alarm disarm'."
              .formatted(
                  describe(last.configuration(), alarm.getMemberID()), alarm.getAlarm(), remedy));
    }
    if (alarms.isEmpty()) {
      log.info("No alarm is raised any more");
      annals.note(Event.Kind.NO_ALARM, "No alarm is raised any more");
    }
    lastAlarms = alarms;
  }

  /** A standing problem is repeated now and then, not with each message that shows it. */
  void warn(String message, long now) {
    warnedAt.values().removeIf(time -> now - time >= REPEAT_MILLIS);
    if (warnedAt.putIfAbsent(message, now) == null) log.warn(message);
  }

  void awaitFounders(List<Peer> unreached, long now) {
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

  private void noteLeader(MemberStatus status) {
    String text =
        "%s leads in term %d"
            .formatted(nameIn(status.configuration(), status.leader()), status.term());
    if (last.leader() == 0 && leaderLostAt != 0) {
      long millis = Shared.now() - leaderLostAt;
      text +=
          ", after %s without a leader"
              .formatted(millis < 10_000 ? millis + " ms" : millis / 1000 + " s");
    }
    annals.note(Event.Kind.LEADER, text);
  }

  private void noteLoss(String format) {
    leaderLostAt = Shared.now();
    annals.note(
        Event.Kind.NO_LEADER, format.formatted(nameIn(last.configuration(), last.leader())));
  }

  private void noteMembers(Configuration before, Configuration after) {
    // The first members that a start hears of are no change.
    if (before.getClusterId() == 0 || before.getMembersCount() == 0) return;
    for (Peer member : after.getMembersList()) {
      Optional<Peer> former = Configurations.find(before, member.getId());
      String name = nameIn(after, member.getId());
      if (former.isEmpty()) annals.note(Event.Kind.MEMBERS, name + " was added");
      else if (member.getVoter() && !former.get().getVoter())
        annals.note(Event.Kind.MEMBERS, name + " became a voter");
    }
    for (Peer member : before.getMembersList()) {
      if (Configurations.find(after, member.getId()).isEmpty())
        annals.note(Event.Kind.MEMBERS, nameIn(before, member.getId()) + " was removed");
    }
  }

  private static String roster(Configuration configuration) {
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
