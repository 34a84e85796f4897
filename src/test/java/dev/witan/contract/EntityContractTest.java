package dev.witan.contract;

import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Script.A;
import static dev.witan.support.Script.NEWS;
import static dev.witan.support.Script.READ;
import static dev.witan.support.Script.doing;
import static dev.witan.support.Script.note;
import static java.util.concurrent.CompletableFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.Ack;
import dev.witan.api.Failed.Reason;
import dev.witan.api.Locks;
import dev.witan.api.Machines;
import dev.witan.api.WitanException;
import dev.witan.api.entity.EntityRef;
import dev.witan.api.entity.TopicEvent;
import dev.witan.api.entity.TopicRef;
import dev.witan.support.Script;
import dev.witan.testkit.TestMember;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.junit.jupiter.api.Test;

class EntityContractTest extends Contract {
  @Test
  void commandsQueriesAndTimersRun() {
    EntityRef<Script.Step, String> entity = witan.entity(A, key);
    Script.Step once = note("once ");

    assertThat(done(entity.submit(once, "mine"))).isEqualTo(new Machines.Replied<>("once ", 1));
    assertThat(done(other().entity(A, key).submit(once, "mine")).orThrow()).isEqualTo("once ");
    assertRefused(done(entity.submit(Script.failing("no"))), Reason.MACHINE);
    assertRefused(done(entity.query(note("no"))), Reason.MACHINE);
    assertRefused(done(witan.entity(A, "x".repeat(1025)).submit(READ)), Reason.INVALID);
    Script.Step fire = note("fired");
    done(entity.submit(doing(self -> self.setTimer("t", Duration.ofMillis(50), fire)))).orThrow();

    cluster.await("the timer", () -> done(entity.queryLocal(READ)).orThrow().equals("once fired"));
  }

  @Test
  void aFencedCommandRunsOnlyWhileItsClaimIsHeld() {
    long lease = grant(witan, Duration.ofHours(1));
    var acquired =
        (Locks.Acquired)
            this.<Locks.AcquireReply>reply(to -> new Locks.Acquire(key, lease, Duration.ZERO, to));
    EntityRef<Script.Step, String> fenced = witan.entity(A, key).fencedBy(acquired.claim());
    assertThat(done(fenced.submit(note("held"))).orThrow()).isEqualTo("held");

    revoke(witan, lease);

    assertRefused(done(fenced.submit(note("lost"))), Reason.LEASE_GONE);
    assertThatThrownBy(
            () ->
                done(
                    Source.single(note("lost"))
                        .via(fenced.pipeline())
                        .runWith(Sink.seq(), cluster.system())))
        .isInstanceOfSatisfying(
            WitanException.class, e -> assertThat(e.reason()).isEqualTo(Reason.LEASE_GONE));
    assertThat(done(fenced.query(READ)).orThrow()).isEqualTo("held");
  }

  @Test
  void aPipelineAndATopicKeepTheirOrderThroughTheLeadersDeath() {
    var subscription =
        witan
            .topic(NEWS)
            .newEvents()
            .filter(event -> event.id().equals(key))
            .take(2970)
            .toMat(Sink.seq(), Keep.both())
            .run(cluster.system());
    long first = done(subscription.first());
    var sent = new AtomicInteger();
    var crashed = new CompletableFuture<Boolean>();

    var replies =
        Source.range(0, 2999)
            .mapAsync(
                1,
                i ->
                    sent.incrementAndGet() == 2000
                        ? crashed.thenApply(go -> i)
                        : completedFuture(i))
            .map(i -> i % 100 == 7 ? Script.failing("no") : Script.publishing(String.valueOf(i)))
            .via(witan.entity(A, key).pipeline())
            .runWith(Sink.seq(), cluster.system());
    TestMember leader = cluster.leader();
    cluster.await("commands under way", () -> sent.get() > 300);
    leader.crash();
    crashed.complete(true);

    List<Machines.Reply<String>> all = done(replies);
    assertThat(IntStream.range(0, 3000).filter(i -> all.get(i) instanceof Machines.Failure))
        .hasSize(30)
        .allMatch(i -> i % 100 == 7);
    List<TopicEvent<String>> events = done(subscription.second());
    assertThat(events)
        .map(TopicEvent::value)
        .isEqualTo(
            IntStream.range(0, 3000).filter(i -> i % 100 != 7).mapToObj(String::valueOf).toList());
    assertThat(events)
        .map(TopicEvent::offset)
        .isEqualTo(LongStream.range(first, first + 2970).boxed().toList());
  }

  @Test
  void aPipelineSendsAgainWhatDidNotFitOneEntry() {
    Script.Step heavy =
        entity -> {
          LongStream.range(0, 3000).forEach(entity.table(Script.ROWS)::get);
          return note("x").run(entity);
        };

    var replies =
        Source.repeat(heavy)
            .take(9)
            .via(witan.entity(A, key).pipeline())
            .runWith(Sink.seq(), cluster.system());

    assertThat(done(replies))
        .map(reply -> reply.orThrow().length())
        .containsExactly(1, 2, 3, 4, 5, 6, 7, 8, 9);
  }

  @Test
  void aNamedSubscriberResumesAfterWhatItAcknowledged() {
    TopicRef<String> news = witan.topic(NEWS);
    for (String event : List.of("seen", "unseen"))
      done(witan.entity(A, key).submit(Script.publishing(event))).orThrow();
    var ours = news.subscribe(key).filter(event -> event.id().equals(key));
    TopicEvent<String> seen = done(ours.runWith(Sink.head(), cluster.system()));

    assertThat(done(news.acknowledge(key, seen.offset()))).isEqualTo(new Ack.Ok());

    assertThat(done(ours.runWith(Sink.head(), cluster.system())).value()).isEqualTo("unseen");
    assertThat(done(news.unsubscribe(key))).isEqualTo(new Ack.Ok());
    assertThat(done(ours.runWith(Sink.head(), cluster.system()))).isEqualTo(seen);
  }
}
