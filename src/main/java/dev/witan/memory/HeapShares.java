package dev.witan.memory;

import com.google.common.primitives.Longs;

/**
 * The one table of what may take a member's heap. Whatever grows with the load or the data draws on
 * a share, and the shares sum to less than the whole.
 */
public record HeapShares(long heapBytes) {
  private static final long MIB = 1 << 20;

  /** The index's part is taken of what is left, since the other shares have floors. */
  private static final long SET_ASIDE = 128 * MIB;

  private static final int INDEX_PERCENT = 52;
  private static final long SMALLEST_INDEX = 21 * MIB;

  /** Each is a fraction of the heap, between a floor and a cap in MiB. */
  public enum Share {
    /** Keys and their versions, with room for each live key's tombstone; leases; machines. */
    INDEX(0, 0, 0),
    /** History that is on its way out while writes go on. */
    COMPACTION(0, 0, 0),
    /** What slow readers keep alive. They also get what the index leaves unused. */
    OPEN_VIEWS(32, 0, Integer.MAX_VALUE),
    VALUE_CACHE(48, 0, 256),
    /**
     * Entities' rows that have not been flushed. The store takes half of its value cache's size.
     */
    ROW_BUFFER(96, 0, 16),
    /** Applied entries that are kept for followers. */
    LOG_TAIL(48, 0, 32),
    /** Entries that wait to be written or applied. */
    LOG_BACKLOG(24, 8, 48),
    /**
     * No more than the member takes in at once, since the rest would only wait there, and not in
     * turns.
     */
    REQUESTS(16, 0, 32),
    ANSWERS(24, 16, Integer.MAX_VALUE),
    STREAMS(8, 0, Integer.MAX_VALUE),
    CALLS(16, 0, Integer.MAX_VALUE),
    UNREAD(64, 0, Integer.MAX_VALUE),
    CONNECTIONS(14, 0, 256);

    private final int divisor;
    private final long floorMiB;
    private final long capMiB;

    Share(int divisor, long floorMiB, long capMiB) {
      this.divisor = divisor;
      this.floorMiB = floorMiB;
      this.capMiB = capMiB;
    }
  }

  public static HeapShares ofThisJvm() {
    return new HeapShares(Runtime.getRuntime().maxMemory());
  }

  public long of(Share share) {
    return switch (share) {
      case INDEX -> Math.max(SMALLEST_INDEX, (heapBytes - SET_ASIDE) / 100 * INDEX_PERCENT);
      case COMPACTION -> compactionMargin(of(Share.INDEX));
      // Thousands of callers come to a small member too.
      case CALLS -> Math.max(heapBytes / share.divisor, Math.min(heapBytes / 10, 48 * MIB));
      default ->
          Longs.constrainToRange(
              heapBytes / share.divisor, share.floorMiB * MIB, share.capMiB * MIB);
    };
  }

  public static long compactionMargin(long indexBytes) {
    return indexBytes / 16;
  }

  /** For the index and all that old views and other stores hold beside it. */
  public long forStores() {
    return of(Share.INDEX) + of(Share.COMPACTION) + of(Share.OPEN_VIEWS);
  }

  /**
   * Writes through members with more heap can take the index past its share. Past this, the member
   * stops with the remedy rather than run out.
   */
  public long largestIndex() {
    return Math.max(heapBytes / 10 * 7, forStores());
  }

  /** A request is copied several times on its way through the log, beside all of the shares. */
  public int largestRequest() {
    return (int) Longs.constrainToRange(heapBytes / 16, 2 * MIB, 1024 * MIB);
  }

  /** As text it is several times as large, and is parsed before its caller is known. */
  public int largestJsonRequest() {
    return (int) Math.max(2 * MIB, largestRequest() / 8);
  }

  /** RocksDB's cache and write buffers, which lie outside the heap. */
  public long engineBytes() {
    return Longs.constrainToRange(heapBytes / 6, 32 * MIB, 512 * MIB);
  }

  /** What to tell an operator whose index needs this much. */
  public static String remedyFor(long indexBytes) {
    // Some collectors report a little less heap than they were given.
    long heapMiB = (indexBytes / INDEX_PERCENT * 100 + SET_ASIDE) / MIB * 9 / 8;
    return "raise the heap to -Xmx%dm or more, in JAVA_OPTS or a pod's JDK_JAVA_OPTIONS"
        .formatted(heapMiB);
  }
}
