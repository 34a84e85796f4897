package dev.witan.edge;

import com.google.common.collect.EvictingQueue;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.LongSupplier;
import java.util.stream.Stream;

/**
 * The calls that ended in each of the last seconds, and how long they took. The metrics keep no
 * past, and their buckets begin above what most calls take.
 */
final class Traffic {
  static final int SECONDS_KEPT = 300;

  /** Eight to each doubling of microseconds, up to two minutes. */
  private static final int STEP_BITS = 3;

  private static final int STEPS = 1 << STEP_BITS;
  private static final int BUCKETS = 25 * STEPS;
  private static final Second IDLE = new Second(0, 0, 0, 0);

  /** The latencies are in microseconds, and up to an eighth too high. */
  record Second(long calls, long failed, long p50, long p99) {}

  private final LongSupplier nanos;
  private final long began;
  private final LongAdder failed = new LongAdder();
  private final List<LongAdder> buckets = Stream.generate(LongAdder::new).limit(BUCKETS).toList();
  private final Queue<Second> past = EvictingQueue.create(SECONDS_KEPT);

  /** The second that is being counted. Whoever finds it over closes it, so no timer is needed. */
  private volatile long open;

  Traffic(LongSupplier nanos) {
    this.nanos = nanos;
    began = nanos.getAsLong();
  }

  void ended(boolean ok, long elapsedNanos) {
    catchUp();
    buckets.get(bucketOf(elapsedNanos / 1000)).increment();
    if (!ok) failed.increment();
  }

  /** Oldest first, and through the last whole second. */
  synchronized List<Second> seconds() {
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
    long[] counts = buckets.stream().mapToLong(LongAdder::sumThenReset).toArray();
    long calls = Arrays.stream(counts).sum();
    past.add(
        new Second(calls, failures, quantile(counts, calls * 0.5), quantile(counts, calls * 0.99)));
    past.addAll(Collections.nCopies((int) Math.min(now - open - 1, SECONDS_KEPT), IDLE));
    open = now;
  }

  private static long quantile(long[] counts, double rank) {
    int bucket = 0;
    for (long seen = counts[0]; seen < rank; seen += counts[bucket]) bucket++;
    return highestIn(bucket);
  }

  private static int bucketOf(long micros) {
    int dropped = Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(micros) - 1 - STEP_BITS);
    return (int) Math.min((long) dropped * STEPS + (micros >> dropped), BUCKETS - 1);
  }

  private static long highestIn(int bucket) {
    int dropped = Math.max(0, bucket / STEPS - 1);
    return ((bucket - (long) dropped * STEPS + 1) << dropped) - 1;
  }
}
