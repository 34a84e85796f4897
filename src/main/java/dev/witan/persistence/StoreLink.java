package dev.witan.persistence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.PersistenceCalls;
import dev.witan.client.grpc.Rpc;
import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.Stages;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.ReadEventsRequest;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.pekko.stream.javadsl.Source;

/** The plugins' way to one store. Its stages complete on Witan's threads. */
final class StoreLink {
  final int batchBytes;
  final Recoveries recoveries = new Recoveries();

  private final Supplier<Client> client;
  private final AtomicBoolean freeing = new AtomicBoolean();

  // Events do not wait behind large snapshots, and a full store refuses whole requests that add.
  private final ChangeBatcher events;
  private final ChangeBatcher saves;
  private final ChangeBatcher deletions;

  StoreLink(Supplier<Client> client, int batchBytes) {
    this.client = client;
    this.batchBytes = batchBytes;
    events = newBatcher();
    saves = newBatcher();
    deletions = newBatcher();
  }

  /** With a write id of its own, by which the store knows it if it comes again. */
  static PersistChange.Builder newChange(String persistenceId) {
    return PersistChange.newBuilder()
        .setPersistenceId(persistenceId)
        .setWriteId(ThreadLocalRandom.current().nextLong());
  }

  <Q extends Message, R extends Message> CompletionStage<R> call(Rpc<Q, R> rpc, Q request) {
    return Steps.attempt(() -> new PersistenceCalls(client.get()).call(rpc, request));
  }

  Source<EventsPage, ?> follow(ReadEventsRequest request) {
    return Source.lazySource(() -> new PersistenceCalls(client.get()).follow(request));
  }

  /** Completes with whether some deleted data is yet to be freed. */
  CompletionStage<Boolean> make(PersistChange change) {
    Optional<String> fault = PersistenceRules.faultOf(change);
    if (fault.isPresent())
      return CompletableFuture.failedStage(
          ChangeBatcher.refusal(Failed.Reason.INVALID, change, fault.get()));
    if (!PersistenceRules.takesSpace(change)) return deletions.add(change);
    return (change.hasAppend() ? events : saves)
        .add(change)
        .whenComplete(
            (more, failure) -> {
              // A full store refuses the request whole, and what waits to be freed may be the
              // cause.
              boolean full =
                  failure != null
                      && Stages.causeOf(failure) instanceof WitanException refusal
                      && refusal.reason() == Failed.Reason.ALARM;
              if (full || (failure == null && more)) freeInBackground(change.getPersistenceId());
            });
  }

  /** Completes once the space is free too, so that an alarm can then be disarmed. */
  CompletionStage<?> delete(PersistChange change) {
    return make(change)
        .thenCompose(more -> more ? freeAll(change.getPersistenceId()) : completedFuture(true));
  }

  /** For what nobody waits for: a large value that was replaced, or what a dead node left. */
  private void freeInBackground(String id) {
    if (freeing.getAndSet(true)) return;
    var unused = freeAll(id).whenComplete((more, failure) -> freeing.set(false));
  }

  private CompletionStage<Boolean> freeAll(String id) {
    return Steps.until(true, more -> !more, more -> make(newChange(id).build()));
  }

  private ChangeBatcher newBatcher() {
    return new ChangeBatcher(request -> call(Rpc.PERSIST, request), batchBytes);
  }
}
