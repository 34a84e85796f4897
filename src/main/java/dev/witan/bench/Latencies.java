package dev.witan.bench;

/**
 * Percentiles of any number of samples, in a fixed 57 KiB. Each power of two is cut into 128
 * buckets, so a percentile is never too low, and less than 1% too high.
 */
final class Latencies {
  private static final int BITS = 7;

  private final long[] buckets = new long[(Long.SIZE - BITS) << BITS];
  private long count;
  private long max;

  void add(long nanos) {
    int dropped = Math.max(0, Long.SIZE - 1 - Long.numberOfLeadingZeros(nanos) - BITS);
    buckets[(dropped << BITS) + (int) (nanos >> dropped)]++;
    count++;
    max = Math.max(max, nanos);
  }

  long count() {
    return count;
  }

  /** The least time that so many thousandths of the samples do not exceed, or 0 without samples. */
  long perMille(int share) {
    long rank = (count * share + 999) / 1000;
    int bucket = 0;
    for (long seen = buckets[0]; seen < rank; seen += buckets[bucket]) bucket++;
    int dropped = Math.max(0, (bucket >> BITS) - 1);
    long lowest = (long) (bucket - (dropped << BITS)) << dropped;
    return Math.min(max, lowest + ((1L << dropped) - 1));
  }
}
