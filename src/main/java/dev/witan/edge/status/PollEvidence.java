package dev.witan.edge.status;

import com.google.common.collect.Maps;
import dev.witan.health.Evidence;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.MemberStatus;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.peer.Vitals;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads a poll of the members as evidence of the cluster's health. */
public final class PollEvidence {
  private PollEvidence() {}

  public static Evidence of(PollResult poll, List<AlarmMember> alarms, long earlierCommit) {
    MemberStatus own = poll.own();
    return new Evidence(
        own.configuration().getClusterId(),
        own.id(),
        own.isRemoved(),
        own.configuration().getMembersList().stream().map(peer -> member(peer, poll)).toList(),
        Map.copyOf(Maps.transformValues(poll.answers(), PollEvidence::report)),
        Optional.empty(),
        alarms.stream()
            .map(alarm -> new Evidence.Alarm(alarm.getAlarm().name(), alarm.getMemberID()))
            .toList(),
        earlierCommit);
  }

  /** A release without vitals tells only what it knows to be committed. */
  static long applied(MembersReply reply) {
    return reply.hasVitals() ? reply.getVitals().getApplied() : reply.getCommit();
  }

  private static Evidence.Member member(Peer peer, PollResult poll) {
    return new Evidence.Member(
        peer.getId(),
        MemberStatus.nameIn(poll.own().configuration(), peer.getId()),
        peer.getPeerUrlsList(),
        peer.getVoter(),
        peer.getIncarnation() != 0,
        poll.answers().containsKey(peer.getId()),
        "");
  }

  private static Evidence.Report report(PollResult.Answer answer) {
    MembersReply reply = answer.reply();
    Vitals vitals = reply.getVitals();
    return new Evidence.Report(
        answer.term(),
        reply.getLeader(),
        reply.getCommit(),
        applied(reply),
        vitals.getStalledMillis(),
        vitals.getCountedBytes(),
        vitals.getQuotaBytes(),
        vitals.getHeapBound(),
        reply.hasVitals() ? Optional.of(Set.copyOf(vitals.getUnheardList())) : Optional.empty());
  }
}
