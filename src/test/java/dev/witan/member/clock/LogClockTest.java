package dev.witan.member.clock;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LogClockTest {
  private static final long LOGGED = 1_800_000_000_000L;
  private static final long YEAR = Duration.ofDays(365).toMillis();

  private final LogClock clock = new LogClock();

  @ParameterizedTest
  @CsvSource({"1, 1100", "-1, 900"})
  void aWrongWallClockMovesItByATenthAndNeverBack(long years, long expected) {
    clock.applied(LOGGED, false);
    clock.follow(0, true);
    clock.elected(0, LOGGED + years * YEAR);

    for (int i = 0; i < 1000; i++) {
      long before = clock.millis();
      clock.lead(1, () -> LOGGED + years * YEAR);
      assertThat(clock.millis()).isGreaterThanOrEqualTo(before);
    }

    assertThat(clock.millis() - LOGGED).isEqualTo(expected);
  }

  @ParameterizedTest
  @CsvSource({"5000, 5000", "9000000, 60000", "-5000, 0"})
  void anOutageOfTheWholeClusterIsMadeUpOnceAndByAMinuteAtMost(long outage, long step) {
    clock.applied(LOGGED - YEAR, false);

    clock.elected(LOGGED, LOGGED + outage);
    clock.elected(LOGGED, LOGGED + outage);

    assertThat(clock.millis() - LOGGED).isEqualTo(step);
  }

  @Test
  void aFollowerCountsTheElectionTooAndALeaderIsNotSetBackByItsOwnEntries() {
    clock.applied(LOGGED, false);
    clock.follow(0, true);
    clock.follow(700, false);
    clock.elected(LOGGED, LOGGED);
    clock.applied(LOGGED + 1, true);

    assertThat(clock.millis() - LOGGED).isEqualTo(700);
  }
}
