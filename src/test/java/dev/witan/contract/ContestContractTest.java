package dev.witan.contract;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Asks.get;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Ack;
import dev.witan.api.Claim;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.Failed.Reason;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Locks;
import dev.witan.api.Op;
import dev.witan.api.Read;
import dev.witan.api.Transaction;
import dev.witan.support.Asks;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Leases, and the locks and elections that rest on them. */
@Tag("slow")
class ContestContractTest extends Contract {
  private static final Duration LONG = Duration.ofHours(1);

  @Test
  void aLeaseIsRenewedAndRevokedWithItsKeys() {
    long lease = grant(witan, ofMillis(60_001));
    assertThat(this.<Kv.PutReply>reply(to -> new Kv.Put(key, "v", lease, to)))
        .isInstanceOf(Kv.Stored.class);
    assertThat(renew(lease)).isEqualTo(new Leases.Granted(lease, ofSeconds(61)));
    revoke(witan, lease);
    revoke(witan, lease);
    assertThat(get(witan, key)).isInstanceOf(Kv.Missing.class);
    assertRefused(renew(lease), Reason.LEASE_GONE);
    assertRefused(
        this.<Kv.PutReply>reply(to -> new Kv.Put(key, "v", lease, to)), Reason.LEASE_GONE);
    assertRefused(acquire(lease, LONG), Reason.LEASE_GONE);
  }

  @Test
  void aHeldLeaseOutlivesAnUnrenewedOneAndEndsWithItsHolder() {
    TestProbe<Leases.Lost> holder = probe();
    long held = hold(ofSeconds(2), holder);
    claim(acquire(grant(witan, ofSeconds(3)), Duration.ZERO));
    claim(acquire(held, LONG));
    holder.expectNoMessage(ofMillis(1));
    holder.stop();

    TestProbe<Leases.Lost> lasting = probe();
    claim(acquire(hold(LONG, lasting), LONG));
    lasting.stop();
    awaitContenders(0);
  }

  @Test
  void aHolderThatIsCutOffIsToldFirstAndWinsNothingAfterwards() {
    TestProbe<Leases.Lost> holder = probe();
    long lease = hold(ofSeconds(3), holder);
    Claim first = claim(acquire(grant(witan, LONG), Duration.ZERO));
    var waiter = witan.<Locks.AcquireReply>ask(to -> new Locks.Acquire(key, lease, LONG, to));
    awaitContenders(2);

    // The members keep the lease throughout, as they do for a while after any such loss.
    whileCutOff(
        () ->
            cluster.await(
                "the wait to end",
                () ->
                    done(other().<Leases.LeaseReply>ask(to -> new Leases.Renew(lease, to)))
                            instanceof Leases.Granted
                        && waiter.toCompletableFuture().isDone()));
    holder.expectMessage(PATIENCE, new Leases.Lost(lease));
    assertRefused(done(waiter), Reason.LEASE_GONE);
    revoke(other(), first.lease());
    assertRefused(acquire(lease, Duration.ZERO), Reason.LEASE_GONE);
  }

  @Test
  void aLockPassesInTurnWithRisingTokensThatFenceWrites() {
    Claim first = claim(acquire(grant(witan, LONG), Duration.ZERO));
    assertThat(acquire(first.lease(), Duration.ZERO)).isEqualTo(new Locks.Busy());
    TestProbe<Locks.AcquireReply> second = queueUp(grant(witan, LONG), 2);
    TestProbe<Locks.AcquireReply> third = queueUp(grant(witan, LONG), 3);
    assertThat(fenced(first)).isTrue();

    assertThat(this.<Ack>reply(to -> new Locks.Release(first, to))).isEqualTo(new Ack.Ok());
    Claim next = next(second, Locks.Acquired.class).claim();
    assertThat(next.fencingToken()).isGreaterThan(first.fencingToken());
    assertThat(fenced(first)).isFalse();
    third.expectNoMessage(ofMillis(20));
    revoke(witan, next.lease());
    assertThat(fenced(next(third, Locks.Acquired.class).claim())).isTrue();
  }

  @Test
  void aWaiterLeavesTheQueueWhenItsTimeItsLeaseOrItselfEnds() {
    claim(acquire(grant(witan, LONG), Duration.ZERO));
    long lease = grant(witan, LONG);
    assertThat(acquire(lease, Duration.ZERO)).isEqualTo(new Locks.Busy());
    assertThat(acquire(lease, ofMillis(100))).isEqualTo(new Locks.Busy());
    awaitContenders(1);
    queueUp(lease, 2).stop();
    awaitContenders(1);
    long doomed = grant(witan, LONG);
    TestProbe<Locks.AcquireReply> waiter = queueUp(doomed, 2);
    revoke(witan, doomed);
    assertRefused(next(waiter, Failed.class), Reason.LEASE_GONE);
    assertRefused(acquire(0, LONG), Reason.INVALID);
  }

  @Test
  void aWaiterIsNotFailedByAnotherThatGivesUpWithTheSameLease() {
    Claim first = claim(acquire(grant(witan, LONG), Duration.ZERO));
    long shared = grant(witan, LONG);
    TestProbe<Locks.AcquireReply> patient = queueUp(shared, 2);
    assertThat(acquire(shared, ofMillis(50))).isEqualTo(new Locks.Busy());
    revoke(witan, first.lease());
    assertThat(fenced(next(patient, Locks.Acquired.class).claim())).isTrue();
  }

  @Test
  void aWaitThatEndsAsTheLockComesFreeNeverLeavesAnAnswerUntrue() {
    long rival = grant(witan, LONG);
    long lease = grant(witan, LONG);
    for (int round = 0; round < 8; round++) {
      Claim held = claim(acquire(rival, LONG));
      var wait = ofMillis(3L * round);
      var hasty = witan.<Locks.AcquireReply>ask(to -> new Locks.Acquire(key, lease, wait, to));
      var patient = witan.<Locks.AcquireReply>ask(to -> new Locks.Acquire(key, lease, LONG, to));
      cluster.await("a waiter", () -> contenders() == 2);
      assertThat(this.<Ack>reply(to -> new Locks.Release(held, to))).isEqualTo(new Ack.Ok());
      if (done(hasty) instanceof Locks.Acquired first) {
        assertThat(fenced(first.claim())).isTrue();
        assertThat(patient).isNotDone();
        release(first.claim());
      } else assertThat(done(hasty)).isEqualTo(new Locks.Busy());
      Claim won = claim(done(patient));
      assertThat(fenced(won)).isTrue();
      assertThat(this.<Ack>reply(to -> new Locks.Release(won, to))).isEqualTo(new Ack.Ok());
    }
  }

  @Test
  void anElectionIsWonProclaimedAndResignedThroughAnOutage() {
    assertThat(leader()).isEqualTo(new Elections.Vacant());
    long lease = grant(witan, LONG);
    Claim ada =
        ((Elections.Elected)
                this.<Elections.CampaignReply>reply(
                    to -> new Elections.Campaign(key, "ada", lease, to)))
            .claim();
    TestProbe<Elections.CampaignReply> bo = probe();
    witan.ref().tell(new Elections.Campaign(key, "bo", grant(witan, LONG), bo.ref()));
    awaitContenders(2);
    assertThat(this.<Ack>reply(to -> new Elections.Proclaim(ada, "ada, busy", to)))
        .isEqualTo(new Ack.Ok());
    assertThat(leader()).isEqualTo(new Elections.Leader(ada, ByteString.fromString("ada, busy")));

    whileCutOff(
        () ->
            assertThat(done(other().<Ack>ask(to -> new Elections.Resign(ada, to))))
                .isEqualTo(new Ack.Ok()));
    Claim successor = next(bo, Elections.Elected.class).claim();
    assertThat(leader()).isEqualTo(new Elections.Leader(successor, ByteString.fromString("bo")));
    assertRefused(
        this.<Ack>reply(to -> new Elections.Proclaim(ada, "stale", to)), Reason.LEASE_GONE);
    assertThat(this.<Ack>reply(to -> new Elections.Resign(successor, to))).isEqualTo(new Ack.Ok());
    assertThat(leader()).isEqualTo(new Elections.Vacant());
  }

  @Test
  void callsThatShareALeaseNeverShareTheLock() {
    long shared = hold(LONG, probe());
    var inside = new AtomicInteger();
    List<CompletionStage<Integer>> crowds =
        Stream.generate(
                () ->
                    witan
                        .<Locks.AcquireReply>ask(to -> new Locks.Acquire(key, shared, LONG, to))
                        .thenApplyAsync(
                            reply -> {
                              int crowd = inside.incrementAndGet();
                              assertThat(fenced(claim(reply))).isTrue();
                              inside.decrementAndGet();
                              release(claim(reply));
                              return crowd;
                            }))
            .limit(20)
            .toList();

    assertThat(crowds).map(Asks::done).containsOnly(1);
  }

  @Test
  void aCallBehindOneOfItsOwnLeaseGoesOnWhenThatKeyIsDeletedElsewhere() {
    long shared = grant(witan, LONG);
    Claim first = claim(acquire(shared, Duration.ZERO));
    done(other().<Ack>ask(to -> new Locks.Release(first, to)));
    Claim second = claim(acquire(shared, Duration.ZERO));
    var third = witan.<Locks.AcquireReply>ask(to -> new Locks.Acquire(key, shared, LONG, to));

    done(other().<Ack>ask(to -> new Locks.Release(second, to)));

    assertThat(claim(done(third)).fencingToken()).isGreaterThan(second.fencingToken());
  }

  @Test
  void aCampaignWhoseFutureIsCancelledNeverLeads() {
    long rival = grant(other(), LONG);
    long lease = grant(witan, LONG);
    // While it waits, in an outage, and at the moment that it wins.
    List<Consumer<Runnable>> moments = List.of(Runnable::run, this::whileCutOff, Runnable::run);
    for (int moment = 0; moment < moments.size(); moment++) {
      Claim held = claim(done(other().ask(to -> new Locks.Acquire(key, rival, LONG, to))));
      var campaign =
          witan
              .<Elections.CampaignReply>ask(to -> new Elections.Campaign(key, "ada", lease, to))
              .toCompletableFuture();
      awaitContenders(2);
      Runnable resign = () -> done(other().<Ack>ask(to -> new Locks.Release(held, to)));

      if (moment == 2) resign.run();
      moments.get(moment).accept(() -> campaign.cancel(true));
      resign.run();

      if (!campaign.isCancelled()) release(((Elections.Elected) campaign.join()).claim());
      awaitContenders(0);
    }
  }

  @Test
  void anOrdinaryKeyUnderTheNameIsNamedAndNotWaitedFor() {
    Asks.put(witan, key + "/x", "plain");
    long lease = grant(witan, LONG);

    List<Object> replies =
        List.of(
            acquire(lease, Duration.ZERO),
            acquire(lease, LONG),
            this.<Elections.CampaignReply>reply(
                to -> new Elections.Campaign(key, "ada", lease, to)),
            leader());

    assertThat(replies)
        .allSatisfy(
            reply ->
                assertThat(assertRefused(reply, Reason.INVALID).message())
                    .contains(key + "/x", "Use another name"));
    assertThat(contenders()).isEqualTo(1);
  }

  @Test
  void theReplyToOfAnAskCannotHoldALease() {
    Object reply = this.<Object>reply(to -> new Leases.Hold(LONG, to.narrow(), to.narrow()));

    assertThat(assertRefused(reply, Reason.INVALID).message()).contains("Name an actor");
  }

  private void release(Claim claim) {
    assertThat(this.<Ack>reply(to -> new Locks.Release(claim, to))).isEqualTo(new Ack.Ok());
  }

  private Leases.LeaseReply renew(long lease) {
    return reply(to -> new Leases.Renew(lease, to));
  }

  private Elections.LeaderReply leader() {
    return reply(to -> new Elections.GetLeader(key, to));
  }

  private Locks.AcquireReply acquire(long lease, Duration wait) {
    return reply(to -> new Locks.Acquire(key, lease, wait, to));
  }

  private TestProbe<Locks.AcquireReply> queueUp(long lease, int place) {
    TestProbe<Locks.AcquireReply> waiter = probe();
    witan.ref().tell(new Locks.Acquire(key, lease, LONG, waiter.ref()));
    awaitContenders(place);
    return waiter;
  }

  private static Claim claim(Locks.AcquireReply reply) {
    assertThat(reply).isInstanceOf(Locks.Acquired.class);
    return ((Locks.Acquired) reply).claim();
  }

  private boolean fenced(Claim claim) {
    var write = Transaction.when(claim.stillHeld()).then(Op.put(key, "guarded"));
    return ((Kv.Committed) this.<Kv.TxnReply>reply(to -> new Kv.Txn(write, to))).held();
  }

  private long contenders() {
    return range(witan, Read.of(Keys.prefix(key + "/"))).count();
  }

  private void awaitContenders(int count) {
    cluster.await(count + " contenders", () -> contenders() == count);
  }
}
