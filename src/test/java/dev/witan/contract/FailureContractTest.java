package dev.witan.contract;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Asks.failure;
import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.sum;
import static dev.witan.support.Asks.text;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.witan.Witan;
import dev.witan.api.Ack;
import dev.witan.api.Codec;
import dev.witan.api.Elections;
import dev.witan.api.Failed;
import dev.witan.api.Failed.Reason;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Leases;
import dev.witan.api.Locks;
import dev.witan.api.Machines;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.Op;
import dev.witan.api.StateMachine;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.support.Asks;
import dev.witan.support.Tally;
import dev.witan.testkit.TestMember;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("slow")
class FailureContractTest extends Contract {
  @Test
  void aWrongCommandIsRefusedAndChangesNothing() {
    long before = put(witan, key, "kept");
    assertRefused(this.<Kv.PutReply>reply(to -> new Kv.Put("", "v", to)), Reason.INVALID);
    assertRefused(
        this.<Kv.PutReply>reply(to -> new Kv.Put(key, "x".repeat(1_600_000), to)), Reason.INVALID);
    var twice = Transaction.of(Op.put(key, "a"), Op.put(key, "b"));
    assertRefused(this.<Kv.TxnReply>reply(to -> new Kv.Txn(twice, to)), Reason.INVALID);
    assertRefused(this.<Ack>reply(to -> new Kv.Compact(before + 100, to)), Reason.INVALID);
    assertThat(((Kv.Found) get(witan, key)).revision()).isEqualTo(before);
  }

  @Test
  void aCommandWithANullPartIsStillAnswered() {
    assertRefused(this.<Kv.GetReply>reply(to -> new Kv.Get((ByteString) null, to)), Reason.INVALID);
    assertRefused(this.<Kv.TxnReply>reply(to -> new Kv.Txn(null, to)), Reason.INVALID);
    assertRefused(
        this.<Leases.LeaseReply>reply(to -> new Leases.Hold(ofSeconds(9), null, to)),
        Reason.INVALID);
    assertRefused(
        this.<Locks.AcquireReply>reply(to -> new Locks.Acquire(null, 1, ofSeconds(1), to)),
        Reason.INVALID);
    assertRefused(
        this.<Locks.AcquireReply>reply(to -> new Locks.Acquire(key, 1, null, to)), Reason.INVALID);
    assertRefused(
        this.<Elections.LeaderReply>reply(to -> new Elections.GetLeader(null, to)), Reason.INVALID);
    assertRefused(this.<Watches.Event>reply(to -> new Watches.Subscribe(null, to)), Reason.INVALID);
  }

  @Test
  void aCallersCodecThatThrowsTellsWhetherTheCommandRan() {
    long before = ((Machines.Replied<Long>) sum(witan)).value();
    assertRefused(
        this.<Machines.Reply<Long>>reply(to -> new Machines.Submit<>(new Fussy(), 13L, to)),
        Reason.MACHINE);
    Failed unread =
        failure(this.<Machines.Reply<Long>>reply(to -> new Machines.Submit<>(new Fussy(), 1L, to)));
    assertThat(unread)
        .extracting(Failed::reason, Failed::mayHaveHappened)
        .containsExactly(Reason.MACHINE, true);
    assertThat(sum(witan)).isEqualTo(new Machines.Replied<>(before + 1, 1));
  }

  @Test
  void writesThroughAFollowerRunOnceEachThoughTheLeaderDies() {
    long before = ((Machines.Replied<Long>) sum(witan)).value();
    TestMember leader = cluster.leader();
    cluster.delay(ofMillis(5));
    var replies =
        IntStream.range(0, 50)
            .mapToObj(
                i -> witan.<Machines.Reply<Long>>ask(to -> new Machines.Submit<>(Tally.V1, 1L, to)))
            .toList();
    leader.crash();
    assertThat(Lists.transform(replies, Asks::done))
        .containsExactlyInAnyOrderElementsOf(
            LongStream.rangeClosed(1, 50)
                .mapToObj(i -> new Machines.Replied<>(before + i, 1))
                .toList());
    assertThat(sum(witan)).isEqualTo(new Machines.Replied<>(before + 50, 1));
  }

  @Test
  void aWriteWhoseAnswerIsLostMayHaveHappenedAndIsNotRepeated() {
    Witan elsewhere = other();
    cluster.partitionOneWay(List.of(cluster.leader()), List.of(via));
    var unanswered = witan.<Kv.PutReply>ask(to -> new Kv.Put(key, "v", to));
    cluster.await("the write", () -> get(elsewhere, key) instanceof Kv.Found);
    via.crash();
    cluster.heal();
    via.restart();
    assertThat(failure(done(unanswered)))
        .extracting(Failed::reason, Failed::mayHaveHappened)
        .containsExactly(Reason.UNAVAILABLE, true);
    assertThat(((Kv.Found) get(elsewhere, key)).entry().version()).isEqualTo(1);
  }

  @Test
  void withoutALeaderOnlyStaleReadsAreServedAndAWriteIsKnownNotToHaveHappened() {
    put(witan, key, "old");
    Witan patient = witan;
    if (door == Door.CONNECT)
      witan = cluster.client(via.clientSettings().withTimeout(ofSeconds(2)));
    cluster.isolate(via);
    cluster.await("refusals", () -> !isTaken());
    var write = witan.<Kv.PutReply>ask(to -> new Kv.Put(key, "new", to));
    var read = witan.<Kv.GetReply>ask(to -> new Kv.Get(key, to));
    assertThat(range(patient, Op.get(key).allowingStale()).entries())
        .extracting(KeyValue::text)
        .containsExactly("old");
    assertRefused(done(write), Reason.UNAVAILABLE);
    assertRefused(done(read), Reason.UNAVAILABLE);
    cluster.heal();
    assertThat(text(via.embedded(), key)).isEqualTo("old");
  }

  @Test
  void aStopEndsWhatLastsAndAnswersWhatComesLate() {
    TestProbe<Leases.Lost> holder = probe();
    long lease = hold(Duration.ofHours(1), holder);
    TestProbe<Watches.Event> subscriber = probe();
    witan.ref().tell(new Watches.Subscribe(Keys.of(key), subscriber.ref()));
    next(subscriber, Watches.Started.class);
    var stream = witan.watch(Keys.of(key)).runWith(Sink.ignore(), cluster.system());
    assertThat(
            this.<Locks.AcquireReply>reply(to -> new Locks.Acquire(key, lease, Duration.ZERO, to)))
        .isInstanceOf(Locks.Acquired.class);
    long rival = grant(witan, Duration.ofHours(1));
    var campaign =
        witan.<Elections.CampaignReply>ask(to -> new Elections.Campaign(key, "", rival, to));

    done(witan.stop());
    holder.expectMessage(PATIENCE, new Leases.Lost(lease));
    assertRefused(next(subscriber, Failed.class), Reason.STOPPED);
    assertThatThrownBy(() -> done(stream))
        .isInstanceOfSatisfying(
            WitanException.class, e -> assertThat(e.reason()).isEqualTo(Reason.STOPPED));
    assertThat(failure(done(campaign)).reason()).isEqualTo(Reason.STOPPED);
    assertRefused(this.<Kv.PutReply>reply(to -> new Kv.Put(key, "late", to)), Reason.STOPPED);
    assertThat(
            this.<MembershipOutcome>reply(
                to -> new Members.Change(new MembershipChange.Remove(1), to)))
        .isInstanceOf(MembershipOutcome.NotLeader.class);
  }

  /** For one election timeout without a leader, a member takes remote calls in hope of another. */
  private boolean isTaken() {
    cluster.awaitNoLeader(via);
    return door == Door.CONNECT
        && failure(this.<Kv.DeleteReply>reply(to -> new Kv.Delete(key + "/none", to)))
            .mayHaveHappened();
  }

  /** Lends the tally's name, to codecs that cannot write 13 and read nothing. */
  private record Fussy() implements StateMachine<Long, Long, Long> {
    private static final Codec<Long> CODEC =
        Codec.LONG.map(
            number -> {
              throw new AssertionError("unreadable");
            },
            number -> {
              if (number == 13) throw new AssertionError("unlucky");
              return number;
            });

    @Override
    public String name() {
      return "tally";
    }

    @Override
    public Long initialState() {
      return 0L;
    }

    @Override
    public Step<Long, Long> apply(Long state, Long command) {
      return new Step<>(state, state);
    }

    @Override
    public Codec<Long> stateCodec() {
      return CODEC;
    }

    @Override
    public Codec<Long> commandCodec() {
      return CODEC;
    }

    @Override
    public Codec<Long> replyCodec() {
      return CODEC;
    }
  }
}
