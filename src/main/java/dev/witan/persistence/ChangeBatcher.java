package dev.witan.persistence;

import com.google.common.base.Ascii;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.Stages;
import dev.witan.wire.v1.ChangeResult;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.PersistResponse;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Function;

/**
 * Sends many actors' changes in one request. A change waits only while other requests are under
 * way, so one actor alone pays nothing for it. Pekko gives each actor one write at a time, which
 * bounds the queue.
 */
final class ChangeBatcher {
  private static final int UNDER_WAY = 2;

  private record Waiting(PersistChange change, long weight, CompletableFuture<Boolean> made) {}

  private final Function<PersistRequest, CompletionStage<PersistResponse>> call;
  private final int batchBytes;
  private final Queue<Waiting> waiting = new ArrayDeque<>();
  private int underWay;

  ChangeBatcher(Function<PersistRequest, CompletionStage<PersistResponse>> call, int batchBytes) {
    this.call = call;
    this.batchBytes = batchBytes;
  }

  /** Completes with whether some deleted data is yet to be freed. */
  CompletionStage<Boolean> add(PersistChange change) {
    var added = new Waiting(change, PersistenceRules.weightOf(change), new CompletableFuture<>());
    synchronized (this) {
      waiting.add(added);
    }
    sendWaiting();
    return added.made();
  }

  static WitanException refusal(Failed.Reason reason, PersistChange change, String causeAndRemedy) {
    return new WitanException(reason, about(change, causeAndRemedy));
  }

  private void sendWaiting() {
    for (List<Waiting> batch = take(); !batch.isEmpty(); batch = take()) send(batch);
  }

  /** A change that is larger than a batch goes alone, so that its refusal fails no other. */
  private synchronized List<Waiting> take() {
    if (underWay == UNDER_WAY || waiting.isEmpty()) return List.of();
    underWay++;
    var batch = new ArrayList<Waiting>();
    long weight = 0;
    do {
      weight += waiting.element().weight();
      batch.add(waiting.remove());
    } while (!waiting.isEmpty() && weight + waiting.element().weight() <= batchBytes);
    return batch;
  }

  private void send(List<Waiting> batch) {
    var request = PersistRequest.newBuilder();
    for (Waiting each : batch) request.addChanges(each.change());
    var unused =
        call.apply(request.build())
            .whenComplete(
                (response, failure) -> {
                  if (failure == null) {
                    for (int i = 0; i < batch.size(); i++)
                      end(batch.get(i), response.getResults(i), response.getMoreToFree());
                  } else {
                    fail(batch, Stages.causeOf(failure));
                  }
                  synchronized (this) {
                    underWay--;
                  }
                  sendWaiting();
                });
  }

  private void fail(List<Waiting> batch, Throwable cause) {
    if (!(cause instanceof WitanException refused)) {
      batch.forEach(each -> each.made().completeExceptionally(cause));
      return;
    }
    String message = String.valueOf(refused.getMessage());
    for (Waiting each : batch) {
      var failed =
          new Failed(refused.reason(), refused.mayHaveHappened(), about(each.change(), message));
      each.made().completeExceptionally(new WitanException(failed));
    }
    if (refused.reason() != Failed.Reason.UNAVAILABLE) return;
    // Otherwise the last in a long queue would learn of an outage only after many timeouts.
    for (Waiting each : takeAll())
      each.made().completeExceptionally(refusal(refused.reason(), each.change(), message));
  }

  private synchronized List<Waiting> takeAll() {
    var all = List.copyOf(waiting);
    waiting.clear();
    return all;
  }

  private static void end(Waiting ended, ChangeResult result, boolean moreToFree) {
    PersistChange change = ended.change();
    CompletableFuture<Boolean> made = ended.made();
    switch (result.getRefusalCase()) {
      case REFUSAL_NOT_SET -> made.complete(moreToFree);
      case CONFLICT ->
          made.completeExceptionally(
              new SecondWriterException(about(change, result.getConflict())));
      case DENIED ->
          made.completeExceptionally(refusal(Failed.Reason.DENIED, change, result.getDenied()));
      case FAILED ->
          made.completeExceptionally(refusal(Failed.Reason.INVALID, change, result.getFailed()));
    }
  }

  private static String about(PersistChange change, String causeAndRemedy) {
    return "Cannot write %s: %s"
        .formatted(Ascii.truncate(change.getPersistenceId(), 200, "..."), causeAndRemedy);
  }
}
