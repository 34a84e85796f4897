package dev.witan.recipes;

import dev.witan.HostAttachment;
import dev.witan.Witan;
import dev.witan.api.Claim;
import dev.witan.api.Codec;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Read;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.grpc.Failures;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.pekko.NotUsed;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.CoordinatedShutdown;
import org.apache.pekko.actor.typed.ActorRef;
import org.apache.pekko.actor.typed.Behavior;
import org.apache.pekko.actor.typed.PostStop;
import org.apache.pekko.actor.typed.Terminated;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/**
 * The recipes for actors. A behavior here takes no messages: it does its job until it is stopped.
 * Stages fail with a {@link WitanException}, and suit {@code pipeToSelf}.
 */
public final class Recipes {
  private final Client client;

  private Recipes(Client client) {
    this.client = client;
  }

  public static Recipes of(Witan witan) {
    return new Recipes(HostAttachment.clientOf(witan));
  }

  /**
   * Stands for election, and runs the job as its child while it leads. It stops the job if the
   * leadership is lost, resigns if the job stops, and stands again either way.
   *
   * @param election usually a {@link LockSpec#election}. With a semaphore, so many lead at once
   */
  public Behavior<Void> whileElected(LockSpec election, Function<Claim, Behavior<?>> job) {
    return LockedJob.behavior(client, election, job, new LockedJob.StandAgain());
  }

  /**
   * Waits for the lock, runs the job as its child, and releases the lock once that has stopped. It
   * then reports and stops. If it is stopped first, it releases the lock and reports nothing.
   */
  public Behavior<Void> whileLocked(
      LockSpec lock,
      Duration maxWait,
      Function<Claim, Behavior<?>> job,
      ActorRef<LockOutcome> replyTo) {
    return LockedJob.behavior(client, lock, job, new LockedJob.Report(maxWait, replyTo));
  }

  /**
   * The keys under a prefix: at once, after each revision that changes them, and whenever they turn
   * stale or current. A slow reader gets only the latest.
   */
  public Source<PrefixSnapshot, NotUsed> snapshots(String prefix) {
    return PrefixCopy.changes(PrefixCopy.follow(client.retries(), Keys.prefix(prefix)))
        .mapMaterializedValue(unused -> NotUsed.notUsed());
  }

  /**
   * Tells the subscriber those {@link #snapshots}, and stops with it. If it can follow the keys no
   * longer, as when its permission goes, it sends the last one as stale, and fails.
   */
  public Behavior<Void> view(String prefix, ActorRef<PrefixSnapshot> subscriber) {
    return Behaviors.<Object>setup(
            context -> {
              var last = new AtomicReference<PrefixSnapshot>();
              SharedKillSwitch stop = KillSwitches.shared("view");
              context.watch(subscriber);
              context.pipeToSelf(
                  snapshots(prefix)
                      .via(stop.flow())
                      .runForeach(
                          snapshot -> {
                            last.set(snapshot);
                            subscriber.tell(snapshot);
                          },
                          context.getSystem()),
                  (done, failure) -> failure == null ? done : Failures.exception(failure));
              return Behaviors.receive(Object.class)
                  .onMessage(
                      WitanException.class,
                      failure -> {
                        Optional.ofNullable(last.get())
                            .ifPresent(snapshot -> subscriber.tell(snapshot.withStale(true)));
                        if (failure.reason() == Failed.Reason.STOPPED) return Behaviors.stopped();
                        throw failure;
                      })
                  .onSignal(Terminated.class, ended -> Behaviors.stopped())
                  .onSignal(
                      PostStop.class,
                      stopped -> {
                        stop.shutdown();
                        return Behaviors.same();
                      })
                  .build();
            })
        .narrow();
  }

  /** Keeps the instance listed while it lives, and removes it as its system begins to shut down. */
  public Behavior<Void> register(ServiceInstance instance) {
    return Behaviors.setup(
        context -> {
          Registration registration = Registration.start(client, instance);
          Cancellable atShutdown =
              CoordinatedShutdown.get(context.getSystem())
                  .addCancellableTask(
                      CoordinatedShutdown.PhaseBeforeServiceUnbind(),
                      "witan-unregister",
                      registration::remove);
          return Behaviors.receive(Void.class)
              .onSignal(
                  PostStop.class,
                  stopped -> {
                    var unused = registration.remove().thenRun(atShutdown::cancel);
                    return Behaviors.same();
                  })
              .build();
        });
  }

  /** The addresses at which a service is registered. Their names are not resolved. */
  public CompletionStage<List<InetSocketAddress>> lookup(String service) {
    return lookup(client, service);
  }

  /**
   * Replaces a key's value by a function of it, and gives the new value. The function runs again
   * after each conflict, so it must have no effects. If it throws, nothing changes.
   *
   * @param initial stands for the value of a key that does not exist
   */
  public <T> CompletionStage<T> update(
      String key, Codec<T> codec, T initial, UnaryOperator<T> change) {
    return KeyUpdate.run(client.retries(), key, codec, initial, change);
  }

  static CompletionStage<List<InetSocketAddress>> lookup(Client client, String service) {
    return new PagedRange(client.retries(), Read.of(Keys.prefix(ServiceInstance.prefixOf(service))))
        .all()
        .handleAsync(
            (all, failure) -> {
              if (failure != null) throw Failures.exception(failure);
              return all.entries().stream()
                  .flatMap(entry -> ServiceInstance.addressIn(entry.text()).stream())
                  .toList();
            },
            Callbacks.LISTENERS);
  }

  static WitanException busy(LockSpec lock) {
    return new WitanException(
        Failed.Reason.BUSY, "Others held the lock %s for the whole wait".formatted(lock));
  }
}
