package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.entity.EntityLimits;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.v1.EntitySubmitRequest;
import dev.witan.wire.v1.EntitySubmitResponse;
import java.util.Deque;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * Sends commands to entities, so that each runs once through any retry. It uses each request id
 * again with a rising sequence, so the cluster remembers as many answers as there are calls at
 * once, however many there are in all.
 */
final class EntitySubmitter {
  /** Well within the time for which requests are remembered. */
  private static final long TIME_TRUSTED_NANOS = EntityLimits.REQUEST_MEMORY.toNanos() / 10;

  private record Slot(String requestId, long sequence) {}

  /** A time that the log had reached, and when this client learnt of it. */
  private record LogTime(long millis, long learntNanos) {}

  private final Retries retries;
  private final String name = UUID.randomUUID().toString();
  private final AtomicLong slotsMade = new AtomicLong();
  private final Deque<Slot> free = new ConcurrentLinkedDeque<>();
  private final Map<String, CompletableFuture<Long>> askingTime = new ConcurrentHashMap<>();
  private volatile @Nullable LogTime logTime;

  EntitySubmitter(Retries retries) {
    this.retries = retries;
  }

  /** Gives it a request id, unless it has one. The stage fails with an {@link RpcException}. */
  CompletionStage<EntitySubmitResponse> submit(EntitySubmitRequest.Builder request) {
    // A first try is too old if the log's time has been set forward, or auth turned on or off.
    return submitOnce(request.clone())
        .exceptionallyCompose(
            failure -> {
              RpcError error = RpcError.of(failure);
              return error.reason() == RpcError.Reason.REQUEST_FORGOTTEN && !error.inDoubt()
                  ? submitOnce(request)
                  : CompletableFuture.failedStage(failure);
            });
  }

  private CompletionStage<EntitySubmitResponse> submitOnce(EntitySubmitRequest.Builder request) {
    return recentTime(request.getType())
        .thenCompose(
            time -> {
              request.setFirstSentMillis(time);
              if (!request.getRequestId().isEmpty()) return send(request);
              Slot slot = takeSlot();
              return send(request.setRequestId(slot.requestId()).setSequence(slot.sequence()))
                  .whenComplete(
                      (response, failure) ->
                          free.push(new Slot(slot.requestId(), slot.sequence() + 1)));
            });
  }

  private CompletionStage<EntitySubmitResponse> send(EntitySubmitRequest.Builder request) {
    return retries
        .patiently(Rpc.ENTITY_SUBMIT, request.build())
        .whenComplete(
            (response, failure) -> {
              if (failure == null) learn(response.getTimeMillis());
              else if (RpcError.of(failure).reason() == RpcError.Reason.REQUEST_FORGOTTEN)
                logTime = null;
            });
  }

  /** A remembered answer brings an old time. */
  private void learn(long millis) {
    LogTime known = logTime;
    if (known == null || millis >= known.millis() || !isRecent(known))
      logTime = new LogTime(millis, System.nanoTime());
  }

  private CompletionStage<Long> recentTime(String type) {
    LogTime known = logTime;
    if (known != null && isRecent(known)) return completedFuture(known.millis());
    var mine = new CompletableFuture<Long>();
    CompletableFuture<Long> asking = askingTime.putIfAbsent(type, mine);
    if (asking != null) return asking;
    var unused =
        send(EntitySubmitRequest.newBuilder().setType(type))
            .whenComplete(
                (response, failure) -> {
                  askingTime.remove(type);
                  if (failure == null) mine.complete(response.getTimeMillis());
                  else
                    mine.completeExceptionally(
                        new RpcException(RpcError.of(failure).withDoubt(false)));
                });
    return mine;
  }

  private static boolean isRecent(LogTime time) {
    return System.nanoTime() - time.learntNanos() < TIME_TRUSTED_NANOS;
  }

  private Slot takeSlot() {
    Slot slot = free.poll();
    return slot != null ? slot : new Slot(name + "/" + slotsMade.incrementAndGet(), 1);
  }
}
