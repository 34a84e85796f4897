package dev.witan.coordination;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Throwables;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import java.time.Duration;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.pekko.Done;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.CoordinatedShutdown;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Extension;
import org.apache.pekko.actor.typed.ExtensionId;
import org.apache.pekko.coordination.lease.LeaseSettings;
import org.apache.pekko.coordination.lease.LeaseTimeoutException;
import org.apache.pekko.coordination.lease.TimeoutSettings;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What all of Pekko's leases of one section share: one of Witan's. It is kept even while none is
 * held, since the resolver acquires only in a partition, and gets one try. By then the renewals
 * have found a member that answers, and a wrong password has long been logged.
 */
final class Session {
  private static final Logger log = LoggerFactory.getLogger(WitanLease.class);

  private static final class Sessions implements Extension {
    static final ExtensionId<Sessions> ID =
        new ExtensionId<>() {
          @Override
          public Sessions createExtension(ActorSystem<?> system) {
            return new Sessions();
          }
        };

    final Map<LeaseSection, Session> bySection = new HashMap<>();
  }

  private record Watched(GrantedLease granted, KeyWatcher watcher) {}

  final ActorSystem<?> system;
  private final TimeoutSettings times;
  private final String keyPrefix;
  private final Supplier<Client> store;
  private final Cancellable periodicCheck;

  /** By key, then owner. Like Pekko's own cache of leases, it never shrinks. */
  private final Map<String, Map<String, KeyHold>> holds = new ConcurrentHashMap<>();

  private final Set<Failed.Reason> logged = EnumSet.noneOf(Failed.Reason.class);
  private volatile boolean finishing;
  private long lastWorked = System.nanoTime();
  private @Nullable CompletableFuture<Watched> current;

  private Session(ActorSystem<?> system, LeaseSection section, TimeoutSettings times) {
    this.system = system;
    this.times = times;
    keyPrefix = section.keyPrefix();
    store = section.attach(system);
    periodicCheck =
        system
            .scheduler()
            .scheduleWithFixedDelay(
                Duration.ZERO,
                times.getHeartbeatInterval(),
                this::check,
                system.executionContext());
    // Singletons and shards have begun their releases by this phase, and Witan stops in the next.
    CoordinatedShutdown.get(system)
        .addTask(CoordinatedShutdown.PhaseClusterShutdown(), "finish-lease-releases", this::finish);
  }

  static Session of(ActorSystem<?> system, LeaseSettings settings) {
    Map<LeaseSection, Session> sessions = Sessions.ID.apply(system).bySection;
    synchronized (sessions) {
      return sessions.computeIfAbsent(
          new LeaseSection(settings.leaseConfig()),
          section -> new Session(system, section, settings.timeoutSettings()));
    }
  }

  /** Two for one key and owner would each take the other's key for its own. */
  KeyHold hold(String name, String owner) {
    String key = keyPrefix + name;
    return holds
        .computeIfAbsent(key, unused -> new ConcurrentHashMap<>())
        .computeIfAbsent(owner, unused -> new KeyHold(this, key, owner));
  }

  /** The one that is alive, or a new one. One that was given up is left to expire. */
  CompletionStage<GrantedLease> granted() {
    return watched().thenApply(Watched::granted);
  }

  /** A future that fails unless it is completed within the time that an operation may take. */
  <T> CompletableFuture<T> inTime() {
    var result = new CompletableFuture<T>();
    Cancellable timer =
        system
            .scheduler()
            .scheduleOnce(
                times.getOperationTimeout(),
                () ->
                    result.completeExceptionally(
                        new LeaseTimeoutException(
                            "Witan did not answer within lease-operation-timeout")),
                system.executionContext());
    var unused = result.whenComplete((value, failure) -> timer.cancel());
    return result;
  }

  static Failed.Reason reason(Throwable failure) {
    return Throwables.getRootCause(failure) instanceof WitanException refusal
        ? refusal.reason()
        : Failed.Reason.UNAVAILABLE;
  }

  private synchronized CompletionStage<Watched> watched() {
    if (current == null
        || (current.isDone()
            && (current.isCompletedExceptionally() || !current.join().granted().isAlive())))
      current = completedFuture(store).thenApply(Supplier::get).thenCompose(this::begin);
    return current;
  }

  private CompletionStage<Watched> begin(Client client) {
    return client
        .hold(
            times.getHeartbeatTimeout(),
            times.getHeartbeatInterval(),
            () -> all().forEach(KeyHold::tidy))
        .thenApply(
            renewal -> {
              var granted = new GrantedLease(client, renewal);
              var unused =
                  renewal
                      .lost()
                      .thenAcceptAsync(
                          why -> all().forEach(hold -> hold.ended(granted, why)),
                          system.executionContext());
              return new Watched(granted, new KeyWatcher(system, granted, keyPrefix, holds));
            });
  }

  private void check() {
    CompletableFuture<Done> checked = inTime();
    var unused = checked.whenComplete((done, failure) -> report(failure));
    var ignored =
        watched()
            .thenCompose(watched -> watched.watcher().keepWatching())
            .whenComplete(
                (done, failure) -> {
                  if (failure == null) checked.complete(Done.done());
                  else checked.completeExceptionally(failure);
                });
  }

  /** Once for each cause of an outage, and not while the store may just be starting. */
  private synchronized void report(@Nullable Throwable failure) {
    if (failure == null) {
      if (!logged.isEmpty()) log.info("Leases under {} can be acquired again", keyPrefix);
      logged.clear();
      lastWorked = System.nanoTime();
      return;
    }
    Failed.Reason reason = reason(failure);
    boolean lasts = System.nanoTime() - lastWorked >= times.getOperationTimeout().toNanos();
    if (finishing || !(lasts || reason == Failed.Reason.DENIED) || !logged.add(reason)) return;
    log.error(
        "Leases under {} cannot be acquired: {}{}",
        keyPrefix,
        Throwables.getRootCause(failure).getMessage(),
        switch (reason) {
          case DENIED ->
              ". Check the credentials, and that the user may read and write that prefix.";
          case UNAVAILABLE ->
              ". Check the endpoints, and that a majority of the members is running.";
          default -> "";
        });
  }

  private CompletionStage<Done> finish() {
    finishing = true;
    periodicCheck.cancel();
    return CompletableFuture.allOf(all().map(KeyHold::answered).toArray(CompletableFuture[]::new))
        .handle((done, failure) -> Done.done());
  }

  private Stream<KeyHold> all() {
    return holds.values().stream().flatMap(byOwner -> byOwner.values().stream());
  }
}
