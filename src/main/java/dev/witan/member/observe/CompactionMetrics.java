package dev.witan.member.observe;

import io.prometheus.metrics.core.metrics.Counter;
import io.prometheus.metrics.core.metrics.Gauge;
import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import java.time.Instant;

/** etcd's metrics for the freeing of compacted history. Only the applier calls it. */
public final class CompactionMetrics {
  private static final String PREFIX = "etcd_debugging_mvcc_db_compaction_";

  private final Counter keys;
  private final Gauge last;
  private final Histogram pauses;
  private final Histogram totals;
  private long beganAt;

  CompactionMetrics(PrometheusRegistry registry) {
    keys =
        Counter.builder()
            .name(PREFIX + "keys_total")
            .help("Versions of keys that compaction has freed.")
            .withoutExemplars()
            .register(registry);
    last =
        Gauge.builder()
            .name(PREFIX + "last")
            .help(
                "The Unix time at which the last compaction ended, or 0 if none has since the start.")
            .withoutExemplars()
            .register(registry);
    pauses =
        millis("pause", "Freeing one slice of history, while applying waits.")
            .classicExponentialUpperBounds(1, 2, 13)
            .register(registry);
    totals =
        millis("total", "From a compaction until all of its history is freed.")
            .classicExponentialUpperBounds(100, 2, 14)
            .register(registry);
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
    last.set((double) Instant.now().getEpochSecond());
  }

  private static Histogram.Builder millis(String what, String help) {
    return Histogram.builder()
        .name(PREFIX + what + "_duration_milliseconds")
        .help(help)
        .classicOnly()
        .withoutExemplars();
  }
}
