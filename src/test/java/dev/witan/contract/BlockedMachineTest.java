package dev.witan.contract;

import static dev.witan.support.Asks.add;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Asks.failure;
import static dev.witan.support.Asks.sum;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.Witan;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Locks;
import dev.witan.api.Machines;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.Read;
import dev.witan.member.Member;
import dev.witan.member.replica.MemberErrors;
import dev.witan.support.Asks;
import dev.witan.support.LogLines;
import dev.witan.support.Tally;
import dev.witan.testkit.TestMember;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A state machine whose {@code apply} does not return, and ignores interrupts. */
@Tag("slow")
class BlockedMachineTest {
  private static final long BLOCKS = 1000;
  private static final String STALLED = "witan_apply_stalled_seconds";

  @RegisterExtension final LogLines log = new LogLines();

  private final CountDownLatch released = new CountDownLatch(1);
  private final AtomicInteger blocked = new AtomicInteger();
  private final Tally blocking = Tally.V1.reading(this::blockIfAsked);

  @AfterEach
  void release() {
    released.countDown();
  }

  @Test
  void everyCallEndsByItsTimeoutAndTheMemberSaysThatItIsStalled() {
    try (var cluster = quick(1).machines(blocking).setting("election-timeout", 150).start()) {
      TestMember member = cluster.leader();
      Witan embedded = member.embedded();
      List<Witan> doors = List.of(embedded, member.client());
      long lease = Contract.grant(embedded, Duration.ofMinutes(5));
      var writes = new ArrayList<CompletionStage<?>>();
      var reads = new ArrayList<CompletionStage<?>>();
      var changes = new ArrayList<CompletionStage<MembershipOutcome>>();
      try {
        // More than there are threads for any kind of slow work.
        for (int i = 0; i <= Runtime.getRuntime().availableProcessors() + 1; i++)
          reads.add(query(embedded, BLOCKS));
        cluster.await("a query to block", () -> blocked.get() > 0);
        assertThat(Contract.range(embedded, Read.of(Keys.prefix("a"))).entries()).isEmpty();

        writes.add(submit(embedded, BLOCKS));
        cluster.await("the stall", () -> member.metric(STALLED) > 0);
        log.await("Applying is stalled", "BlockedMachineTest.blockIfAsked");
        for (Witan witan : doors) {
          writes.add(submit(witan, 1));
          writes.add(Asks.startPut(witan, "key", "value"));
          writes.add(witan.<Leases.LeaseReply>ask(to -> new Leases.Grant(Duration.ofHours(1), to)));
          writes.add(
              witan.<Locks.AcquireReply>ask(
                  to -> new Locks.Acquire("lock", lease, Duration.ofHours(1), to)));
          reads.add(query(witan, 0));
          reads.add(witan.<Kv.GetReply>ask(to -> new Kv.Get("key", to)));
          reads.add(witan.<Leases.LeaseReply>ask(to -> new Leases.Renew(lease, to)));
          var unknown = new MembershipChange.Remove(1);
          changes.add(witan.<MembershipOutcome>ask(to -> new Members.Change(unknown, to)));
        }

        for (CompletionStage<?> write : writes) {
          Failed failed = failure(done(write));
          assertThat(failed)
              .isEqualTo(new Failed(Failed.Reason.UNAVAILABLE, true, failed.message()));
        }
        for (CompletionStage<?> read : reads)
          assertThat(failure(done(read)).reason()).isEqualTo(Failed.Reason.UNAVAILABLE);
        assertThat(done(changes.get(0)))
            .isInstanceOf(MembershipOutcome.ClusterChangeNotPermitted.class);
        // The leader cannot judge a remote caller's rights before it has applied what was
        // committed.
        assertThat(done(changes.get(1))).isInstanceOf(MembershipOutcome.LeaderGone.class);
      } finally {
        release();
      }

      assertThat(sum(embedded)).isEqualTo(new Machines.Replied<>(BLOCKS + doors.size(), 1));
      log.await("Applying goes on");
      assertThat(member.metric(STALLED)).isZero();
    }
  }

  @Test
  void aPhysicalCompactionWhoseSweepWaitsBehindTheCommandEndsByItsTimeout() {
    var queued = new CompletableFuture<Long>();
    Tally machine = Tally.V1.reading(number -> number == 1 ? queued.join() : blockIfAsked(number));
    try (var cluster = quick(1).machines(machine).start()) {
      Member member = core(cluster.leader());
      Witan witan = cluster.leader().embedded();
      var compaction =
          CompactionRequest.newBuilder().setRevision(Asks.put(witan, "k", "v")).setPhysical(true);
      long start = member.status().commitIndex();
      try {
        var unusedFirst = submit(witan, 1);
        cluster.await("a batch", () -> member.status().commitIndex() == start + 1);
        var compacted =
            member.write(
                Command.newBuilder().setCompact(compaction).build(), Duration.ofSeconds(1));
        cluster.await("a second", () -> member.status().commitIndex() == start + 2);
        var unusedLast = submit(witan, BLOCKS);
        cluster.await("a third", () -> member.status().commitIndex() == start + 3);
        queued.complete(1L);

        assertThat(done(compacted)).isEqualTo(Result.failed(MemberErrors.TIMED_OUT));
      } finally {
        queued.complete(1L);
        release();
      }
    }
  }

  @Test
  void aStalledLeaderHandsOverStopsWhenToldAndCatchesUpOnceMended() {
    try (var cluster = quick(3).machines(Tally.V1).setting("election-timeout", 400).start()) {
      TestMember stalled = cluster.followers().get(0);
      stalled.restartWith(blocking);
      cluster
          .leader()
          .change(new MembershipChange.TransferLeadership(OptionalLong.of(stalled.id())));
      Witan other = cluster.followers().get(0).embedded();
      try {
        assertThat(add(other, BLOCKS)).isEqualTo(new Machines.Replied<>(BLOCKS, 1));
        Contract.grant(other, Duration.ofSeconds(1));

        TestMember successor = cluster.awaitLeaderOtherThan(stalled);
        cluster.await("the lease's expiry", () -> successor.metric("witan_leases") == 0);
        log.await("Handing the lead to", successor.name());

        done(CompletableFuture.runAsync(stalled::stop, task -> new Thread(task).start()));
      } finally {
        release();
      }
      stalled.restartWith(Tally.V1);
      assertThat(sum(stalled.embedded())).isEqualTo(new Machines.Replied<>(BLOCKS, 1));
    }
  }

  /** The interrupt would otherwise pass for the command's failure, which no other member saw. */
  @Test
  void aCommandThatIsInterruptedByTheStopHasNoResult() {
    var interrupted = new CompletableFuture<Thread>();
    Tally interruptible =
        Tally.V1.reading(
            number -> {
              try {
                blocked.incrementAndGet();
                released.await();
                return number;
              } catch (InterruptedException e) {
                interrupted.complete(Thread.currentThread());
                throw new IllegalStateException(e);
              }
            });
    try (var cluster = quick(1).machines(interruptible).start()) {
      TestMember member = cluster.leader();
      Member core = core(member);
      try {
        var reply = submit(member.embedded(), 1);
        cluster.await("the command to block", () -> blocked.get() > 0);
        long applied = core.progress().index();

        done(core.stop());

        Uninterruptibles.joinUninterruptibly(done(interrupted));
        assertThat(core.progress().index()).isEqualTo(applied);
        Failed failed = failure(done(reply));
        assertThat(failed).isEqualTo(new Failed(Failed.Reason.UNAVAILABLE, true, failed.message()));
      } finally {
        release();
      }
      member.stop();
      member.restart();
      assertThat(sum(member.embedded())).isEqualTo(new Machines.Replied<>(1L, 1));
    }
  }

  private long blockIfAsked(long number) {
    if (number == BLOCKS) {
      blocked.incrementAndGet();
      Uninterruptibles.awaitUninterruptibly(released);
    }
    return number;
  }

  private static CompletionStage<Machines.Reply<Long>> submit(Witan witan, long number) {
    return witan.ask(to -> new Machines.Submit<>(Tally.V1, number, to));
  }

  private static CompletionStage<Machines.Reply<Long>> query(Witan witan, long number) {
    return witan.ask(to -> new Machines.Query<>(Tally.V1, number, to));
  }
}
