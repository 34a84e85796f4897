package dev.witan.client;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.collect.Comparators;
import dev.witan.api.Ack;
import dev.witan.api.Claim;
import dev.witan.api.Condition;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Locks;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RequestOp;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** Locks and elections. A lock is an election without a value. Every stage completes normally. */
record LockAndElectionCommands(Retries retries, HeldLeases holds, KeyTurns turns) {
  private static final Failed NO_LEASE =
      new Failed(
          Failed.Reason.INVALID,
          false,
          "A lock or an election needs a lease: get one with Leases.Hold");

  /** Ordinary keys stay while contenders come and go, so they are among the oldest. */
  private static final int KEYS_CHECKED = 64;

  /** One call. Throwing {@code giveUp} ends its wait. */
  private record Attempt(
      String name, ByteString value, long lease, KeyTurns.Turn turn, SharedKillSwitch giveUp) {
    Claim claimAt(long createRevision) {
      return new Claim(name, turn.key, lease, createRevision);
    }
  }

  /** Leaves the queue, without a useful reply, if the switch is thrown. */
  CompletionStage<Elections.CampaignReply> campaign(
      Elections.Campaign run, SharedKillSwitch giveUp) {
    if (run.lease() == 0) return completedFuture(NO_LEASE);
    Attempt attempt =
        attempt(run.name(), requireNonNull(run.value(), "value"), run.lease(), giveUp);
    RangeRequest oldest = oldest(run.name(), KEYS_CHECKED).setKeysOnly(true).build();
    Source<?, ?> checked =
        Source.completionStage(attempt.turn().begun)
            .flatMapConcat(
                begun ->
                    Resuming.untilAnswered(
                            retries.backend(), () -> retries.repeatable(Rpc.RANGE, oldest))
                        .map(read -> ContenderKeys.in(run.name(), read)));
    CompletionStage<Optional<Claim>> won =
        first(attempt, checked)
            .thenCompose(
                ready ->
                    ready.isEmpty()
                        ? completedFuture(Optional.empty())
                        : queue(attempt, () -> false));
    return finish(attempt, won, Elections.Elected::new, () -> HeldLeases.LOST);
  }

  CompletionStage<Locks.AcquireReply> acquire(Locks.Acquire acquire, SharedKillSwitch giveUp) {
    if (acquire.lease() == 0) return completedFuture(NO_LEASE);
    boolean waits = acquire.maxWait().compareTo(Duration.ZERO) > 0;
    Attempt attempt =
        attempt(acquire.name(), ByteString.emptyByteString(), acquire.lease(), giveUp);
    var overdue = new AtomicBoolean(!waits);
    Cancellable timer =
        !waits
            ? Cancellable.alreadyCancelled()
            : retries
                .system()
                .scheduler()
                .scheduleOnce(
                    Comparators.min(acquire.maxWait(), retries.longestTimer()),
                    () -> {
                      overdue.set(true);
                      giveUp.shutdown();
                    },
                    retries.system().executionContext());
    CompletableFuture<Boolean> begun = attempt.turn().begun;
    CompletionStage<Optional<Claim>> won =
        turns
            .settled(attempt.turn())
            .exceptionally(
                failure -> {
                  throw new RpcException(RpcError.of(failure).withDoubt(false));
                })
            .thenCompose(
                settled ->
                    begun.isDone() || !waits
                        ? completedFuture(begun.isDone())
                        : first(attempt, Source.completionStage(begun))
                            .thenApply(Optional::isPresent))
            .thenCompose(
                mine -> mine ? takeOrQueue(attempt, overdue) : completedFuture(Optional.empty()))
            .whenComplete((claim, failure) -> timer.cancel());
    return finish(
        attempt,
        won,
        Locks.Acquired::new,
        () -> overdue.get() ? new Locks.Busy() : HeldLeases.LOST);
  }

  private Attempt attempt(String name, ByteString value, long lease, SharedKillSwitch giveUp) {
    return new Attempt(name, value, lease, turns.join(ContenderKeys.of(name, lease)), giveUp);
  }

  /** Passes the turn on, once no key of this call's can be left to win later. */
  private <T> CompletionStage<T> finish(
      Attempt attempt,
      CompletionStage<Optional<Claim>> won,
      Function<Claim, T> ifWon,
      Supplier<T> ifNot) {
    return won.handle(
        (claim, failure) -> {
          if (failure != null) {
            Failed failed = Failures.reply(failure, true);
            if (failed.mayHaveHappened()) turns.withdraw(attempt.turn());
            else turns.end(attempt.turn());
            return Failures.<T>asReply(failed);
          }
          if (claim.isPresent()) turns.won(attempt.turn(), claim.get());
          else turns.end(attempt.turn());
          return claim.map(ifWon).orElseGet(ifNot);
        });
  }

  /** One round trip settles a free lock, however short the wait. */
  private CompletionStage<Optional<Claim>> takeOrQueue(Attempt attempt, AtomicBoolean overdue) {
    Keys own = Keys.of(attempt.turn().key);
    var ifFree =
        KvWire.txn(
                Transaction.when(Condition.absent(ContenderKeys.all(attempt.name())))
                    .then(new Op.Put(own.first(), attempt.value(), attempt.lease())))
            .toBuilder()
            .addFailure(
                RequestOp.newBuilder()
                    .setRequestRange(oldest(attempt.name(), KEYS_CHECKED).setKeysOnly(true)))
            .addFailure(
                RequestOp.newBuilder()
                    .setRequestTxn(
                        KvWire.txn(Transaction.when(Condition.absent(own))).toBuilder()
                            .addFailure(touch(own))))
            .build();
    // A try that was applied late would take the lock after the caller was told otherwise.
    return retries
        .once(Rpc.TXN, ifFree)
        .thenCompose(
            tried -> {
              if (tried.getSucceeded())
                return completedFuture(
                    Optional.of(attempt.claimAt(tried.getHeader().getRevision())));
              KeyValue holder =
                  ContenderKeys.in(attempt.name(), tried.getResponses(0).getResponseRange()).get(0);
              if (holder.key().equals(own.first()))
                return completedFuture(Optional.of(attempt.claimAt(holder.createRevision())));
              if (!overdue.get()) return queue(attempt, overdue::get);
              // An earlier call's entry may have landed late, and the touch has voided its
              // withdrawal.
              boolean ownAbsent = tried.getResponses(1).getResponseTxn().getSucceeded();
              return ownAbsent ? completedFuture(Optional.empty()) : leave(attempt, true);
            });
  }

  /**
   * Empty if the wait was given up.
   *
   * @param stillWanted whether the caller would then take a claim that it had won meanwhile
   */
  private CompletionStage<Optional<Claim>> queue(Attempt attempt, BooleanSupplier stillWanted) {
    var request =
        CampaignRequest.newBuilder()
            .setName(KvWire.bytes(ByteString.fromString(attempt.name())))
            .setLease(attempt.lease())
            .setValue(KvWire.bytes(attempt.value()))
            .build();
    // With the same lease, a second try takes up the first one's place, or joins the queue anew.
    Backend backend = retries.backend();
    return first(
            attempt,
            Resuming.stream(backend, () -> backend.stream(Rpc.CAMPAIGN, Source.single(request))))
        .thenApply(won -> won.map(response -> attempt.claimAt(response.getLeader().getRev())))
        .thenCompose(
            won ->
                won.isPresent() || holds.isLost(attempt.lease())
                    ? completedFuture(won)
                    : leave(attempt, stillWanted.getAsBoolean()))
        .exceptionally(
            failure -> {
              // Whatever the last try's error, an earlier one may have taken a place.
              RpcError last = RpcError.of(failure);
              throw new RpcException(last.withDoubt(last.reason() != RpcError.Reason.LEASE_GONE));
            });
  }

  /** Empty if the call is given up first, or its lease is. */
  private <T> CompletionStage<Optional<T>> first(Attempt attempt, Source<T, ?> wait) {
    return holds
        .untilLost(attempt.lease(), wait)
        .via(attempt.giveUp().flow())
        .runWith(Sink.headOption(), retries.system());
  }

  /** The member withdraws a cancelled call's key, unless it has died or the key has just won. */
  private CompletionStage<Optional<Claim>> leave(Attempt attempt, boolean keepIfFirst) {
    Keys own = Keys.of(attempt.turn().key);
    return turns
        .loggedPlace(own.first())
        .thenCompose(
            createRevision -> {
              if (createRevision == 0) return completedFuture(Optional.empty());
              if (!keepIfFirst)
                return turns
                    .delete(own.first(), createRevision)
                    .thenApply(deleted -> Optional.empty());
              Claim place = attempt.claimAt(createRevision);
              var noneAhead =
                  new Condition.OnField(
                      ContenderKeys.all(attempt.name()),
                      Condition.Field.CREATE_REVISION,
                      Condition.Relation.GREATER,
                      createRevision - 1);
              var settle =
                  KvWire.txn(
                          Transaction.when(place.stillHeld(), noneAhead)
                              .otherwise(
                                  Transaction.when(place.stillHeld()).then(new Op.Delete(own))))
                      .toBuilder()
                      .addSuccess(touch(own));
              return retries
                  .repeatable(Rpc.TXN, settle.build())
                  .thenApply(txn -> Optional.of(place).filter(first -> txn.getSucceeded()));
            });
  }

  /** Writing a key voids the withdrawal of any cancelled call, which would unseat its holder. */
  private static RequestOp.Builder touch(Keys own) {
    return RequestOp.newBuilder()
        .setRequestPut(
            PutRequest.newBuilder()
                .setKey(KvWire.bytes(own.first()))
                .setIgnoreValue(true)
                .setIgnoreLease(true));
  }

  /** For a claim that no caller knows of, and that nobody would so release again. */
  void giveBack(Claim claim) {
    turns.of(claim).ifPresent(turns::withdraw);
  }

  /**
   * One that is in doubt is finished in the background, since its caller cannot go on either way.
   */
  CompletionStage<Ack> release(Claim claim) {
    Optional<KeyTurns.Turn> turn = turns.of(claim);
    return KvCommands.ack(turns.delete(claim.key(), claim.fencingToken()))
        .whenComplete(
            (ack, never) -> {
              if (!(ack instanceof Failed failed)) turn.ifPresent(turns::end);
              else if (failed.mayHaveHappened()) turn.ifPresent(turns::withdraw);
            });
  }

  CompletionStage<Ack> proclaim(Claim claim, ByteString value) {
    return retries
        .once(
            Rpc.TXN,
            KvWire.txn(
                Transaction.when(claim.stillHeld())
                    .then(new Op.Put(claim.key(), value, claim.lease()))))
        .handle(
            (response, failure) -> {
              if (failure != null) return Failures.reply(failure, true);
              return response.getSucceeded()
                  ? new Ack.Ok()
                  : new Failed(Failed.Reason.LEASE_GONE, false, "election: not leader");
            });
  }

  CompletionStage<Elections.LeaderReply> leader(String name) {
    return Failures.replying(
        retries
            .repeatable(Rpc.RANGE, oldest(name, 1).build())
            .thenApply(read -> ContenderKeys.in(name, read)),
        false,
        first ->
            first.isEmpty()
                ? new Elections.Vacant()
                : new Elections.Leader(
                    ContenderKeys.claim(name, first.get(0)), first.get(0).value()));
  }

  private static RangeRequest.Builder oldest(String name, int limit) {
    return ContenderKeys.byArrival(name, SortOrder.ASCEND, limit);
  }
}
