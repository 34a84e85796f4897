package dev.witan.member.upkeep;

import static dev.witan.member.upkeep.SnapshotSchedule.MIN_LOG_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.Retention;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class SchedulesTest {
  private static final long MINUTE = 60_000;

  @Test
  void aSnapshotIsTakenWhenTheLogOutgrowsTheState() {
    var schedule = new SnapshotSchedule(OptionalLong.empty(), 0);
    schedule.logGrew(2 * MIN_LOG_BYTES);

    assertThat(schedule.begin(10, 3 * MIN_LOG_BYTES)).isFalse();
    assertThat(schedule.begin(10, MIN_LOG_BYTES)).isTrue();
    schedule.ended(0, true);
    assertThat(schedule.begin(11, 0)).isFalse();
  }

  @Test
  void aCountOfEntriesAlsoCallsForOneButNeverTwoAtOnce() {
    var schedule = new SnapshotSchedule(OptionalLong.of(100), 50);

    assertThat(schedule.begin(149, 0)).isFalse();
    assertThat(schedule.begin(150, 0)).isTrue();
    assertThat(schedule.begin(300, 0)).isFalse();
    schedule.ended(0, true);
    assertThat(schedule.begin(300, 0)).isTrue();
  }

  @Test
  void aCountOfEntriesRewritesALargeStateOnlyInProportionToTheLog() {
    var schedule = new SnapshotSchedule(OptionalLong.of(10_000), 0);
    var taken = new ArrayList<Long>();

    for (long index = 1; index <= 1_000_000; index++) {
      schedule.logGrew(250);
      if (!schedule.begin(index, 300_000_000)) continue;
      taken.add(index);
      schedule.ended(index, true);
    }

    assertThat(taken).containsExactly(300_000L, 600_000L, 900_000L);
  }

  @Test
  void manyTinyEntriesCallForOneToo() {
    var schedule = new SnapshotSchedule(OptionalLong.empty(), 0);

    assertThat(schedule.begin(SnapshotSchedule.MIN_ENTRIES, 0)).isFalse();
    assertThat(schedule.begin(SnapshotSchedule.MIN_ENTRIES + 1, 0)).isTrue();
  }

  @Test
  void theJournalIsHeldForAFollowerUntilItIsHalfTheStore() {
    long store = 2L << 30;
    var schedule = new SnapshotSchedule(OptionalLong.of(1), 0);
    assertThat(schedule.releasable(Long.MAX_VALUE, store)).isZero();
    for (long index = 100; index <= 300; index += 100) {
      schedule.logGrew(store / 5);
      assertThat(schedule.begin(index, 0)).isTrue();
      schedule.ended(index, true);
    }

    assertThat(schedule.releasable(50, store)).isEqualTo(49);
    schedule.logGrew(store / 5);
    assertThat(schedule.releasable(50, store)).isEqualTo(100);
    assertThat(schedule.releasable(Long.MAX_VALUE, store)).isEqualTo(300);
  }

  @Test
  void aFollowerThatKeepsReceivingSnapshotsStillReleasesItsJournal() {
    var schedule = new SnapshotSchedule(OptionalLong.empty(), 0);
    schedule.logGrew(MIN_LOG_BYTES);
    schedule.restored(100);
    schedule.logGrew(1);

    assertThat(schedule.begin(101, 0)).isTrue();
  }

  @Test
  void periodicCompactionKeepsThePeriodAndRunsOnceInEach() {
    var compaction = new AutoCompaction(new Retention.Period(Duration.ofMinutes(10)), 0);

    assertThat(compactions(compaction, 35)).isEqualTo(Map.of(10L, 1L, 20L, 11L, 30L, 21L));
  }

  @Test
  void aLongPeriodIsCompactedHourly() {
    var compaction = new AutoCompaction(new Retention.Period(Duration.ofHours(3)), 0);

    assertThat(compactions(compaction, 250)).isEqualTo(Map.of(180L, 1L, 240L, 61L));
  }

  @Test
  void revisionsAreCompactedEveryFiveMinutes() {
    var compaction = new AutoCompaction(new Retention.Revisions(4), 0);

    assertThat(compactions(compaction, 12)).isEqualTo(Map.of(5L, 2L, 10L, 7L));
  }

  /** The revision compacted at each minute, in a store that gains one a minute. */
  private static Map<Long, Long> compactions(AutoCompaction compaction, long minutes) {
    var done = new TreeMap<Long, Long>();
    LongStream.rangeClosed(0, minutes)
        .forEach(
            minute ->
                compaction
                    .due(minute * MINUTE, minute + 1)
                    .ifPresent(revision -> done.put(minute, revision)));
    return done;
  }
}
