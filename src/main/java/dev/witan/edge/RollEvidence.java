package dev.witan.edge;

import com.google.common.collect.Maps;
import dev.witan.health.Evidence;
import dev.witan.member.MemberStatus;
import dev.witan.member.Roll;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.peer.Vitals;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Reads a roll call as evidence of the cluster's health. */
final class RollEvidence {
  private RollEvidence() {}

  static Evidence of(Roll roll, List<AlarmMember> alarms, long earlierCommit) {
    MemberStatus own = roll.own();
    return new Evidence(
        own.configuration().getClusterId(),
        own.id(),
        own.isRemoved(),
        own.configuration().getMembersList().stream().map(peer -> member(peer, roll)).toList(),
        Map.copyOf(Maps.transformValues(roll.answers(), RollEvidence::report)),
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

  private static Evidence.Member member(Peer peer, Roll roll) {
    return new Evidence.Member(
        peer.getId(),
        MemberStatus.nameIn(roll.own().configuration(), peer.getId()),
        peer.getPeerUrlsList(),
        peer.getVoter(),
        peer.getIncarnation() != 0,
        roll.answers().containsKey(peer.getId()),
        "");
  }

  private static Evidence.Report report(Roll.Answer answer) {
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
