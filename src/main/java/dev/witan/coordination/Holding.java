package dev.witan.coordination;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.Condition;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.client.Renewal;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.apache.pekko.coordination.lease.LeaseException;
import org.jspecify.annotations.Nullable;

/**
 * One owner's hold on one key. Its operations run one after another, and each is safe even if an
 * earlier one that timed out is applied later.
 */
final class Holding {
  /** After an operation whose outcome is unknown, the key is looked for at this many renewals. */
  private static final int TIDYINGS = 10;

  private record Held(Renewal renewal, long token, Consumer<Optional<Throwable>> onLost) {}

  private final Session session;
  private final String key;
  private final String owner;

  private volatile @Nullable Held held;
  private CompletionStage<?> last = completedFuture(true);
  private int tidyingsLeft;

  Holding(Session session, String key, String owner) {
    this.session = session;
    this.key = key;
    this.owner = owner;
  }

  OptionalLong fencingToken() {
    Held now = held;
    return now != null && now.renewal().isAlive()
        ? OptionalLong.of(now.token())
        : OptionalLong.empty();
  }

  CompletionStage<Boolean> acquire(Consumer<Optional<Throwable>> onLost) {
    var answer = new CompletableFuture<Boolean>();
    var unused =
        session
            .bounded(
                inTurn(() -> session.lease().thenCompose(renewal -> take(renewal, onLost, answer))))
            .whenComplete(
                (taken, failure) -> {
                  if (failure != null) answer.completeExceptionally(failure);
                });
    return answer;
  }

  CompletionStage<Boolean> release() {
    held = null;
    return session.bounded(
        inTurn(
            () -> {
              held = null;
              return session.active.contains(this) ? remove() : completedFuture(true);
            }));
  }

  synchronized void lost(Renewal renewal, String why) {
    Held now = held;
    if (now == null || now.renewal() != renewal) return;
    held = null;
    now.onLost()
        .accept(Optional.of(new LeaseException("The lease on %s is lost: %s".formatted(key, why))));
  }

  /** A key that nobody knows to be ours would be renewed with the session for ever. */
  synchronized void tidy() {
    if (held != null || !last.toCompletableFuture().isDone()) return;
    var unused = inTurn(() -> held != null ? completedFuture(true) : remove());
  }

  private CompletionStage<Boolean> take(
      Renewal renewal, Consumer<Optional<Throwable>> onLost, CompletableFuture<Boolean> answer) {
    if (answer.isDone()) return completedFuture(false);
    long lease = renewal.granted().lease();
    session.active.add(this);
    // Writing a key that is ours already voids any deletion that is still on its way.
    Op write = Op.put(key, owner).withLease(lease);
    Transaction again =
        Transaction.when(
                Condition.valueIs(key, owner),
                new Condition.OnField(
                    Keys.of(key), Condition.Field.LEASE, Condition.Relation.EQUAL, lease))
            .then(write);
    return run(Transaction.of(
            Transaction.when(Condition.absent(key)).then(write).otherwise(again), Op.get(key)))
        .thenApply(
            done -> {
              KeyValue entry = ((Kv.Page) done.results().get(1)).entries().get(0);
              return settle(
                  entry.lease() == lease && entry.text().equals(owner)
                      ? new Held(renewal, entry.createRevision(), onLost)
                      : null,
                  answer);
            });
  }

  private synchronized boolean settle(@Nullable Held taken, CompletableFuture<Boolean> answer) {
    Held before = held;
    if (before != null && (taken == null || taken.token() != before.token()))
      lost(before.renewal(), "its key was deleted");
    boolean won = taken != null && taken.renewal().isAlive();
    Held kept = held;
    if (won) held = taken;
    // A caller who was told of a timeout does not know that it holds the lease.
    if (!answer.complete(won) && won) held = kept;
    if (taken == null && tidyingsLeft == 0) session.active.remove(this);
    return won;
  }

  private CompletionStage<Boolean> remove() {
    return session
        .lease()
        .thenCompose(
            renewal ->
                run(Transaction.of(Op.get(key)))
                    .thenCompose(
                        read -> {
                          List<KeyValue> ours =
                              ((Kv.Page) read.results().get(0))
                                  .entries().stream()
                                      .filter(
                                          entry ->
                                              entry.text().equals(owner)
                                                  && entry.lease() == renewal.granted().lease())
                                      .toList();
                          return ours.isEmpty()
                              ? completedFuture(read)
                              : run(
                                  Transaction.when(Condition.unchanged(ours.get(0)))
                                      .then(Op.delete(key)));
                        }))
        .thenApply(
            done -> {
              synchronized (this) {
                if (tidyingsLeft == 0) session.active.remove(this);
                else tidyingsLeft--;
              }
              return true;
            });
  }

  private CompletionStage<Kv.Committed> run(Transaction txn) {
    return session
        .client
        .txn(txn)
        .thenApply(
            reply -> {
              if (reply instanceof Kv.Committed done) return done;
              Failed failed = (Failed) reply;
              synchronized (this) {
                if (failed.mayHaveHappened()) tidyingsLeft = TIDYINGS;
              }
              throw new LeaseException(failed.message());
            });
  }

  private synchronized CompletionStage<Boolean> inTurn(
      Supplier<CompletionStage<Boolean>> operation) {
    CompletionStage<Boolean> next =
        last.handle((done, failure) -> true).thenCompose(ready -> operation.get());
    last = next;
    return next;
  }
}
