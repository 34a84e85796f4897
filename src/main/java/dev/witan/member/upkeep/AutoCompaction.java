package dev.witan.member.upkeep;

import dev.witan.api.Retention;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.OptionalLong;

/** Works out what the retention setting allows to be compacted, and when. */
final class AutoCompaction {
  private static final long REVISIONS_INTERVAL = Duration.ofMinutes(5).toMillis();
  private static final long MAX_INTERVAL = Duration.ofHours(1).toMillis();

  private record Sample(long time, long revision) {}

  private final Retention retention;
  private final Deque<Sample> samples = new ArrayDeque<>();
  private long lastRun;

  AutoCompaction(Retention retention, long now) {
    this.retention = retention;
    lastRun = now;
  }

  /** Every member calls this on each tick, so that a new leader knows how old each revision is. */
  OptionalLong due(long now, long revision) {
    if (retention instanceof Retention.Revisions keep) {
      if (now - lastRun < REVISIONS_INTERVAL || revision <= keep.count())
        return OptionalLong.empty();
      lastRun = now;
      return OptionalLong.of(revision - keep.count());
    }
    if (retention instanceof Retention.Period keep)
      return due(now, revision, keep.duration().toMillis());
    return OptionalLong.empty();
  }

  private OptionalLong due(long now, long revision, long period) {
    long interval = Math.min(period, MAX_INTERVAL);
    if (samples.isEmpty() || now - samples.getLast().time() >= interval / 10)
      samples.add(new Sample(now, revision));
    if (now - lastRun < interval) return OptionalLong.empty();
    OptionalLong expired = OptionalLong.empty();
    while (!samples.isEmpty() && now - samples.element().time() >= period) {
      expired = OptionalLong.of(samples.remove().revision());
      lastRun = now;
    }
    return expired;
  }
}
