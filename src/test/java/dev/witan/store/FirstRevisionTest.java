package dev.witan.store;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class FirstRevisionTest {
  private static final long TODAY = 1_800_000_000_000_000L;

  @Test
  void anyChainOfRestoresBeginsAboveEveryEarlierCluster() {
    var random = new Random(1);
    var backups = new ArrayList<>(List.of(5L, 1_000_000_000_005L));
    long reached = 1_000_000_000_009L;
    long clock = TODAY;
    for (int i = 0; i < 10_000; i++) {
      long first = FirstRevision.of(backups.get(random.nextInt(backups.size())), clock);
      assertThat(first).isGreaterThan(reached).isLessThan(1L << 53);

      int micros = 1 + random.nextInt(1_000_000_000);
      int writes = random.nextInt(micros);
      clock += micros;
      reached = first + writes;
      backups.add(first + random.nextInt(writes + 1));
    }
  }

  @Test
  void aWrongClockNeitherLowersTheRevisionNorTakesItPastWhatADoubleHolds() {
    assertThat(FirstRevision.of(TODAY, 1)).isEqualTo(TODAY + 1_000_000_000);
    assertThat(FirstRevision.of(TODAY, TODAY)).isEqualTo(TODAY + 1_000_000_000);
    assertThat(FirstRevision.of(TODAY, Long.MAX_VALUE)).isBetween(TODAY, (1L << 53) - TODAY / 2);
    assertThat(FirstRevision.of(FirstRevision.MAX, Long.MAX_VALUE))
        .isBetween(FirstRevision.MAX + 1, 1L << 53);
  }
}
