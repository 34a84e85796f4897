package dev.witan.member.observe;

import com.google.common.base.Ascii;
import com.google.common.base.CaseFormat;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.EndedCall;
import dev.witan.wire.peer.FollowerEvent;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;

/** The latest events and membership calls at one member. Whoever reads them takes no lock. */
public final class RecentEvents {
  public static final int MAX_EVENTS = 50;
  public static final int MAX_CALLS = 20;

  /** A call may be refused for the very length of its text. */
  private static final int MAX_TEXT_CHARS = 300;

  private volatile List<ClusterEvent> events = List.of();
  private volatile List<EndedCall> calls = List.of();

  /** Oldest first. */
  public List<ClusterEvent> events() {
    return events;
  }

  /** Only a leader sees these, so the other members ask for them. */
  public List<FollowerEvent> followerEvents() {
    return events.stream()
        .filter(
            event ->
                event.kind() == ClusterEvent.Kind.FOLLOWER_LOST
                    || event.kind() == ClusterEvent.Kind.FOLLOWER_BACK)
        .map(
            event ->
                FollowerEvent.newBuilder()
                    .setAt(event.at())
                    .setBack(event.kind() == ClusterEvent.Kind.FOLLOWER_BACK)
                    .setText(shorten(event.text()))
                    .build())
        .toList();
  }

  /** The latest of this member's events and of those that others told, oldest first. */
  public List<ClusterEvent> eventsWith(Stream<FollowerEvent> told) {
    Stream<ClusterEvent> others =
        told.map(
            event ->
                new ClusterEvent(
                    event.getAt(),
                    event.getBack()
                        ? ClusterEvent.Kind.FOLLOWER_BACK
                        : ClusterEvent.Kind.FOLLOWER_LOST,
                    event.getText()));
    List<ClusterEvent> all =
        Stream.concat(events.stream(), others)
            .sorted(Comparator.comparingLong(ClusterEvent::at))
            .toList();
    return all.subList(Math.max(0, all.size() - MAX_EVENTS), all.size());
  }

  /** Oldest first. */
  public List<EndedCall> calls() {
    return calls;
  }

  /** Only the member's actor calls this. */
  public void note(ClusterEvent.Kind kind, String text) {
    events = append(events, new ClusterEvent(System.currentTimeMillis(), kind, text), MAX_EVENTS);
  }

  /** Retries are folded into one, so that they do not push out all else. */
  public synchronized void note(
      MembershipChange change, MembershipOutcome outcome, Configuration before) {
    if (change instanceof MembershipChange.ListMembers) return;
    var call =
        EndedCall.newBuilder()
            .setChange(inLowerCase(change))
            .setTarget(outcome.memberId())
            .setOutcome(inLowerCase(outcome));
    Configurations.find(before, outcome.memberId())
        .ifPresent(target -> call.setTargetName(shorten(target.getProfile().getName())));
    if (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refused)
      call.setReason(Ascii.toLowerCase(refused.reason().name()))
          .setMessage(shorten(refused.message()));

    EndedCall last = calls.isEmpty() ? EndedCall.getDefaultInstance() : calls.get(calls.size() - 1);
    boolean repeats =
        last.getChange().equals(call.getChange())
            && last.getTarget() == call.getTarget()
            && last.getOutcome().equals(call.getOutcome())
            && last.getReason().equals(call.getReason());
    call.setAt(System.currentTimeMillis())
        .setRequestId(shorten(outcome.requestId()))
        .setTimes(repeats ? last.getTimes() + 1 : 1);
    calls = append(repeats ? calls.subList(0, calls.size() - 1) : calls, call.build(), MAX_CALLS);
  }

  /** Such as {@code leader_gone}. */
  static String inLowerCase(Object record) {
    return CaseFormat.UPPER_CAMEL.to(
        CaseFormat.LOWER_UNDERSCORE, record.getClass().getSimpleName());
  }

  private static String shorten(String text) {
    return Ascii.truncate(text, MAX_TEXT_CHARS, "…");
  }

  private static <T> List<T> append(List<T> earlier, T latest, int limit) {
    return Stream.concat(earlier.stream(), Stream.of(latest))
        .skip(Math.max(0, earlier.size() + 1 - limit))
        .toList();
  }
}
