package dev.witan.health;

import static dev.witan.raft.config.Configurations.quorumOf;
import static java.util.Objects.requireNonNull;

import dev.witan.health.Evidence.Leader;
import dev.witan.health.Evidence.Member;
import dev.witan.health.Evidence.Report;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** How a cluster is, by the evidence. In doubt it errs on the side of bad news. */
public final class Diagnosis {
  /** The first that holds. */
  public enum Condition {
    REMOVED,
    FORMING,
    NO_QUORUM,
    NO_LEADER,
    ALARM,
    /** The leader has stopped applying. */
    STALLED,
    DEGRADED,
    NEAR_QUOTA,
    HEALTHY
  }

  /** The first that holds. */
  public enum State {
    /** Added, and never heard from. */
    UNSTARTED,
    /** It does not answer the observing member, and yet it leads, or the leader hears it. */
    SILENT_HERE,
    UNREACHABLE,
    /** It applies nothing while committed entries wait. */
    STALLED,
    /** It answers here, and is out of touch with the leader. */
    CUT_OFF,
    /** It has not applied what was committed a moment ago. */
    BEHIND,
    UP
  }

  private static final double NEARLY_FULL = 0.8;

  private final Evidence evidence;
  private final long term;
  private final long leader;
  private final Map<Long, State> states;

  public Diagnosis(Evidence evidence) {
    this.evidence = evidence;
    term =
        evidence.reports().values().stream()
            .mapToLong(Report::term)
            .reduce(evidence.proven().map(Leader::term).orElse(0L), Math::max);
    leader = evidence.proven().map(Leader::id).orElseGet(this::reportedLeader);
    states = evidence.members().stream().collect(Collectors.toMap(Member::id, this::judge));
  }

  public Evidence evidence() {
    return evidence;
  }

  /** 0 for none. */
  public long leader() {
    return leader;
  }

  /** The latest that any member knows. */
  public long term() {
    return term;
  }

  /** The highest commit index that any member knows. */
  public long commit() {
    return evidence.reports().values().stream().mapToLong(Report::commit).max().orElse(0);
  }

  public int voters() {
    return evidence.voters().size();
  }

  public int quorum() {
    return quorumOf(voters());
  }

  /** How many more voters may fail. One that cannot be seen to work counts as failed. */
  public int spare() {
    long working =
        evidence.voters().stream()
            .map(voter -> stateOf(voter.id()))
            .filter(state -> state == State.UP || state == State.BEHIND)
            .count();
    return leader == 0 ? 0 : (int) Math.max(0, working - quorum());
  }

  public State stateOf(long member) {
    return requireNonNull(states.get(member));
  }

  public Condition condition() {
    if (evidence.observerRemoved()) return Condition.REMOVED;
    if (evidence.cluster() == 0 || voters() == 0) return Condition.FORMING;
    if (leader == 0) return quorumAnswers() ? Condition.NO_LEADER : Condition.NO_QUORUM;
    if (!evidence.alarms().isEmpty()) return Condition.ALARM;
    if (states.get(leader) == State.STALLED) return Condition.STALLED;
    if (states.values().stream().anyMatch(state -> state != State.UP)) return Condition.DEGRADED;
    return evidence.reports().values().stream().anyMatch(Diagnosis::isNearQuota)
        ? Condition.NEAR_QUOTA
        : Condition.HEALTHY;
  }

  public boolean quorumAnswers() {
    return evidence.answeringVoters() >= quorum();
  }

  /**
   * A leader speaks for itself. If it does not answer here its followers' word is taken, since they
   * forget it within an election timeout, and it steps down as soon without a quorum.
   */
  private long reportedLeader() {
    long named =
        evidence.reports().values().stream()
            .filter(report -> report.term() == term && report.leader() != 0)
            .map(Report::leader)
            .findAny()
            .orElse(0L);
    boolean denies = evidence.reportOf(named).filter(own -> own.leader() != named).isPresent();
    // A leader takes an election timeout to find out that it has been left alone.
    boolean alone = named == evidence.observer() && !quorumAnswers();
    return denies || alone ? 0 : named;
  }

  private State judge(Member member) {
    Optional<Set<Long>> unheard = evidence.reportOf(leader).flatMap(Report::unheard);
    if (!member.answers()) {
      if (!member.started() && !member.voter()) return State.UNSTARTED;
      boolean runs =
          member.id() == leader || unheard.filter(ids -> !ids.contains(member.id())).isPresent();
      boolean askedByFollower = evidence.observer() != 0 && evidence.observer() != leader;
      return runs && askedByFollower ? State.SILENT_HERE : State.UNREACHABLE;
    }
    Report report = evidence.reports().get(member.id());
    if (report != null && report.stalledMillis() > 0) return State.STALLED;
    if (leader == 0) return State.UP;
    // A follower may hear a leader that its own messages do not reach.
    boolean oneWay =
        unheard.orElse(Set.of()).contains(member.id())
            || (member.id() == evidence.observer() && evidence.reportOf(leader).isEmpty());
    if (report == null || report.leader() != leader || oneWay) return State.CUT_OFF;
    return report.applied() < evidence.earlierCommit() ? State.BEHIND : State.UP;
  }

  static boolean isNearQuota(Report report) {
    return report.countedBytes() > NEARLY_FULL * report.quotaBytes();
  }
}
