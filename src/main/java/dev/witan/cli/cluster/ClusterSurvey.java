package dev.witan.cli.cluster;

import static java.util.Comparator.comparingLong;

import com.google.common.collect.Maps;
import dev.witan.health.Diagnosis;
import dev.witan.health.Evidence;
import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.etcd.WitanStatus;
import dev.witan.wire.v1.ClusterMember;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * What the members' client ports told {@code witan status}.
 *
 * @param answering the members that answered at all. Without a leader they take no login, so some
 *     may have no status
 * @param silences why each of the others gave no answer
 * @param leader one that was shown to have a quorum. One that is left alone takes a while to notice
 * @param commit the highest commit index that was known before the statuses were taken
 */
record ClusterSurvey(
    long cluster,
    MemberTable table,
    Set<Long> answering,
    Map<Long, StatusResponse> statuses,
    Map<Long, String> silences,
    Evidence.Leader leader,
    long commit) {

  /** Listing the alarms needs a quorum, but a status has them among its errors. */
  private static final Pattern ALARM = Pattern.compile("(?:memberID:(\\d+) +)?alarm:(\\w+)");

  Diagnosis diagnosis() {
    return new Diagnosis(
        new Evidence(
            cluster,
            0,
            false,
            table.members().stream().map(this::member).toList(),
            Map.copyOf(Maps.transformValues(statuses, ClusterSurvey::report)),
            Optional.of(leader),
            alarms(),
            commit));
  }

  Optional<StatusResponse> statusOf(ClusterMember member) {
    return Optional.ofNullable(statuses.get(member.getId()));
  }

  long lag(StatusResponse status) {
    return Math.max(0, commit - status.getRaftAppliedIndex());
  }

  private Evidence.Member member(ClusterMember member) {
    return new Evidence.Member(
        member.getId(),
        MemberTable.label(member),
        member.getPeerUrlsList(),
        member.getRole() == ClusterMember.Role.voter,
        !member.getName().isEmpty(),
        answering.contains(member.getId()),
        silences.getOrDefault(member.getId(), ""));
  }

  private static Evidence.Report report(StatusResponse status) {
    WitanStatus more = status.getWitanStatus();
    return new Evidence.Report(
        status.getRaftTerm(),
        status.getLeader(),
        status.getRaftIndex(),
        status.getRaftAppliedIndex(),
        more.getStalledMillis(),
        more.getCountedBytes(),
        more.getLimitBytes() > 0 ? more.getLimitBytes() : status.getDbSizeQuota(),
        more.getHeapBound(),
        status.hasWitanStatus()
            ? Optional.of(Set.copyOf(more.getUnheardList()))
            : Optional.empty());
  }

  /** A member that is behind may still show an alarm that has been cleared. */
  private List<Evidence.Alarm> alarms() {
    return statuses.values().stream()
        .max(comparingLong(StatusResponse::getRaftAppliedIndex))
        .stream()
        .flatMap(status -> status.getErrorsList().stream())
        .flatMap(error -> ALARM.matcher(error).results())
        .map(
            found ->
                new Evidence.Alarm(
                    found.group(2),
                    found.group(1) == null ? 0 : Long.parseUnsignedLong(found.group(1))))
        .toList();
  }
}
