package dev.witan.member.observe;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Histogram;
import java.time.Instant;

/** etcd's metrics for the freeing of compacted history. Only the applier calls it. */
public final class CompactionMetrics {
  private static final String PREFIX = "etcd_debugging_mvcc_db_compaction_";

  private final Counter keys;
  private final Histogram pauses;
  private final Histogram totals;
  private long beganAt;
  private volatile long endedAtEpochSecond;

  CompactionMetrics(Metrics metrics) {
    keys = metrics.counter(PREFIX + "keys_total", "Versions of keys that compaction has freed.");
    metrics.gauge(
        PREFIX + "last",
        "The Unix time at which the last compaction ended, or 0 if none has since the start.",
        () -> endedAtEpochSecond);
    pauses =
        metrics.histogram(
            PREFIX + "pause_duration_milliseconds",
            "Freeing one slice of history, while applying waits.",
            1,
            13);
    totals =
        metrics.histogram(
            PREFIX + "total_duration_milliseconds",
            "From a compaction until all of its history is freed.",
            100,
            14);
  }

  public void began() {
    beganAt = System.nanoTime();
  }

  public void freed(long versions) {
    keys.inc(versions);
  }

  public void pausedSince(long nanoTime) {
    pauses.observe(1000 * Metrics.secondsSince(nanoTime));
  }

  public void ended() {
    totals.observe(1000 * Metrics.secondsSince(beganAt));
    endedAtEpochSecond = Instant.now().getEpochSecond();
  }
}
