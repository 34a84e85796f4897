package dev.witan.member.alarm;

import dev.witan.member.local.LocalMember;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.start.Resources;
import dev.witan.member.upkeep.Quota;
import dev.witan.store.Alarms;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.log.Peer;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.HashReport;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.javadsl.AbstractBehavior;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.actor.typed.javadsl.Receive;
import org.apache.pekko.actor.typed.javadsl.TimerScheduler;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether this member's store differs from the others'. A check is an entry in the log,
 * so every member hashes the very same state, and the hashes come back through the log too.
 */
public final class CorruptionCheck extends AbstractBehavior<CorruptionCheck.Event> {
  sealed interface Event {}

  /** The command is a check or a report, and the view is the state at its entry. */
  public record Observed(Command command, StoreView view) implements Event {}

  private record Start() implements Event {}

  private record CaughtUp(boolean succeeded) implements Event {}

  private record Interval() implements Event {}

  private record Hashed(long check, int hash, Map<String, Long> parts) implements Event {}

  private record Overdue(long check) implements Event {}

  private static final Duration TIMEOUT = Duration.ofSeconds(30);

  private final TimerScheduler<Event> timers;
  private final LocalMember member;
  private final Resources resources;
  private final boolean hadData;
  private final ActorRef<StaleAlarms.Event> staleAlarms;

  private final HashChecks checks = new HashChecks();

  private boolean caughtUp;
  private boolean hashing;
  private @Nullable Observed waiting;

  public static Behavior<Event> create(LocalMember member, Resources resources, boolean hadData) {
    return Behaviors.withTimers(
        timers ->
            Behaviors.setup(
                context -> new CorruptionCheck(context, timers, member, resources, hadData)));
  }

  private CorruptionCheck(
      ActorContext<Event> context,
      TimerScheduler<Event> timers,
      LocalMember member,
      Resources resources,
      boolean hadData) {
    super(context);
    this.timers = timers;
    this.member = member;
    this.resources = resources;
    this.hadData = hadData;
    staleAlarms = context.spawn(StaleAlarms.create(member, resources), "stale-alarms");
    if (!resources.settings().corruptCheckTime().isZero()) intervalLater();
    context.getSelf().tell(new Start());
  }

  @Override
  public Receive<Event> createReceive() {
    return newReceiveBuilder()
        .onMessage(Start.class, start -> onStart())
        .onMessage(CaughtUp.class, this::onCaughtUp)
        .onMessage(Interval.class, interval -> onInterval())
        .onMessage(Observed.class, this::onObserved)
        .onMessage(Hashed.class, this::onHashed)
        .onMessage(
            Overdue.class, overdue -> act(checks.close(overdue.check(), member.status().id())))
        .build();
  }

  private Behavior<Event> onStart() {
    getContext()
        .pipeToSelf(
            member.linearizableView(TIMEOUT),
            (read, never) -> new CaughtUp(read instanceof Result.Ok));
    return this;
  }

  private Behavior<Event> onCaughtUp(CaughtUp read) {
    caughtUp = read.succeeded();
    if (!caughtUp) timers.startSingleTimer(new Start(), resources.settings().electionTimeout());
    // A newcomer may have been sent the very data that the alarm is about.
    if (caughtUp && (hadData || Alarms.isRaised(member.localView().alarms(), AlarmType.CORRUPT)))
      proposeCheck();
    return this;
  }

  private void intervalLater() {
    ActorRef<Event> self = getContext().getSelf();
    resources
        .later()
        .accept(resources.settings().corruptCheckTime(), () -> self.tell(new Interval()));
  }

  private Behavior<Event> onInterval() {
    intervalLater();
    if (member.status().leads() && !hashing) proposeCheck();
    return this;
  }

  private void proposeCheck() {
    if (member.status().configuration().getMembersCount() > 1)
      propose(Command.newBuilder().setHashCheck(ThreadLocalRandom.current().nextLong()).build());
  }

  private Behavior<Event> onObserved(Observed observed) {
    // The checks in a replayed log are long over, and what they found may have been mended.
    if (!caughtUp) return this;
    MemberStatus status = member.status();
    Command command = observed.command();
    if (command.hasHashReport()) {
      staleAlarms.tell(new StaleAlarms.Reported(command.getHashReport()));
      return act(
          checks.report(
              command.getHashReport(), status.id(), status.configuration().getMembersCount()));
    }
    waiting = observed;
    hashNext();
    return act(checks.begin(command.getHashCheck(), status.id()));
  }

  private void hashNext() {
    if (hashing || waiting == null) return;
    long check = waiting.command().getHashCheck();
    StoreView view = waiting.view();
    ActorRef<Event> self = getContext().getSelf();
    hashing = true;
    waiting = null;
    try {
      resources
          .blocking()
          .execute(() -> self.tell(new Hashed(check, view.hash(), view.machines().hashes())));
    } catch (RejectedExecutionException stopping) {
      hashing = false;
    }
  }

  private Behavior<Event> onHashed(Hashed hashed) {
    propose(
        Command.newBuilder()
            .setHashReport(
                HashReport.newBuilder()
                    .setCheck(hashed.check())
                    .setMember(member.status().id())
                    .setHash(hashed.hash())
                    .putAllParts(hashed.parts()))
            .build());
    // Members that are down must not hold up the verdict for good.
    timers.startSingleTimer(new Overdue(hashed.check()), TIMEOUT);
    hashing = false;
    hashNext();
    return this;
  }

  private Behavior<Event> act(HashChecks.Verdict verdict) {
    if (verdict == HashChecks.Verdict.NONE) return this;
    resources
        .log()
        .warn(
            verdict == HashChecks.Verdict.OUTVOTED
                ? "Raising the CORRUPT alarm: this member's data differs from the others'. "
                    + "Remove the member, which disarms the alarm, and add it anew with an empty directory."
                : "Raising the CORRUPT alarm: the members' data differs, and no majority shows whose is sound. "
                    + "Start any that are down and compare 'etcdctl endpoint hashkv --cluster' before you replace one.");
    if (!checks.differingParts().isEmpty())
      resources
          .log()
          .warn(
              "The members differ in %s. Its code is probably not deterministic, or not the same on every member: mend that first."
                  .formatted(String.join(", and in ", checks.differingParts())));
    MemberStatus status = member.status();
    if (verdict == HashChecks.Verdict.DISPUTED) {
      // Ours alone would be disarmed once we were gone, though the survivor may be the unsound one.
      for (Peer other : status.configuration().getMembersList()) {
        if (other.getId() != status.id()) propose(Quota.alarm(other.getId(), AlarmType.CORRUPT));
      }
    }
    propose(Quota.alarm(status.id(), AlarmType.CORRUPT));
    return this;
  }

  private void propose(Command command) {
    // If it is lost, the next check makes up for it.
    var unused = member.write(command, TIMEOUT);
  }
}
