package dev.witan.member;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.MembershipOutcome;
import dev.witan.member.replica.MembershipCall;
import dev.witan.member.replica.MembershipRequests;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Report;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Scheduler;
import org.apache.pekko.actor.typed.javadsl.AskPattern;

/** Asks the member actor from any thread, and gives a reply even if the actor does not. */
final class MemberAsks {
  /** How long past its deadline a member that is paused or overloaded is waited for. */
  private static final Duration GRACE = Duration.ofSeconds(5);

  private final ActorRef<MemberProtocol.Command> actor;
  private final Scheduler scheduler;
  private final MemberState shared;

  /** For each ask under way, what ends it if the actor stops first. */
  private final Set<Runnable> open = ConcurrentHashMap.newKeySet();

  MemberAsks(ActorRef<MemberProtocol.Command> actor, Scheduler scheduler, MemberState shared) {
    this.actor = actor;
    this.scheduler = scheduler;
    this.shared = shared;
    var unused = shared.ended.thenRun(() -> open.forEach(Runnable::run));
  }

  CompletionStage<MembershipOutcome> changeMembership(MembershipCall call) {
    Configuration before = shared.status.configuration();
    return this.<MembershipOutcome, MembershipOutcome>ask(
            replyTo -> new MemberProtocol.ChangeMembership(call, replyTo),
            MembershipRequests.boundedTimeout(call.request()),
            outcome -> outcome,
            taken -> MembershipRequests.unanswered(call.request(), shared.status.id(), taken))
        .whenComplete(
            (outcome, never) -> {
              shared.metrics.count(outcome);
              shared.recentEvents.note(call.request().change(), outcome, before);
            });
  }

  /** Empty if the member has stopped, or is overloaded. */
  CompletionStage<Optional<Report>> report() {
    return this.<Report, Optional<Report>>ask(
        MemberProtocol.GetReport::new, Duration.ZERO, Optional::of, taken -> Optional.empty());
  }

  /**
   * The actor replies to all that it has taken before it ends. So an ask that is open after that
   * was never taken.
   */
  private <R, T> CompletionStage<T> ask(
      Function<ActorRef<R>, MemberProtocol.Command> message,
      Duration timeout,
      Function<R, T> ifReplied,
      Function<Boolean, T> ifNot) {
    if (shared.ended.isDone() || open.size() >= CallQueue.MAX_CALLS)
      return completedFuture(ifNot.apply(false));
    var reply = new CompletableFuture<T>();

    // On the replying thread, so that a reply is in before the actor's end is.
    var unused =
        AskPattern.ask(actor, message::apply, timeout.plus(GRACE), scheduler)
            .whenCompleteAsync(
                (answer, failure) ->
                    reply.complete(
                        failure == null
                            ? ifReplied.apply(answer)
                            : ifNot.apply(!shared.ended.isDone())),
                Runnable::run);
    // Only now, or the end could overtake a reply that came before the step above was chained.
    Runnable untaken = () -> reply.complete(ifNot.apply(false));
    open.add(untaken);
    if (shared.ended.isDone()) untaken.run();
    return reply.whenCompleteAsync((result, never) -> open.remove(untaken), shared.callers);
  }
}
