package dev.witan.edge.status;

import com.google.common.collect.Lists;
import dev.witan.api.MemberInfo;
import dev.witan.edge.rpc.RecentTraffic;
import dev.witan.health.Diagnosis;
import dev.witan.health.Verdict;
import dev.witan.member.observe.ClusterEvent;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.MemberStatus;
import dev.witan.raft.config.Configurations;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCounters;
import dev.witan.store.machine.MachineSummaries;
import dev.witan.store.machine.SubscriberLag;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.EndedCall;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.peer.Vitals;
import dev.witan.wire.v1.ListMachinesResponse;
import dev.witan.wire.v1.MachineSummary;
import dev.witan.wire.v1.TopicSummary;
import java.net.URI;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * All that the status page shows, as its script gets it. Ids are in hex, and empty for none. Times
 * are milliseconds since 1970, and lists of what happened begin with the latest.
 *
 * @param traffic for each second, the fields of {@link RecentTraffic.Second}, oldest first
 */
record Overview(
    long now,
    String self,
    String cluster,
    boolean auth,
    Diagnosis.Condition condition,
    Verdict verdict,
    String leader,
    int spare,
    List<Row> members,
    List<MachineFigures> machines,
    List<TopicFigures> topics,
    List<ClusterEvent> events,
    List<Ended> calls,
    List<List<Long>> traffic) {

  private static final int MAX_CALLS = 30;

  record Row(
      String id,
      String name,
      MemberInfo.Role role,
      List<String> clientUrls,
      List<String> peerUrls,
      Diagnosis.State state,
      @Nullable Figures figures) {}

  /** What a member that answered says of itself. The sizes are 0 from a release without vitals. */
  record Figures(
      String follows,
      long applied,
      long lag,
      long size,
      long counted,
      long quota,
      boolean heapBound) {}

  /** No id, command or error is here, since any user may see the page, and only root those. */
  record MachineFigures(
      String name,
      MachineSummary.Kind kind,
      int version,
      long entities,
      long timers,
      long size,
      long quota,
      double rate,
      long failed,
      long kept,
      List<String> awaited) {
    static MachineFigures of(MachineSummary machine) {
      return new MachineFigures(
          machine.getName(),
          machine.getKind(),
          machine.getVersion(),
          machine.getEntities(),
          machine.getTimers(),
          machine.getBytes(),
          machine.getQuotaBytes(),
          machine.getCommandsPerSecond(),
          machine.getFailedCommands(),
          machine.getKeptFailures(),
          machine.getAwaitedMembersList());
    }
  }

  /** The lag is that of the slowest subscriber. */
  record TopicFigures(String name, long events, long size, long quota, int subscribers, long lag) {
    static TopicFigures of(TopicSummary topic) {
      return new TopicFigures(
          topic.getName(),
          topic.getEvents(),
          topic.getBytes(),
          topic.getQuotaBytes(),
          topic.getSubscribersCount(),
          SubscriberLag.ofSlowest(topic));
    }
  }

  record Ended(
      long at,
      String madeAt,
      String change,
      String target,
      String outcome,
      String reason,
      String message,
      String requestId,
      int times) {}

  static Overview of(
      PollResult poll,
      Diagnosis diagnosis,
      StoreView view,
      MachineCounters counters,
      List<RecentTraffic.Second> traffic) {
    Configuration configuration = poll.own().configuration();
    ListMachinesResponse listing = MachineSummaries.of(view.machines(), counters, configuration);
    return new Overview(
        System.currentTimeMillis(),
        hex(poll.own().id()),
        hex(configuration.getClusterId()),
        view.access().isEnabled(),
        diagnosis.condition(),
        Verdict.of(diagnosis),
        hex(diagnosis.leader()),
        diagnosis.spare(),
        poll.own().members().stream().map(member -> row(member, poll, diagnosis)).toList(),
        Lists.transform(listing.getMachinesList(), MachineFigures::of),
        Lists.transform(listing.getTopicsList(), TopicFigures::of),
        Lists.reverse(poll.events()),
        calls(poll),
        traffic.stream()
            .map(second -> List.of(second.calls(), second.failed(), second.p50(), second.p99()))
            .toList());
  }

  private static Row row(MemberInfo member, PollResult poll, Diagnosis diagnosis) {
    PollResult.Answer answer = poll.answers().get(member.id());
    return new Row(
        hex(member.id()),
        name(poll.own().configuration(), member.id()),
        member.role(),
        Lists.transform(member.clientUrls(), URI::toString),
        Lists.transform(member.peerUrls(), URI::toString),
        diagnosis.stateOf(member.id()),
        answer == null ? null : figures(answer.reply(), diagnosis.commit()));
  }

  private static Figures figures(MembersReply reply, long commit) {
    Vitals vitals = reply.getVitals();
    long applied = PollEvidence.applied(reply);
    return new Figures(
        hex(reply.getLeader()),
        applied,
        Math.max(0, commit - applied),
        vitals.getStoreBytes(),
        vitals.getCountedBytes(),
        vitals.getQuotaBytes(),
        vitals.getHeapBound());
  }

  private static List<Ended> calls(PollResult poll) {
    return poll.answers().entrySet().stream()
        .flatMap(
            member ->
                Lists.reverse(member.getValue().reply().getVitals().getCallsList()).stream()
                    .map(call -> ended(call, member.getKey(), poll.own().configuration())))
        .sorted(Comparator.comparingLong(Ended::at).reversed())
        .limit(MAX_CALLS)
        .toList();
  }

  private static Ended ended(EndedCall call, long madeAt, Configuration configuration) {
    return new Ended(
        call.getAt(),
        name(configuration, madeAt),
        call.getChange(),
        call.getTargetName().isEmpty()
            ? name(configuration, call.getTarget())
            : call.getTargetName(),
        call.getOutcome(),
        call.getReason(),
        call.getMessage(),
        call.getRequestId(),
        call.getTimes());
  }

  private static String name(Configuration configuration, long id) {
    return id == 0 ? "" : MemberStatus.nameIn(configuration, id);
  }

  private static String hex(long id) {
    return id == 0 ? "" : Configurations.hex(id);
  }
}
