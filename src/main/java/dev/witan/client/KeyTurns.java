package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.LinkedHashMultimap;
import dev.witan.api.Claim;
import dev.witan.api.Condition;
import dev.witan.api.Keys;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.watch.WatchCursor;
import dev.witan.wire.etcd.TxnResponse;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/**
 * Lets this client's calls use a contender's key one at a time. Calls with one name and lease have
 * one key, so the store cannot tell them apart, and would let them all win.
 */
final class KeyTurns {
  /** A lease that others renew can end unseen, so a claim under it is watched after this long. */
  private static final long UNWATCHED_SECONDS = 60;

  /** One call's use of the key, from before it enters until its key is known to be gone. */
  static final class Turn {
    final ByteString key;
    final CompletableFuture<Boolean> begun = new CompletableFuture<>();
    private final CompletableFuture<Boolean> needsWatching = new CompletableFuture<>();
    private final SharedKillSwitch watch = KillSwitches.shared("claim");
    private volatile @Nullable Claim claim;
    private volatile @Nullable CompletableFuture<?> withdrawal;

    private Turn(ByteString key) {
      this.key = key;
    }
  }

  private final Retries retries;
  private final HeldLeases holds;
  private final LinkedHashMultimap<ByteString, Turn> turns = LinkedHashMultimap.create();

  KeyTurns(Retries retries, HeldLeases holds) {
    this.retries = retries;
    this.holds = holds;
  }

  Turn join(ByteString key) {
    var turn = new Turn(key);
    synchronized (this) {
      turns.put(key, turn);
    }
    advance(key);
    return turn;
  }

  /** Completes once the turn has begun, or it is certain that another call is rightly ahead. */
  CompletionStage<?> settled(Turn turn) {
    Turn first = first(turn.key).orElse(turn);
    if (first == turn) {
      turn.begun.complete(true);
      return turn.begun;
    }
    CompletableFuture<?> withdrawal = first.withdrawal;
    if (withdrawal != null)
      return withdrawal
          .copy()
          .completeOnTimeout(null, retries.backend().timeout().toMillis(), TimeUnit.MILLISECONDS)
          .thenCompose(
              unused ->
                  withdrawal.isDone()
                      ? completedFuture(true)
                      : place(turn.key).thenApply(place -> true));
    Claim claim = first.claim;
    if (claim == null) return completedFuture(true);
    return place(turn.key)
        .thenAccept(
            createRevision -> {
              if (createRevision != claim.fencingToken()) end(first);
            });
  }

  /** The turn now lasts as long as the claim. */
  void won(Turn turn, Claim claim) {
    turn.claim = claim;
    if (!holds.isHeld(claim.lease()))
      turn.needsWatching.completeOnTimeout(true, UNWATCHED_SECONDS, TimeUnit.SECONDS);
    var gone =
        Source.completionStage(turn.needsWatching)
            .flatMapConcat(
                now ->
                    WatchCursor.deletion(retries, claim.key(), claim.fencingToken())
                        .map(done -> done));
    var unused =
        holds
            .untilLost(claim.lease(), gone)
            .via(turn.watch.flow())
            .run(retries.system())
            .whenComplete((done, failure) -> end(turn));
  }

  /** The claim's turn, if this client won it and it still lasts. */
  Optional<Turn> of(Claim claim) {
    return first(claim.key()).filter(turn -> claim.equals(turn.claim));
  }

  /** Deletes the key, after any outage too, and then ends the turn. */
  void withdraw(Turn turn) {
    var over = new CompletableFuture<Boolean>();
    turn.withdrawal = over;
    Claim claim = turn.claim;
    Supplier<CompletionStage<TxnResponse>> delete =
        () ->
            (claim == null ? loggedPlace(turn.key) : completedFuture(claim.fencingToken()))
                .thenCompose(createRevision -> delete(turn.key, createRevision));
    var unused =
        Resuming.untilAnswered(retries.backend(), delete)
            .run(retries.system())
            .whenComplete(
                (done, failure) -> {
                  end(turn);
                  over.complete(true);
                });
  }

  void end(Turn turn) {
    synchronized (this) {
      if (!turns.remove(turn.key, turn)) return;
    }
    turn.watch.shutdown();
    turn.needsWatching.complete(true);
    advance(turn.key);
  }

  /** By its revision, so that a try which is applied late spares a later turn's key. */
  CompletionStage<TxnResponse> delete(ByteString key, long createRevision) {
    var same =
        new Condition.OnField(
            Keys.of(key),
            Condition.Field.CREATE_REVISION,
            Condition.Relation.EQUAL,
            createRevision);
    return retries.repeatable(
        Rpc.TXN, KvWire.txn(Transaction.when(same).then(new Op.Delete(Keys.of(key)))));
  }

  /**
   * The revision at which the key was created, or 0. The deletion deletes nothing, but takes this
   * through the log, where a read could overtake an entry that has yet to commit.
   */
  CompletionStage<Long> loggedPlace(ByteString key) {
    Keys own = Keys.of(key);
    var find =
        Transaction.when(Condition.absent(own))
            .then(new Op.Delete(own))
            .otherwise(Read.of(own).withoutValues());
    return retries
        .repeatable(Rpc.TXN, KvWire.txn(find))
        .thenApply(
            found ->
                found.getSucceeded()
                    ? 0
                    : found.getResponses(0).getResponseRange().getKvs(0).getCreateRevision());
  }

  private CompletionStage<Long> place(ByteString key) {
    return retries
        .repeatable(Rpc.RANGE, KvWire.range(Read.of(Keys.of(key)).withoutValues()))
        .thenApply(read -> read.getKvsCount() == 0 ? 0 : read.getKvs(0).getCreateRevision());
  }

  private void advance(ByteString key) {
    Turn first;
    boolean othersWait;
    synchronized (this) {
      if (!turns.containsKey(key)) return;
      first = turns.get(key).iterator().next();
      othersWait = turns.get(key).size() > 1;
    }
    if (othersWait) first.needsWatching.complete(true);
    first.begun.complete(true);
  }

  private synchronized Optional<Turn> first(ByteString key) {
    return turns.get(key).stream().findFirst();
  }
}
