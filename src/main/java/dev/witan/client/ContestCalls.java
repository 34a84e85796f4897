package dev.witan.client;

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
import dev.witan.wire.etcd.CampaignRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** Locks and elections. A lock is an election without a value. Every stage completes normally. */
record ContestCalls(Tries tries) {
  private static final Failed NO_LEASE =
      new Failed(
          Failed.Reason.INVALID,
          false,
          "A lock or an election needs a lease: get one with Leases.Hold");

  /** Pekko's scheduler takes little more. */
  private static final Duration LONGEST_TIMER = Duration.ofDays(200);

  /** Ends early, without a useful reply, if the switch is thrown. */
  CompletionStage<Elections.CampaignReply> campaign(
      String name, ByteString value, long lease, SharedKillSwitch giveUp) {
    if (lease == 0) return completedFuture(NO_LEASE);
    var request =
        CampaignRequest.newBuilder()
            .setName(KvWire.bytes(ByteString.fromString(name)))
            .setLease(lease)
            .setValue(KvWire.bytes(value))
            .build();
    // With the same lease, a second try takes up the first one's place, or joins the queue anew.
    return Resuming.stream(() -> tries.backend().stream(Rpc.CAMPAIGN, Source.single(request)))
        .via(giveUp.flow())
        .runWith(Sink.head(), tries.system())
        .handle(
            (won, failure) ->
                failure != null
                    ? Failures.reply(failure, true)
                    : new Elections.Elected(
                        new Claim(
                            name,
                            KvWire.bytes(won.getLeader().getKey()),
                            lease,
                            won.getLeader().getRev())));
  }

  CompletionStage<Locks.AcquireReply> acquire(Locks.Acquire acquire, SharedKillSwitch giveUp) {
    if (acquire.lease() == 0) return completedFuture(NO_LEASE);
    String name = acquire.name();
    Keys own = Keys.of(name + "/" + Long.toString(acquire.lease(), 16));
    // One round trip settles a free lock, however short the wait.
    var ifFree =
        TxnRequest.newBuilder()
            .addCompare(KvWire.compare(Condition.absent(Keys.prefix(name + "/"))))
            .addSuccess(
                RequestOp.newBuilder()
                    .setRequestPut(
                        KvWire.put(
                            new Op.Put(
                                own.first(), ByteString.emptyByteString(), acquire.lease()))))
            .addFailure(RequestOp.newBuilder().setRequestRange(winner(name)))
            .build();
    return tries
        .repeatable(Rpc.TXN, ifFree)
        .thenCompose(
            tried -> {
              if (tried.getSucceeded())
                return acquired(
                    new Claim(name, own.first(), acquire.lease(), tried.getHeader().getRevision()));
              Claim holder =
                  claim(name, KvWire.entry(tried.getResponses(0).getResponseRange().getKvs(0)));
              if (holder.key().equals(own.first())) return acquired(holder);
              return acquire.maxWait().isNegative() || acquire.maxWait().isZero()
                  ? completedFuture(new Locks.Busy())
                  : waitInLine(acquire, own, giveUp);
            })
        .exceptionally(failure -> Failures.reply(failure, true));
  }

  private CompletionStage<Locks.AcquireReply> waitInLine(
      Locks.Acquire acquire, Keys own, SharedKillSwitch giveUp) {
    var overdue = new AtomicBoolean();
    var timer =
        tries
            .system()
            .scheduler()
            .scheduleOnce(
                Collections.min(List.of(acquire.maxWait(), LONGEST_TIMER)),
                () -> {
                  overdue.set(true);
                  giveUp.shutdown();
                },
                tries.system().executionContext());
    return campaign(acquire.name(), ByteString.emptyByteString(), acquire.lease(), giveUp)
        .thenCompose(
            reply -> {
              timer.cancel();
              if (reply instanceof Elections.Elected won) return acquired(won.claim());
              if (!overdue.get()) return completedFuture((Failed) reply);
              // The lock may have been won as the call was cancelled.
              return leave(own)
                  .thenApply(left -> left instanceof Failed failed ? failed : new Locks.Busy());
            });
  }

  /**
   * Conditional, so that a try which is applied late cannot end a later claim of the same lease.
   */
  private CompletionStage<Ack> leave(Keys own) {
    return KvCalls.ack(
        tries
            .repeatable(Rpc.RANGE, KvWire.range(Read.of(own)))
            .thenCompose(
                read ->
                    read.getKvsCount() == 0
                        ? completedFuture(TxnResponse.getDefaultInstance())
                        : tries.repeatable(
                            Rpc.TXN,
                            KvWire.txn(
                                Transaction.when(Condition.unchanged(KvWire.entry(read.getKvs(0))))
                                    .then(new Op.Delete(own))))));
  }

  CompletionStage<Ack> release(Claim claim) {
    return KvCalls.ack(
        tries.repeatable(
            Rpc.TXN,
            KvWire.txn(
                Transaction.when(claim.stillHeld()).then(new Op.Delete(Keys.of(claim.key()))))));
  }

  CompletionStage<Ack> proclaim(Claim claim, ByteString value) {
    return tries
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
    return tries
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
    return KvWire.range(Read.of(Keys.prefix(name + "/")).withLimit(1)).toBuilder()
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
