package dev.witan.cli.bench;

import static java.time.Duration.ofMillis;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.bench.Figures.Calls;
import dev.witan.cli.bench.Figures.Events;
import dev.witan.cli.bench.Figures.Fault;
import dev.witan.cli.bench.Figures.Latency;
import dev.witan.cli.shell.Syntax;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class BenchReportTest {
  private static final List<Fault> FAULTS =
      List.of(new Fault(new RpcError(Code.UNAVAILABLE, "a\nb"), 3));
  private static final Latency TIMES =
      new Latency(ofMillis(1), ofMillis(2), ofMillis(3), ofMillis(4), ofMillis(5));
  private static final Calls GOOD = new Calls(5000, List.of(), ofSeconds(2), Optional.of(TIMES));
  private static final Calls BAD = new Calls(0, FAULTS, ofSeconds(2), Optional.empty());

  @Test
  void ratesAreOfWhatEndedInTimeAndAServersTextStaysText() {
    var plan = BenchFlags.plan(Syntax.parse(BenchFlags.syntax(), List.of("watch", "--watchers=2")));
    var figures = new Figures(BAD, GOOD, Optional.of(new Events(9000, 600, 400, List.of())));
    assertThat(new BenchReport(plan, figures, true).text())
        .isEqualTo(
            """
            Workload  watch: 16 callers, 6 connections, 100,000 keys, values of 256 bytes, 2 watchers
            Events    4,500/s (9,000 in time, 600 late, 400 missing)
            Rate      2,500 puts/s (5,000 in 2.00 s)
            Latency   p50 1.00, p90 2.00, p99 3.00, p99.9 4.00, max 5.00 ms
            Failed    0
                      3 UNAVAILABLE in the warm-up, the first: a\\nb""");
  }

  @Test
  void anyFailureOrMissingEventIsAFaultAndALateEventIsNone() {
    assertThat(new Figures(GOOD, GOOD, Optional.of(new Events(1, 1, 0, List.of()))).isFaultless())
        .isTrue();
    assertThat(
            List.of(
                new Figures(BAD, GOOD, Optional.empty()),
                new Figures(GOOD, BAD, Optional.empty()),
                new Figures(GOOD, GOOD, Optional.of(new Events(1, 0, 1, List.of()))),
                new Figures(GOOD, GOOD, Optional.of(new Events(1, 0, 0, FAULTS)))))
        .noneMatch(Figures::isFaultless);
  }
}
