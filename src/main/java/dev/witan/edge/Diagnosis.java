package dev.witan.edge;

import dev.witan.member.Roll;
import dev.witan.raft.Configurations;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.peer.Vitals;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * What a roll call says of the cluster. In doubt it errs on the side of bad news.
 *
 * @param leader the member that itself says it leads, in the latest term that any knows; or 0
 * @param commit the highest commit index that any member knows
 * @param spare how many more voters may fail before the quorum is lost
 */
record Diagnosis(
    Condition condition,
    long leader,
    long term,
    long commit,
    int voters,
    int quorum,
    int spare,
    Map<Long, State> states) {

  /** The first that holds. */
  enum Condition {
    REMOVED,
    FORMING,
    NO_QUORUM,
    NO_LEADER,
    ALARM,
    DEGRADED,
    NEAR_QUOTA,
    HEALTHY
  }

  /** The first that holds. */
  enum State {
    /** Added, and never heard from. */
    UNSTARTED,
    /** It does not answer here, and yet the leader hears it. */
    HEARD_BY_LEADER,
    UNREACHABLE,
    /** It answers here, and is out of touch with the leader. */
    CUT_OFF,
    /** It has not applied what was committed at the roll call before. */
    BEHIND,
    UP
  }

  private static final double NEARLY_FULL = 0.8;

  /** Under load every member trails a little, so it is held to an earlier commit index. */
  static Diagnosis of(Roll roll, boolean alarmed, long earlierCommit) {
    Collection<Roll.Answer> answers = roll.answers().values();
    long term = answers.stream().mapToLong(Roll.Answer::term).reduce(roll.own().term(), Math::max);
    long commit = answers.stream().mapToLong(answer -> answer.reply().getCommit()).max().orElse(0);
    List<Peer> voters = Configurations.voters(roll.own().configuration());
    int quorum = Configurations.quorumOf(voters.size());
    boolean quorumAnswers =
        Configurations.isQuorum(roll.own().configuration(), roll.answers()::containsKey);
    long claimant = claimant(roll, term);
    // A leader takes an election timeout to find out that it has been left alone.
    long leader = claimant == roll.own().id() && !quorumAnswers ? 0 : claimant;

    var states = new HashMap<Long, State>();
    for (Peer peer : roll.own().configuration().getMembersList())
      states.put(peer.getId(), stateOf(peer, roll, leader, earlierCommit));
    long working =
        voters.stream()
            .map(voter -> states.get(voter.getId()))
            .filter(state -> state == State.UP || state == State.BEHIND)
            .count();

    Condition condition;
    if (roll.own().isRemoved()) condition = Condition.REMOVED;
    else if (roll.own().configuration().getClusterId() == 0 || voters.isEmpty())
      condition = Condition.FORMING;
    else if (leader == 0) condition = quorumAnswers ? Condition.NO_LEADER : Condition.NO_QUORUM;
    else if (alarmed) condition = Condition.ALARM;
    else if (states.values().stream().anyMatch(state -> state != State.UP))
      condition = Condition.DEGRADED;
    else if (answers.stream().anyMatch(Diagnosis::isNearQuota)) condition = Condition.NEAR_QUOTA;
    else condition = Condition.HEALTHY;
    int spare = (int) Math.max(0, working - quorum);
    return new Diagnosis(condition, leader, term, commit, voters.size(), quorum, spare, states);
  }

  /** A release without vitals tells only what it knows to be committed. */
  static long applied(MembersReply reply) {
    return reply.hasVitals() ? reply.getVitals().getApplied() : reply.getCommit();
  }

  private static long claimant(Roll roll, long term) {
    for (var member : roll.answers().entrySet()) {
      Roll.Answer answer = member.getValue();
      if (answer.term() == term && answer.reply().getLeader() == member.getKey())
        return member.getKey();
    }
    return 0;
  }

  private static State stateOf(Peer peer, Roll roll, long leader, long earlierCommit) {
    Roll.Answer answer = roll.answers().get(peer.getId());
    Roll.Answer leaders = roll.answers().get(leader);
    boolean unheard =
        leaders != null && leaders.reply().getVitals().getUnheardList().contains(peer.getId());
    if (answer == null) {
      if (peer.getIncarnation() == 0 && !peer.getVoter()) return State.UNSTARTED;
      boolean heard = leaders != null && leaders.reply().hasVitals() && !unheard;
      return heard && leader != roll.own().id() ? State.HEARD_BY_LEADER : State.UNREACHABLE;
    }
    if (leader != 0 && (unheard || answer.reply().getLeader() != leader)) return State.CUT_OFF;
    return applied(answer.reply()) < earlierCommit ? State.BEHIND : State.UP;
  }

  private static boolean isNearQuota(Roll.Answer answer) {
    Vitals vitals = answer.reply().getVitals();
    return vitals.getCountedBytes() > NEARLY_FULL * vitals.getQuotaBytes();
  }
}
