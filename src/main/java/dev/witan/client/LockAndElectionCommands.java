package dev.witan.client;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.api.Ack;
import dev.witan.api.Claim;
import dev.witan.api.Condition;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Locks;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.CampaignResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** Locks and elections. A lock is an election without a value. Every stage completes normally. */
record LockAndElectionCommands(Retries retries, HeldLeases holds) {
  private static final Failed NO_LEASE =
      new Failed(
          Failed.Reason.INVALID,
          false,
          "A lock or an election needs a lease: get one with Leases.Hold");

  /** Leaves the queue, without a useful reply, if the switch is thrown. */
  CompletionStage<Elections.CampaignReply> campaign(
      Elections.Campaign run, SharedKillSwitch giveUp) {
    if (run.lease() == 0) return completedFuture(NO_LEASE);
    return queue(run.name(), run.value(), run.lease(), giveUp, () -> false)
        .handle(
            (won, failure) ->
                failure != null
                    ? failed(failure)
                    : won.<Elections.CampaignReply>map(Elections.Elected::new)
                        .orElse(HeldLeases.LOST));
  }

  CompletionStage<Locks.AcquireReply> acquire(Locks.Acquire acquire, SharedKillSwitch giveUp) {
    if (acquire.lease() == 0) return completedFuture(NO_LEASE);
    String name = requireNonNull(acquire.name(), "name");
    boolean waits = acquire.maxWait().compareTo(Duration.ZERO) > 0;
    Keys own = keyOf(name, acquire.lease());
    // One round trip settles a free lock, however short the wait.
    var ifFree =
        KvWire.txn(
                Transaction.when(Condition.absent(Keys.prefix(name + "/")))
                    .then(new Op.Put(own.first(), ByteString.emptyByteString(), acquire.lease())))
            .toBuilder()
            .addFailure(RequestOp.newBuilder().setRequestRange(winner(name)))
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
                return acquired(
                    new Claim(name, own.first(), acquire.lease(), tried.getHeader().getRevision()));
              Claim holder =
                  claim(name, KvWire.entry(tried.getResponses(0).getResponseRange().getKvs(0)));
              if (holder.key().equals(own.first())) return acquired(holder);
              return waits ? waitInLine(acquire, giveUp) : completedFuture(new Locks.Busy());
            })
        .exceptionally(failure -> Failures.reply(failure, true));
  }

  private CompletionStage<Locks.AcquireReply> waitInLine(
      Locks.Acquire acquire, SharedKillSwitch giveUp) {
    var overdue = new AtomicBoolean();
    var timer =
        retries
            .system()
            .scheduler()
            .scheduleOnce(
                Collections.min(List.of(acquire.maxWait(), retries.longestTimer())),
                () -> {
                  overdue.set(true);
                  giveUp.shutdown();
                },
                retries.system().executionContext());
    return queue(
            acquire.name(), ByteString.emptyByteString(), acquire.lease(), giveUp, overdue::get)
        .handle(
            (won, failure) -> {
              timer.cancel();
              if (failure != null) return failed(failure);
              if (won.isPresent()) return new Locks.Acquired(won.get());
              return overdue.get() ? new Locks.Busy() : HeldLeases.LOST;
            });
  }

  /**
   * Empty if the wait was given up.
   *
   * @param stillWanted whether the caller would then take a claim that it had won meanwhile
   */
  private CompletionStage<Optional<Claim>> queue(
      String name,
      ByteString value,
      long lease,
      SharedKillSwitch giveUp,
      BooleanSupplier stillWanted) {
    var request =
        CampaignRequest.newBuilder()
            .setName(KvWire.bytes(ByteString.fromString(name)))
            .setLease(lease)
            .setValue(KvWire.bytes(value))
            .build();
    // With the same lease, a second try takes up the first one's place, or joins the queue anew.
    Backend backend = retries.backend();
    return holds
        .untilLost(
            lease,
            Resuming.stream(backend, () -> backend.stream(Rpc.CAMPAIGN, Source.single(request))))
        .via(giveUp.flow())
        .map(CampaignResponse::getLeader)
        .map(won -> new Claim(name, KvWire.bytes(won.getKey()), lease, won.getRev()))
        .runWith(Sink.headOption(), retries.system())
        .thenCompose(
            won ->
                won.isPresent() || holds.isLost(lease)
                    ? completedFuture(won)
                    : leave(name, lease, stillWanted.getAsBoolean()));
  }

  /**
   * The member withdraws a cancelled call's key, unless it has died. A key that has come first is
   * never deleted here, since another call with the same lease may have been told that it won.
   */
  private CompletionStage<Optional<Claim>> leave(String name, long lease, boolean keepIfFirst) {
    Keys own = keyOf(name, lease);
    return retries
        .repeatable(Rpc.RANGE, KvWire.range(Read.of(own)))
        .thenCompose(
            read -> {
              if (read.getKvsCount() == 0) return completedFuture(Optional.empty());
              Claim place = claim(name, KvWire.entry(read.getKvs(0)));
              var noneAhead =
                  new Condition.OnField(
                      Keys.prefix(name + "/"),
                      Condition.Field.CREATE_REVISION,
                      Condition.Relation.GREATER,
                      place.fencingToken() - 1);
              var settle =
                  KvWire.txn(
                      Transaction.when(place.stillHeld(), noneAhead)
                          .otherwise(Transaction.when(place.stillHeld()).then(new Op.Delete(own))))
                      .toBuilder();
              if (keepIfFirst) settle.addSuccess(touch(own));
              return retries
                  .repeatable(Rpc.TXN, settle.build())
                  .thenApply(
                      txn -> Optional.of(place).filter(first -> txn.getSucceeded() && keepIfFirst));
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

  /** Whatever the last try's error, an earlier one may have taken a place. */
  private static Failed failed(Throwable failure) {
    Failed last = Failures.reply(failure, true);
    return new Failed(last.reason(), last.reason() != Failed.Reason.LEASE_GONE, last.message());
  }

  private static Keys keyOf(String name, long lease) {
    return Keys.of(name + "/" + Long.toString(lease, 16));
  }

  CompletionStage<Ack> release(Claim claim) {
    return KvCommands.ack(
        retries.repeatable(
            Rpc.TXN,
            KvWire.txn(
                Transaction.when(claim.stillHeld()).then(new Op.Delete(Keys.of(claim.key()))))));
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
    return retries
        .repeatable(Rpc.RANGE, winner(name))
        .handle(
            (response, failure) -> {
              if (failure != null) return Failures.reply(failure, false);
              if (response.getKvsCount() == 0) return new Elections.Vacant();
              KeyValue entry = KvWire.entry(response.getKvs(0));
              return new Elections.Leader(claim(name, entry), entry.value());
            });
  }

  private static RangeRequest winner(String name) {
    return KvWire.range(Read.of(Keys.prefix(name.concat("/"))).withLimit(1)).toBuilder()
        .setSortTarget(RangeRequest.SortTarget.CREATE)
        .setSortOrder(RangeRequest.SortOrder.ASCEND)
        .build();
  }

  private static Claim claim(String name, KeyValue entry) {
    return new Claim(name, entry.key(), entry.lease(), entry.createRevision());
  }

  private static CompletionStage<Locks.AcquireReply> acquired(Claim claim) {
    return completedFuture(new Locks.Acquired(claim));
  }
}
