package dev.witan.edge.status;

import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.edge.InMemoryMember;
import dev.witan.edge.rpc.RecentTraffic;
import dev.witan.support.Waits;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class StatusFeedTest {
  private final AtomicLong nanos = new AtomicLong(-5);
  private final InMemoryMember member = new InMemoryMember();
  private final RecentTraffic traffic = new RecentTraffic(nanos::get);
  private final StatusFeed feed = new StatusFeed(member, traffic, nanos::get);

  @Test
  void theMembersAreAskedOnceASecondAtMostAndOnlyForAVisitor() {
    assertThat(member.polls).hasValue(0);

    for (int visit = 0; visit < 300; visit++) {
      assertThat(Waits.get(feed.json()).utf8String()).contains("\"ada\"");
      nanos.addAndGet(MILLISECONDS.toNanos(10));
    }

    assertThat(member.polls).hasValue(3);
  }

  @Test
  void visitorsShareARollCallThatIsSlow() {
    member.gate = new CompletableFuture<>();
    var first = feed.json();
    nanos.addAndGet(SECONDS.toNanos(5));
    var second = feed.json();
    member.gate.complete(null);

    assertThat(Waits.get(second)).isEqualTo(Waits.get(first));
    assertThat(member.polls).hasValue(1);
  }

  @Test
  void theMembersAreAskedAgainIfTheLeaderWasGivenUpWhileItsAnswerWasAwaited() {
    member.gate = new CompletableFuture<>();
    var json = feed.json();
    member.leader = 0;
    member.gate.complete(null);

    Waits.get(json);
    assertThat(member.polls).hasValue(2);
  }

  @Test
  void eachSecondHasItsOwnCallsAndALullOfAnyLengthIsBounded() {
    for (int call = 1; call <= 100; call++)
      traffic.ended(call > 3, MICROSECONDS.toNanos(call <= 90 ? 7 : 15));
    nanos.addAndGet(SECONDS.toNanos(2));
    traffic.ended(true, 0);

    var idle = new RecentTraffic.Second(0, 0, 0, 0);
    assertThat(traffic.seconds()).containsExactly(new RecentTraffic.Second(100, 3, 7, 15), idle);

    nanos.addAndGet(DAYS.toNanos(1000));
    assertThat(traffic.seconds()).hasSize(RecentTraffic.SECONDS_KEPT).containsOnly(idle);
  }

  @Test
  void aLatencyIsNeverTooLowAndAtMostAnEighthTooHigh() {
    for (long micros = 1; micros < SECONDS.toMicros(120); micros += 1 + micros / 50) {
      traffic.ended(true, MICROSECONDS.toNanos(micros));
      nanos.addAndGet(SECONDS.toNanos(1));
      var seconds = traffic.seconds();
      assertThat(seconds.get(seconds.size() - 1).p50()).isBetween(micros, micros + micros / 8);
    }
  }
}
