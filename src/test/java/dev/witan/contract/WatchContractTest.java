package dev.witan.contract;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Asks.put;
import static java.time.Duration.ofMillis;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.Ack;
import dev.witan.api.Failed;
import dev.witan.api.Failed.Reason;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.testkit.TestMember;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Test;

class WatchContractTest extends Contract {
  @Test
  void aSubscriberHearsOfPastAndNewChangesUntilItUnsubscribes() {
    long first = put(witan, key + "/a", "1");
    TestProbe<Watches.Event> events = subscribe(first);
    assertThat(next(events, Watches.Written.class).entry().text()).isEqualTo("1");
    put(witan, key + "0", "outside");
    var deleted = (Kv.Deleted) this.<Kv.DeleteReply>reply(to -> new Kv.Delete(key + "/a", to));
    events.expectMessage(
        PATIENCE, new Watches.Removed(ByteString.fromString(key + "/a"), deleted.revision()));

    Ack left = reply(to -> new Watches.Unsubscribe(events.ref(), to));
    assertThat(left).isEqualTo(new Ack.Ok());
    awaitNoWatcher();
    put(witan, key + "/a", "unheard");
    events.expectNoMessage(ofMillis(20));
  }

  @Test
  void aSubscriptionEndsWithItsSubscriber() {
    awaitNoWatcher();
    TestProbe<Watches.Event> events = subscribe(put(witan, key, "") + 1);
    assertThat(isStreaming()).isTrue();
    events.stop();
    awaitNoWatcher();
  }

  @Test
  void aStreamStartsFromNowAndEndsWithItsReader() {
    long before = put(witan, key, "before");
    var running = witan.watch(Keys.of(key)).toMat(Sink.head(), Keep.both()).run(cluster.system());
    assertThat(done(running.first())).isEqualTo(before + 1);
    long after = put(witan, key, "after");
    assertThat(done(running.second()).revision()).isEqualTo(after);
    awaitNoWatcher();
  }

  @Test
  void aReaderThatStallsIsNotQueuedForAndSoIsOvertakenByCompaction() {
    long first = put(witan, key, "first");
    var reader = witan.watch(Keys.of(key), first).runWith(Sink.queue(), cluster.system());
    assertThat(done(reader.pull()).orElseThrow().revision()).isEqualTo(first);

    // Far more than the buffers on the way can take.
    String large = "x".repeat(64 << 10);
    long last = LongStream.range(0, 100).map(i -> put(other(), key, large)).max().orElseThrow();
    // A member spares its watchers the latest few dozen compactions.
    for (int i = 0; i < 70; i++) {
      long revision = put(witan, key + "/other", "");
      assertThat(this.<Ack>reply(to -> new Kv.Compact(revision, to))).isEqualTo(new Ack.Ok());
    }
    var seen = new ArrayList<Long>();
    assertThatThrownBy(
            () -> {
              while (!seen.contains(last)) seen.add(done(reader.pull()).orElseThrow().revision());
            })
        .isInstanceOfSatisfying(
            WitanException.class, e -> assertThat(e.reason()).isEqualTo(Reason.COMPACTED));
    assertThat(seen)
        .isEqualTo(LongStream.rangeClosed(first + 1, first + seen.size()).boxed().toList());
  }

  @Test
  void bothKindsFailOnCompactedHistory() {
    long old = put(witan, key + "/a", "old");
    long now = put(witan, key + "/a", "new");
    assertThat(this.<Ack>reply(to -> new Kv.Compact(now, to))).isEqualTo(new Ack.Ok());
    assertRefused(next(subscribe(old), Failed.class), Reason.COMPACTED);
    assertThatThrownBy(
            () -> done(witan.watch(Keys.of(key), old).runWith(Sink.head(), cluster.system())))
        .isInstanceOfSatisfying(
            WitanException.class, e -> assertThat(e.reason()).isEqualTo(Reason.COMPACTED));
  }

  @Test
  void bothKindsResumeWithoutGapOrRepeatThroughLostLeadersAndConnections() {
    long from = put(witan, key, "") + 1;
    TestProbe<Watches.Event> subscriber = subscribe(from);
    TestProbe<Watches.Event> reader = probe();
    var unused =
        witan
            .watch(Keys.prefix(key + "/"), from)
            .take(40)
            .runForeach(reader.ref()::tell, cluster.system());
    var written = new ArrayList<String>();
    Runnable write =
        () -> {
          for (int i = 0; i < 5; i++) {
            var pair = Transaction.of(Op.put(key + "/a", ""), Op.put(key + "/b", ""));
            long revision =
                ((Kv.Committed) done(other().<Kv.TxnReply>ask(to -> new Kv.Txn(pair, to))))
                    .revision();
            written.addAll(List.of(key + "/a" + revision, key + "/b" + revision));
          }
        };

    write.run();
    whileCutOff(write);
    write.run();
    TestMember leader = cluster.leader();
    leader.crash();
    cluster.awaitLeaderOtherThan(leader);
    write.run();

    for (TestProbe<Watches.Event> events : List.of(subscriber, reader)) {
      assertThat(Stream.generate(() -> next(events, Watches.Change.class)).limit(40))
          .extracting(change -> change.keyText() + change.revision())
          .isEqualTo(written);
    }
    subscriber.expectNoMessage(ofMillis(20));
    subscriber.stop();
  }

  private TestProbe<Watches.Event> subscribe(long from) {
    TestProbe<Watches.Event> events = probe();
    witan.ref().tell(new Watches.Subscribe(Keys.prefix(key + "/"), from, events.ref()));
    events.expectMessage(PATIENCE, new Watches.Started(from));
    return events;
  }

  private void awaitNoWatcher() {
    cluster.await("every watch to end", () -> !isStreaming());
  }

  /** A watch runs as a stream in the host, and as a call at the member if that is remote. */
  private boolean isStreaming() {
    var watches = Map.of("grpc_method", "Watch");
    return cluster.system().printTree().contains("flow-")
        || (via.requests().getOrDefault("etcdserverpb.Watch/Watch", 0L) > 0
            && via.metric("grpc_server_started_total", watches)
                > via.metric("grpc_server_handled_total", watches));
  }
}
