package dev.witan.edge.rpc;

import com.google.common.collect.EvictingQueue;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.Recorder;

/**
 * The calls that ended in each of the last seconds, and how long they took. The metrics keep no
 * past, and their buckets begin above what most calls take.
 */
public final class RecentTraffic {
  public static final int SECONDS_KEPT = 300;

  private static final long LONGEST_MICROS = TimeUnit.MINUTES.toMicros(10);
  private static final Second IDLE = new Second(0, 0, 0, 0);

  /** The latencies are in microseconds, and up to a sixteenth too high. */
  public record Second(long calls, long failed, long p50, long p99) {}

  private final LongSupplier nanos;
  private final long began;
  private final LongAdder failed = new LongAdder();
  private final Recorder latencies = new Recorder(LONGEST_MICROS, 1);
  private final Queue<Second> past = EvictingQueue.create(SECONDS_KEPT);

  /** The second that is being counted. Whoever finds it over closes it, so no timer is needed. */
  private volatile long open;

  public RecentTraffic(LongSupplier nanos) {
    this.nanos = nanos;
    began = nanos.getAsLong();
  }

  public void ended(boolean ok, long elapsedNanos) {
    catchUp();
    latencies.recordValue(Math.min(elapsedNanos / 1000, LONGEST_MICROS));
    if (!ok) failed.increment();
  }

  /** Oldest first, and through the last whole second. */
  public synchronized List<Second> seconds() {
    catchUp();
    return List.copyOf(past);
  }

  private void catchUp() {
    long now = TimeUnit.NANOSECONDS.toSeconds(nanos.getAsLong() - began);
    if (now > open) closeBefore(now);
  }

  private synchronized void closeBefore(long now) {
    if (now <= open) return;
    long failures = failed.sumThenReset();
    Histogram times = latencies.getIntervalHistogram();
    past.add(
        new Second(
            times.getTotalCount(),
            failures,
            times.getValueAtPercentile(50),
            times.getValueAtPercentile(99)));
    past.addAll(Collections.nCopies((int) Math.min(now - open - 1, SECONDS_KEPT), IDLE));
    open = now;
  }
}
