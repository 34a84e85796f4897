package dev.witan.member.alarm;

import static dev.witan.raft.config.Configurations.describe;

import dev.witan.member.local.LocalMember;
import dev.witan.member.observe.PollResult;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.start.Resources;
import dev.witan.net.Clocks;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Vitals;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.HashReport;
import java.time.Duration;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;

/**
 * While this member leads, disarms the alarms of members that were removed, or left behind by a
 * forced cluster. An alarm stays raised until the remaining members have shown that its cause does
 * not hold for them, so no write passes a cause that holds.
 */
final class StaleAlarms extends AbstractBehavior<StaleAlarms.Event> {
  sealed interface Event {}

  /** A hash that was applied from the log. */
  record Reported(HashReport report) implements Event {}

  private record Interval() implements Event {}

  private record Answered(Result<StoreView> read, PollResult poll) implements Event {}

  private static final Duration TIMEOUT = Duration.ofSeconds(10);

  /** A member that misses this many polls is down, and its quota then holds up no write. */
  private static final int POLLS_TO_WAIT = 3;

  /** What has been learned since this member began to lead with a stale alarm. */
  private static final class Findings {
    /** By check and member, for the checks that were proposed here. */
    final Map<Long, Map<Long, Integer>> hashes = new HashMap<>();

    final Map<Long, Integer> pollsMissed = new HashMap<>();
    final Map<AlarmType, String> logged = new EnumMap<>(AlarmType.class);

    /** A member that has not applied this may have yet to grow to its present size. */
    long index = Long.MAX_VALUE;

    long nextCheck = Long.MIN_VALUE;
  }

  private final LocalMember member;
  private final Resources resources;
  private Findings findings = new Findings();
  private boolean asking;

  static Behavior<Event> create(LocalMember member, Resources resources) {
    return Behaviors.withTimers(
        timers -> {
          timers.startTimerWithFixedDelay(new Interval(), Duration.ofMillis(500));
          return Behaviors.setup(context -> new StaleAlarms(context, member, resources));
        });
  }

  private StaleAlarms(ActorContext<Event> context, LocalMember member, Resources resources) {
    super(context);
    this.member = member;
    this.resources = resources;
  }

  @Override
  public Receive<Event> createReceive() {
    return newReceiveBuilder()
        .onMessage(Interval.class, interval -> onInterval())
        .onMessage(Answered.class, this::onAnswered)
        .onMessage(Reported.class, reported -> onReported(reported.report()))
        .build();
  }

  private Behavior<Event> onInterval() {
    MemberStatus status = member.status();
    if (!status.leads() || stale(member.localView(), status.configuration()).isEmpty()) {
      findings = new Findings();
    } else if (!asking) {
      asking = true;
      // A member that is replaying its log would otherwise judge a state long gone.
      getContext()
          .pipeToSelf(
              member
                  .linearizableView(TIMEOUT)
                  .thenCompose(
                      read -> member.pollMembers().thenApply(poll -> new Answered(read, poll))),
              (answered, never) -> answered);
    }
    return this;
  }

  private Behavior<Event> onReported(HashReport report) {
    Map<Long, Integer> hashes = findings.hashes.get(report.getCheck());
    if (hashes != null) hashes.put(report.getMember(), report.getHash());
    return this;
  }

  private Behavior<Event> onAnswered(Answered answered) {
    asking = false;
    PollResult poll = answered.poll();
    if (!(answered.read() instanceof Result.Ok<StoreView> read) || !poll.own().leads()) return this;
    findings.index = Math.min(findings.index, poll.own().commitIndex());
    for (long id : holders(poll)) {
      if (vitals(poll, id).isPresent()) findings.pollsMissed.remove(id);
      else findings.pollsMissed.merge(id, 1, Integer::sum);
    }

    List<AlarmMember> stale = stale(read.value(), poll.own().configuration());
    for (AlarmType type : List.of(AlarmType.NOSPACE, AlarmType.CORRUPT)) {
      List<AlarmMember> alarms = stale.stream().filter(one -> one.getAlarm() == type).toList();
      if (alarms.isEmpty()) continue;
      if (type == AlarmType.NOSPACE ? allHaveRoom(poll) : allAgree(read.value(), poll))
        alarms.forEach(this::disarm);
    }
    return this;
  }

  private boolean allHaveRoom(PollResult poll) {
    for (long id : holders(poll)) {
      if (vitals(poll, id).filter(this::isFull).isPresent())
        return stays(
            AlarmType.NOSPACE,
            (vitals(poll, id).orElseThrow().getHeapBound()
                    ? "member %s is at its heap's limit on the index too. Delete keys and compact, or raise its heap"
                    : "member %s is at its quota too. Delete keys and compact, or raise --quota-backend-bytes")
                .formatted(describe(poll.own().configuration(), id)));
    }
    return holders(poll).stream().allMatch(id -> vitals(poll, id).isPresent() || isDown(id));
  }

  /** The alarm is raised by a write that does not fit, so a full store is short of its quota. */
  private boolean isFull(Vitals vitals) {
    long room = Math.min(resources.settings().maxRequestBytes(), vitals.getQuotaBytes() / 10);
    return vitals.getCountedBytes() >= vitals.getQuotaBytes() - room;
  }

  private boolean allAgree(StoreView view, PollResult poll) {
    Configuration configuration = poll.own().configuration();
    List<Long> holders = holders(poll);
    for (AlarmMember alarm : view.alarms()) {
      if (alarm.getAlarm() != AlarmType.CORRUPT || !holders.contains(alarm.getMemberID())) continue;
      findings.hashes.clear();
      return stays(
          AlarmType.CORRUPT,
          "it is raised for member %s too. Replace the members whose data is unsound, then run 'etcdctl alarm disarm'"
              .formatted(describe(configuration, alarm.getMemberID())));
    }
    for (Map<Long, Integer> hashes : findings.hashes.values()) {
      if (hashes.keySet().containsAll(holders)
          && holders.stream().map(hashes::get).distinct().count() == 1) return true;
    }
    for (long id : holders) {
      if (isDown(id))
        return stays(
            AlarmType.CORRUPT,
            "member %s does not answer, so its data cannot be compared. Start it, or remove it"
                .formatted(describe(configuration, id)));
    }
    if (holders.stream().allMatch(id -> vitals(poll, id).isPresent())) checkIfDue();
    return false;
  }

  /** Members whose hashes differ raise alarms of their own. */
  private void checkIfDue() {
    long now = Clocks.millis();
    if (now < findings.nextCheck) return;
    // One that has only just started skips a check, but a large store takes long to hash.
    findings.nextCheck = now + (1000L << Math.min(findings.hashes.size(), 10));
    long check = ThreadLocalRandom.current().nextLong();
    findings.hashes.put(check, new HashMap<>());
    propose(Command.newBuilder().setHashCheck(check));
  }

  private boolean isDown(long id) {
    return findings.pollsMissed.getOrDefault(id, 0) >= POLLS_TO_WAIT;
  }

  private Optional<Vitals> vitals(PollResult poll, long id) {
    return Optional.ofNullable(poll.answers().get(id))
        .map(answer -> answer.reply().getVitals())
        .filter(vitals -> vitals.getApplied() >= findings.index);
  }

  /** Logs the reason once, and returns false. */
  private boolean stays(AlarmType type, String reason) {
    if (!reason.equals(findings.logged.put(type, reason)))
      resources
          .log()
          .warn("The %s alarm of a member that is gone stays, because %s.".formatted(type, reason));
    return false;
  }

  private void disarm(AlarmMember alarm) {
    resources
        .log()
        .info(
            "Disarming the %s alarm of member %s, which is gone. Its cause does not hold for the others"
                .formatted(alarm.getAlarm(), Long.toHexString(alarm.getMemberID())));
    propose(
        Command.newBuilder()
            .setAlarm(
                AlarmRequest.newBuilder()
                    .setAction(AlarmRequest.AlarmAction.DEACTIVATE)
                    .setMemberID(alarm.getMemberID())
                    .setAlarm(alarm.getAlarm())));
  }

  private void propose(Command.Builder command) {
    // If it is lost, a later round finds the same need.
    var unused = member.write(command.build(), TIMEOUT);
  }

  /** The members that have a store. One that was added and never started has none. */
  private static List<Long> holders(PollResult poll) {
    return poll.own().configuration().getMembersList().stream()
        .filter(peer -> peer.getIncarnation() != 0)
        .map(Peer::getId)
        .toList();
  }

  private static List<AlarmMember> stale(StoreView view, Configuration configuration) {
    return view.alarms().stream()
        .filter(alarm -> configuration.getRemovedList().contains(alarm.getMemberID()))
        .toList();
  }
}
