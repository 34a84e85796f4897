package dev.witan.bench;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class LatenciesTest {
  private final Latencies latencies = new Latencies();

  @Test
  void smallSamplesGiveExactPercentiles() {
    LongStream.rangeClosed(1, 200).forEach(latencies::add);
    assertThat(IntStream.of(500, 900, 990, 999, 1000).mapToLong(latencies::perMille))
        .containsExactly(100L, 180L, 198L, 200L, 200L);
  }

  @Test
  void oneSlowCallInAThousandShowsOnlyInTheMaximum() {
    IntStream.range(0, 999).forEach(i -> latencies.add(0));
    latencies.add(Long.MAX_VALUE);
    assertThat(latencies.perMille(999)).isZero();
    assertThat(latencies.perMille(1000)).isEqualTo(Long.MAX_VALUE);
  }

  @Test
  void everyPercentileIsAtMostOnePercentAboveThatOfTheSortedSamples() {
    long[] sorted =
        new Random(1).doubles(10_000).mapToLong(x -> (long) Math.pow(1e12, x)).sorted().toArray();
    LongStream.of(sorted).forEach(latencies::add);
    for (int share = 1; share <= 1000; share++) {
      long exact = sorted[share * 10 - 1];
      assertThat(latencies.perMille(share)).isBetween(exact, exact + exact / 100);
    }
  }
}
