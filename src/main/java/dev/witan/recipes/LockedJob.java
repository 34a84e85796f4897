package dev.witan.recipes;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.Claim;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.grpc.Failures;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;
import org.apache.pekko.Done;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.CoordinatedShutdown;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.Terminated;
import org.apache.pekko.actor.typed.javadsl.ActorContext;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Runs a job as its child while it holds a lock: once, or again after each end. */
final class LockedJob {
  private static final Logger log = LoggerFactory.getLogger(LockedJob.class);

  /** What to do when a try has ended. */
  sealed interface Sequel {}

  record Report(Duration maxWait, ActorRef<LockOutcome> replyTo) implements Sequel {}

  record StandAgain() implements Sequel {}

  private record Stand() {}

  private record Won(HeldLock lock) {}

  private record Lost(HeldLock lock, String why) {}

  private record Shutdown() {}

  private final ActorContext<Object> context;
  private final Client client;
  private final LockSpec lock;
  private final Function<Claim, Behavior<?>> job;
  private final Sequel sequel;
  private final Complaints complaints;
  private final CompletableFuture<Done> released = new CompletableFuture<>();
  private final Cancellable atShutdown;
  private CompletableFuture<Optional<HeldLock>> attempt = completedFuture(Optional.empty());
  private @Nullable HeldLock held;
  private String whyLost = "it was not renewed in time";

  private LockedJob(
      ActorContext<Object> context,
      Client client,
      LockSpec lock,
      Function<Claim, Behavior<?>> job,
      Sequel sequel) {
    this.context = context;
    this.client = client;
    this.lock = lock;
    this.job = job;
    this.sequel = sequel;
    complaints = new Complaints(log, "Cannot stand in the election " + lock);
    // Users' actors outlive Witan in a shutdown, so the lock would otherwise be left to expire.
    ActorRef<Object> self = context.getSelf();
    CompletableFuture<Done> done = released;
    atShutdown =
        CoordinatedShutdown.get(context.getSystem())
            .addCancellableTask(
                CoordinatedShutdown.PhaseServiceStop(),
                "witan-release-lock",
                () -> {
                  self.tell(new Shutdown());
                  return done;
                });
  }

  static Behavior<Void> behavior(
      Client client, LockSpec lock, Function<Claim, Behavior<?>> job, Sequel sequel) {
    return Behaviors.<Object>setup(
            context -> new LockedJob(context, client, lock, job, sequel).start())
        .narrow();
  }

  private Behavior<Object> start() {
    context.getSelf().tell(new Stand());
    return Behaviors.receive(Object.class)
        .onMessage(Stand.class, stand -> stand())
        .onMessage(Won.class, won -> run(won.lock()))
        .onMessage(WitanException.class, this::notAcquired)
        .onMessage(Lost.class, this::stopJob)
        .onMessage(LockOutcome.class, this::ended)
        .onMessage(Shutdown.class, shutdown -> Behaviors.stopped())
        .onSignal(Terminated.class, stopped -> release())
        .onSignal(PostStop.class, stopped -> withdraw())
        .build();
  }

  private Behavior<Object> stand() {
    attempt =
        Contender.acquire(
            client, lock, sequel instanceof Report report ? report.maxWait() : Contender.FOR_EVER);
    context.pipeToSelf(
        attempt,
        (won, failure) ->
            failure != null
                ? Failures.exception(failure)
                : won.<Object>map(Won::new).orElseGet(() -> Recipes.busy(lock)));
    return Behaviors.same();
  }

  private Behavior<Object> run(HeldLock won) {
    held = won;
    complaints.clear();
    if (!won.isHeld()) return release();
    // Made inside the child, so that a factory which throws is a job that fails.
    context.watch(
        context.spawnAnonymous(
            Behaviors.<Object>setup(child -> job.apply(won.claim()).unsafeCast())));
    context.pipeToSelf(won.lease.ended(), (why, never) -> new Lost(won, why));
    return Behaviors.same();
  }

  private Behavior<Object> stopJob(Lost lost) {
    if (lost.lock().equals(held)) {
      whyLost = lost.why();
      context.getChildren().forEach(context::stop);
    }
    return Behaviors.same();
  }

  private Behavior<Object> release() {
    HeldLock over = requireNonNull(held);
    held = null;
    boolean intact = over.isHeld();
    CompletionStage<Done> revoked = over.lease.release();
    if (!intact) return ended(new LockOutcome.Lost(whyLost));
    context.pipeToSelf(revoked, (done, never) -> new LockOutcome.Finished());
    return Behaviors.same();
  }

  private Behavior<Object> notAcquired(WitanException failure) {
    if (sequel instanceof StandAgain && !complaints.add(failure)) return Behaviors.stopped();
    return ended(
        new LockOutcome.NotAcquired(
            new Failed(failure.reason(), false, requireNonNull(failure.getMessage()))));
  }

  private Behavior<Object> ended(LockOutcome outcome) {
    if (sequel instanceof Report report) {
      report.replyTo().tell(outcome);
      return Behaviors.stopped();
    }
    context.scheduleOnce(ElectedTask.PAUSE, context.getSelf(), new Stand());
    return Behaviors.same();
  }

  /** Pekko stops the children first, so the job has ended. */
  private Behavior<Object> withdraw() {
    attempt.cancel(false);
    var unused =
        attempt
            .thenCompose(
                won -> won.map(lock -> lock.lease.release()).orElse(completedFuture(Done.done())))
            .whenComplete(
                (done, failure) -> {
                  released.complete(Done.done());
                  atShutdown.cancel();
                });
    return Behaviors.same();
  }
}
