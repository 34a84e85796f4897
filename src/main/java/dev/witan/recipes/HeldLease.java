package dev.witan.recipes;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.base.Suppliers;
import dev.witan.api.Claim;
import dev.witan.client.Client;
import dev.witan.client.Renewal;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.watch.WatchCursor;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.LeaseRevokeRequest;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.pekko.Done;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/** A lease that is renewed until it is closed, and then revoked with its keys. */
public final class HeldLease implements AutoCloseable {
  private final Client client;
  private final Renewal renewal;
  private final CompletableFuture<String> lost = new CompletableFuture<>();
  private final Supplier<CompletableFuture<Done>> revocation = Suppliers.memoize(this::revoke);
  private volatile boolean closed;

  private HeldLease(Client client, Renewal renewal) {
    this.client = client;
    this.renewal = renewal;
    var unused =
        renewal
            .lost()
            .thenAccept(
                why -> {
                  if (!closed) lost.completeAsync(() -> why, Callbacks.LISTENERS);
                });
  }

  static CompletionStage<HeldLease> grant(Client client, Duration ttl) {
    return client.hold(ttl, ttl, () -> {}).thenApply(renewal -> new HeldLease(client, renewal));
  }

  public long id() {
    return renewal.granted().lease();
  }

  /** Turns false before the lease can expire, even if this process was paused, and stays so. */
  public boolean isAlive() {
    return renewal.isAlive();
  }

  /**
   * Completes with the reason once the lease can no longer be counted on, unless it was closed
   * first. If renewals fail, that is a fifth of the time to live before it can expire.
   */
  public CompletionStage<String> lost() {
    return lost.copy();
  }

  /** Waits for the revocation, at most the client's timeout. That goes on through any outage. */
  @Override
  public void close() {
    boolean reachable = isAlive();
    CompletableFuture<Done> revoked = release();
    if (reachable) revoked.join();
  }

  /** Like {@link #close}, without waiting. The future completes normally. */
  CompletableFuture<Done> release() {
    return revocation.get();
  }

  /** Completes, on Witan's threads, once the lease is lost or closed. */
  CompletionStage<String> ended() {
    return renewal.lost();
  }

  void giveUp(String why) {
    renewal.lose(why);
  }

  /** Gives the lease up if the key goes before it does, as when someone deletes that by hand. */
  void endWith(Claim key, Duration after) {
    SharedKillSwitch watch = KillSwitches.shared("claim");
    var unusedStop = ended().thenRun(watch::shutdown);
    var unused =
        Source.single(key)
            .initialDelay(after)
            .flatMapConcat(
                due ->
                    WatchCursor.deletion(client.retries(), key.key(), key.fencingToken())
                        .map(done -> done))
            .via(watch.flow())
            .run(client.retries().system())
            .whenComplete(
                (gone, failure) ->
                    giveUp(
                        failure == null ? "its key was deleted" : RpcError.of(failure).message()));
  }

  private CompletableFuture<Done> revoke() {
    closed = isAlive();
    giveUp("it was closed");
    Retries retries = client.retries();
    var request = LeaseRevokeRequest.newBuilder().setID(id()).build();
    // If Witan has stopped, or the lease has ended already, nothing is left to do.
    return completedFuture(
            Resuming.untilAnswered(
                retries.backend(), () -> retries.repeatable(Rpc.REVOKE, request)))
        .thenCompose(revoking -> client.tracked(revoking.run(retries.system())))
        .exceptionally(failure -> Done.done())
        .completeOnTimeout(Done.done(), client.timeout().toMillis(), TimeUnit.MILLISECONDS);
  }
}
