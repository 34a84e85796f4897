package dev.witan.recipes;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.Claim;
import dev.witan.api.Failed;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Rpc;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.Done;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps a {@link ServiceInstance} listed until it is closed, and lists it again after any loss. */
public final class Registration implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Registration.class);
  private static final long PAUSE_MILLIS = 500;

  private final Client client;
  private final ServiceInstance instance;
  private final Complaints complaints;

  /** The outcome of the first try. */
  final CompletableFuture<Registration> listed = new CompletableFuture<>();

  final CompletableFuture<Done> closed = new CompletableFuture<>();
  private volatile @Nullable HeldLease lease;
  private volatile @Nullable HeldLease listedUnder;

  private Registration(Client client, ServiceInstance instance) {
    this.client = client;
    this.instance = instance;
    complaints = new Complaints(log, "Cannot register " + instance);
  }

  static Registration start(Client client, ServiceInstance instance) {
    var registration = new Registration(client, instance);
    registration.register();
    return registration;
  }

  /** False from a loss until it is listed again. */
  public boolean isRegistered() {
    HeldLease now = listedUnder;
    return now != null && now.isAlive();
  }

  /** Removes the entry, and waits as {@link HeldLease#close} does. */
  @Override
  public void close() {
    boolean reachable = isRegistered();
    CompletableFuture<Done> removed = remove();
    if (reachable) removed.join();
  }

  CompletableFuture<Done> remove() {
    closed.complete(Done.done());
    listed.completeExceptionally(
        new WitanException(Failed.Reason.STOPPED, "The registration was closed"));
    return release();
  }

  private CompletableFuture<Done> release() {
    HeldLease last = lease;
    return last == null ? completedFuture(Done.done()) : last.release();
  }

  private void register() {
    if (closed.isDone()) return;
    var unused =
        completedFuture(instance.ttl)
            .thenCompose(ttl -> HeldLease.grant(client, ttl))
            .thenCompose(this::listUntilLost)
            .whenComplete(
                (why, failure) -> {
                  var unusedRelease = release();
                  if (failure != null) listed.completeExceptionally(Failures.exception(failure));
                  if (!closed.isDone() && (failure == null || complaints.add(failure)))
                    CompletableFuture.delayedExecutor(
                            PAUSE_MILLIS, TimeUnit.MILLISECONDS, Callbacks.LISTENERS)
                        .execute(this::register);
                });
  }

  private CompletionStage<String> listUntilLost(HeldLease granted) {
    lease = granted;
    if (closed.isDone()) return completedFuture("it was closed");
    var put =
        Transaction.of(
            Op.put(instance.key, instance.address).withLease(granted.id()), Op.get(instance.key));
    return client
        .retries()
        .repeatable(Rpc.TXN, KvWire.txn(put))
        .thenCompose(
            done -> {
              long created = done.getResponses(1).getResponseRange().getKvs(0).getCreateRevision();
              granted.endWith(
                  new Claim(
                      instance.key, ByteString.fromString(instance.key), granted.id(), created),
                  Duration.ZERO);
              listedUnder = granted;
              complaints.clear();
              listed.complete(this);
              return granted.ended();
            });
  }
}
