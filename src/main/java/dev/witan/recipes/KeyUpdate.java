package dev.witan.recipes;

import static java.util.Objects.requireNonNull;

import dev.witan.api.Codec;
import dev.witan.api.Condition;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.api.WitanException;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.apache.pekko.util.ByteString;

/** Changes one key's value from what it is, and starts again whenever another write comes first. */
final class KeyUpdate<T> {
  private static final int MOST_DOUBLINGS = 8;

  private final Retries retries;
  private final Keys key;
  private final Codec<T> codec;
  private final T initial;
  private final UnaryOperator<T> change;
  private final CompletableFuture<T> result = new CompletableFuture<>();

  private KeyUpdate(
      Retries retries, String key, Codec<T> codec, T initial, UnaryOperator<T> change) {
    this.retries = retries;
    this.key = Keys.of(key);
    this.codec = codec;
    this.initial = initial;
    this.change = change;
  }

  /** There is no limit on conflicts, since each means that some caller has succeeded. */
  static <T> CompletableFuture<T> run(
      Retries retries, String key, Codec<T> codec, T initial, UnaryOperator<T> change) {
    var update = new KeyUpdate<>(retries, key, codec, initial, change);
    update.attempt(0);
    var given = new CompletableFuture<T>();
    var unusedResult =
        update.result.whenCompleteAsync(
            (value, failure) -> {
              if (failure == null) given.complete(value);
              else given.completeExceptionally(failure);
            },
            Callbacks.LISTENERS);
    var unused = given.whenComplete((value, cancelled) -> update.result.cancel(false));
    return given;
  }

  private void attempt(int conflicts) {
    if (result.isDone()) return;
    var unused =
        retries
            .repeatable(Rpc.RANGE, KvWire.range(Read.of(key)))
            .whenComplete(
                (read, failure) -> {
                  if (failure != null) result.completeExceptionally(Failures.exception(failure));
                })
            .thenAcceptAsync(
                read -> write(read.getKvsList().stream().findFirst().map(KvWire::entry), conflicts),
                Callbacks.LISTENERS)
            .whenComplete(
                (sent, thrown) -> {
                  if (thrown != null) result.completeExceptionally(thrown);
                });
  }

  private void write(Optional<KeyValue> read, int conflicts) {
    T next = change.apply(read.isEmpty() ? initial : decode(read.get()));
    requireNonNull(
        next,
        () ->
            "The function for %s gave null. Give a value, or delete the key"
                .formatted(key.first().utf8String()));
    var put =
        new Op.Put(
            key.first(),
            ByteString.fromArray(codec.encode(next)),
            read.map(KeyValue::lease).orElse(0L));
    TxnRequest txn =
        KvWire.txn(
            Transaction.when(read.map(Condition::unchanged).orElse(Condition.absent(key)))
                .then(put));
    if (result.isDone()) return;
    var unused =
        retries
            .once(Rpc.TXN, txn)
            .exceptionallyCompose(
                failure ->
                    read.isPresent() && RpcError.of(failure).inDoubt()
                        ? sendAgain(txn, failure)
                        : CompletableFuture.failedStage(failure))
            .whenComplete(
                (done, failure) -> {
                  if (failure != null)
                    result.completeExceptionally(new WitanException(Failures.reply(failure, true)));
                  else if (done.getSucceeded()) result.complete(next);
                  else later(conflicts + 1);
                });
  }

  /**
   * A key's revision never returns, so at most one of the two can hold. If the second does not,
   * nothing tells the first from another's write.
   */
  private CompletionStage<TxnResponse> sendAgain(TxnRequest txn, Throwable doubt) {
    return retries
        .repeatable(Rpc.TXN, txn)
        .handle(
            (done, failure) -> {
              if (failure == null && done.getSucceeded()) return done;
              throw new RpcException(RpcError.of(doubt));
            });
  }

  private T decode(KeyValue entry) {
    try {
      return codec.decode(entry.value().toArray());
    } catch (RuntimeException e) {
      throw new WitanException(
          Failed.Reason.INVALID,
          "The codec cannot read the value of %s (%s). Mend or delete that key"
              .formatted(entry.keyText(), e));
    }
  }

  private void later(int conflicts) {
    long millis = ThreadLocalRandom.current().nextLong(1L << Math.min(conflicts, MOST_DOUBLINGS));
    CompletableFuture.delayedExecutor(millis, TimeUnit.MILLISECONDS, Callbacks.LISTENERS)
        .execute(() -> attempt(conflicts));
  }
}
