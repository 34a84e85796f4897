package dev.witan.recipes;

import com.google.common.collect.Lists;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.ContenderKeys;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import java.time.Duration;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Makes the recipes of one plain client, and ends those that are open when it closes. Not public
 * API. Completing one of its futures from outside undoes what that would have given.
 */
public final class OpenRecipes {
  private static final String CLOSED = "the client was closed";

  private final Client client;
  private final Set<Runnable> closers = new LinkedHashSet<>();
  private boolean closed;

  public OpenRecipes(Client client) {
    this.client = client;
  }

  public CompletableFuture<HeldLease> hold(Duration ttl) {
    var held = new CompletableFuture<HeldLease>();
    var unused =
        HeldLease.grant(client, ttl)
            .whenComplete(
                (lease, failure) -> {
                  if (failure != null) held.completeExceptionally(failure);
                  else if (held.complete(lease)) keep(lease);
                  else {
                    var unusedRelease = lease.release();
                  }
                });
    return held;
  }

  public CompletableFuture<Optional<HeldLock>> tryLock(LockSpec lock, Duration maxWait) {
    CompletableFuture<Optional<HeldLock>> attempt = Contender.acquire(client, lock, maxWait);
    keep(
        attempt,
        () -> attempt.completeExceptionally(new WitanException(Failed.Reason.STOPPED, CLOSED)));
    var unused = attempt.thenAccept(won -> won.ifPresent(held -> keep(held.lease)));
    return attempt;
  }

  public static WitanException busy(LockSpec lock) {
    return Recipes.busy(lock);
  }

  /** Fails if the election cannot be entered however long one waits. */
  public CompletionStage<?> check(LockSpec election) {
    return client
        .retries()
        .repeatable(
            Rpc.RANGE,
            ContenderKeys.byArrival(election.name, SortOrder.ASCEND, 1).setKeysOnly(true).build())
        .thenApply(oldest -> ContenderKeys.in(election.name, oldest));
  }

  public ElectedTask whileElected(LockSpec election, ElectedTask.Task task) {
    var elected = new ElectedTask(client, election, task);
    elected.start();
    keep(elected.ended, elected::close);
    return elected;
  }

  public CompletableFuture<LiveView> view(Keys keys, Consumer<PrefixSnapshot> listener) {
    CompletableFuture<LiveView> opening = inTime(LiveView.open(client.retries(), keys, listener));
    var unused = opening.thenAccept(view -> keep(view.subscription.ended, view::close));
    return opening;
  }

  /** The stream's value says when it has started. */
  public <T> CompletableFuture<Subscription> subscribe(
      Source<T, CompletionStage<Long>> stream, Consumer<T> listener) {
    var started = new CompletableFuture<Long>();
    Subscription subscription =
        Subscription.of(
            stream.mapMaterializedValue(start -> start.thenAccept(started::complete)),
            listener,
            client.retries().system());
    keep(subscription.ended, subscription::close);
    return inTime(SubscriptionStart.when(started, subscription, subscription));
  }

  public CompletableFuture<Registration> register(ServiceInstance instance) {
    Registration registration = Registration.start(client, instance);
    keep(registration.closed, registration::close);
    var unused =
        registration.listed.whenComplete(
            (listed, failure) -> {
              if (failure != null) {
                var unusedRemoval = registration.remove();
              }
            });
    return registration.listed;
  }

  /** The latest first, as nested blocks would. */
  public void close() {
    List<Runnable> open;
    synchronized (this) {
      closed = true;
      open = List.copyOf(closers);
    }
    Lists.reverse(open).forEach(Runnable::run);
  }

  /** Its holder may still be working, so it is told of the loss and the lease is left to expire. */
  private void keep(HeldLease lease) {
    keep(lease.ended(), () -> lease.giveUp(CLOSED));
  }

  private void keep(CompletionStage<?> ended, Runnable closer) {
    boolean tooLate;
    synchronized (this) {
      tooLate = closed;
      closers.add(closer);
    }
    var unused = ended.whenComplete((result, failure) -> forget(closer));
    if (tooLate) Callbacks.LISTENERS.execute(closer);
  }

  private synchronized void forget(Runnable closer) {
    closers.remove(closer);
  }

  private <T> CompletableFuture<T> inTime(CompletableFuture<T> start) {
    var unused =
        start
            .handle((given, failure) -> true)
            .completeOnTimeout(false, client.timeout().toMillis(), TimeUnit.MILLISECONDS)
            .thenRun(
                () ->
                    start.completeExceptionally(
                        new WitanException(
                            Failed.Reason.UNAVAILABLE,
                            "No quorum answered within the client's timeout")));
    return start;
  }
}
