package dev.witan.cli;

import static dev.witan.raft.Configurations.quorumOf;
import static java.util.Comparator.comparingLong;

import dev.witan.wire.etcd.StatusResponse;
import dev.witan.wire.v1.ClusterMember;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * What the members' client ports told {@code witan status}, and what follows from it. The names of
 * conditions and states are the status page's, which has the peers' view in place of this one.
 *
 * @param answering the members that answered at all. Without a leader they take no login, so some
 *     may have no status
 * @param silences why each of the others gave no answer
 * @param quorate whether a call that needs a quorum succeeded
 * @param commit the highest commit index that was known before the statuses were taken
 */
record Survey(
    long cluster,
    Roster roster,
    Set<Long> answering,
    Map<Long, StatusResponse> statuses,
    Map<Long, String> silences,
    boolean quorate,
    long commit) {

  /** The first that holds. */
  enum Condition {
    FORMING,
    NO_QUORUM,
    NO_LEADER,
    ALARM,
    DEGRADED,
    HEALTHY
  }

  /** The first that holds. */
  enum State {
    UNSTARTED,
    UNREACHABLE,
    CUT_OFF,
    BEHIND,
    UP
  }

  record Alarm(String type, long member) {}

  /** Listing the alarms needs a quorum, but a status has them among its errors. */
  private static final Pattern ALARM = Pattern.compile("(?:memberID:(\\d+) +)?alarm:(\\w+)");

  Condition condition() {
    if (cluster == 0) return Condition.FORMING;
    if (!quorate) return answeringVoters() < quorum() ? Condition.NO_QUORUM : Condition.NO_LEADER;
    if (!alarms().isEmpty()) return Condition.ALARM;
    boolean allUp = roster.members().stream().allMatch(member -> stateOf(member) == State.UP);
    return allUp ? Condition.HEALTHY : Condition.DEGRADED;
  }

  State stateOf(ClusterMember member) {
    if (!answering.contains(member.getId())) {
      boolean unstarted =
          member.getName().isEmpty() && member.getRole() != ClusterMember.Role.voter;
      return unstarted ? State.UNSTARTED : State.UNREACHABLE;
    }
    if (!quorate) return State.UP;
    Optional<StatusResponse> status = statusOf(member);
    if (status.isEmpty() || status.get().getLeader() != leader()) return State.CUT_OFF;
    return lag(status.get()) > 0 ? State.BEHIND : State.UP;
  }

  Optional<StatusResponse> statusOf(ClusterMember member) {
    return Optional.ofNullable(statuses.get(member.getId()));
  }

  long lag(StatusResponse status) {
    return Math.max(0, commit - status.getRaftAppliedIndex());
  }

  /** 0 for none. One that has been left alone takes a while to notice, so it does not count. */
  long leader() {
    return statuses.values().stream()
        .filter(status -> quorate && status.getLeader() != 0)
        .max(comparingLong(StatusResponse::getRaftTerm))
        .map(StatusResponse::getLeader)
        .orElse(0L);
  }

  long term() {
    return statuses.values().stream().mapToLong(StatusResponse::getRaftTerm).max().orElse(0);
  }

  int quorum() {
    return quorumOf(roster.voters().size());
  }

  long answeringVoters() {
    return roster.voters().stream().filter(voter -> answering.contains(voter.getId())).count();
  }

  /** How many more voters may fail. One that cannot be seen to work counts as failed. */
  int spare() {
    return quorate ? Math.max(0, workingVoters() - quorum()) : 0;
  }

  /** Whether the quorum includes voters that cannot be seen from here. */
  boolean isPartlyHidden() {
    return quorate && answeringVoters() < quorum();
  }

  /** The member that a lost quorum is best recovered from, if any told how far it is. */
  Optional<ClusterMember> furthestAhead() {
    return roster.members().stream()
        .filter(member -> statusOf(member).isPresent())
        .max(comparingLong(member -> statusOf(member).orElseThrow().getRaftIndex()));
  }

  /** A member that is behind may still show an alarm that has been cleared. */
  List<Alarm> alarms() {
    return statuses.values().stream()
        .max(comparingLong(StatusResponse::getRaftAppliedIndex))
        .stream()
        .flatMap(status -> status.getErrorsList().stream())
        .flatMap(error -> ALARM.matcher(error).results())
        .map(
            found ->
                new Alarm(
                    found.group(2),
                    found.group(1) == null ? 0 : Long.parseUnsignedLong(found.group(1))))
        .toList();
  }

  private int workingVoters() {
    return (int)
        roster.voters().stream()
            .map(this::stateOf)
            .filter(state -> state == State.UP || state == State.BEHIND)
            .count();
  }
}
