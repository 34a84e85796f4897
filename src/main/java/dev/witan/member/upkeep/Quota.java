package dev.witan.member.upkeep;

import dev.witan.api.Settings;
import dev.witan.memory.HeapShares;
import dev.witan.store.Alarms;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.Optional;

/**
 * How large the store may grow on this member: its data by the setting, and its index by the heap.
 *
 * @param compactsHistory whether history makes way, so that only live data can exhaust a limit
 */
public record Quota(long bytes, long indexBytes, boolean compactsHistory) {
  /** Kubernetes pages a list at one revision, and itself compacts only what is older than this. */
  static final Duration RECENT_HISTORY = Duration.ofMinutes(5);

  private static final long SMALLEST_MARGIN = 16 << 20;

  /** As in etcd, a little over what a key or a lease takes besides its bytes. */
  private static final int WRITE_OVERHEAD = 256;

  public enum Verdict {
    FITS,
    NO_SPACE,
    WAIT
  }

  /** How much of one limit is used. */
  public record Use(boolean heapBound, long counted, long limit) {
    /** The limit, as the subject of a sentence. */
    public String name() {
      return (heapBound ? "the heap's limit of %d MiB on the index of keys" : "the quota of %d MiB")
          .formatted(limit >> 20);
    }

    public String remedy() {
      return heapBound ? HeapShares.remedyFor(limit + limit / 2) : "raise --quota-backend-bytes";
    }
  }

  /** A compaction that makes room under a limit. */
  record Compaction(long revision, Use use) {}

  public static Quota of(Settings settings, HeapShares heap) {
    return new Quota(
        settings.quotaBackendBytes(),
        heap.of(HeapShares.Share.INDEX),
        settings.autoCompaction().isEmpty());
  }

  /**
   * Whether a write may be proposed now, later or not at all.
   *
   * @param growing what the writes under way may add to the index
   */
  public Verdict judge(StoreView view, Command command, long growing) {
    if (!Alarms.takesSpace(command))
      return growing > HeapShares.compactionMargin(indexBytes) && IndexWeights.growthOf(command) > 0
          ? Verdict.WAIT
          : Verdict.FITS;
    if (limitMet(view, command).isPresent()) return Verdict.NO_SPACE;
    return hasRoom(view, growing) ? Verdict.FITS : Verdict.WAIT;
  }

  public Optional<Use> limitMet(StoreView view, Command command) {
    if (data(view).counted() + command.getSerializedSize() + WRITE_OVERHEAD >= bytes)
      return Optional.of(data(view));
    return index(view).counted() + IndexWeights.growthOf(command) >= indexBytes
        ? Optional.of(index(view))
        : Optional.empty();
  }

  /** History that is on its way out may take the store a little past its limits. */
  boolean hasRoom(StoreView view, long growing) {
    long indexMargin = HeapShares.compactionMargin(indexBytes);
    return view.bytes() - bytes <= Math.max(bytes / 4, SMALLEST_MARGIN)
        && view.indexBytes() - indexBytes <= indexMargin
        && growing <= indexMargin;
  }

  /** Writes through members with higher limits can get past this one's. */
  boolean isExceeded(StoreView view) {
    Use use = nearest(view);
    return use.counted() >= use.limit();
  }

  /**
   * What to compact, if history is a fair part of the store. Old history goes as the store nears a
   * limit, and recent history only once the store has reached it.
   *
   * @param old the latest revision that is older than {@link #RECENT_HISTORY}
   */
  Optional<Compaction> compaction(StoreView view, long old) {
    return compaction(view, old, data(view), view.bytes())
        .or(() -> compaction(view, old, index(view), view.indexBytes()));
  }

  private Optional<Compaction> compaction(StoreView view, long old, Use use, long withHistory) {
    boolean worthIt =
        withHistory > use.limit() / 5 * 4 && withHistory - use.counted() > use.limit() / 20;
    if (!worthIt) return Optional.empty();
    if (old > view.compactRevision())
      return Optional.of(new Compaction(Math.min(old, view.revisionAfterOldest(0.25)), use));
    return withHistory >= use.limit()
        ? Optional.of(new Compaction(view.revisionAfterOldest(0.1), use))
        : Optional.empty();
  }

  public static Command alarm(long member, AlarmType type) {
    return Command.newBuilder()
        .setAlarm(
            AlarmRequest.newBuilder()
                .setAction(AlarmRequest.AlarmAction.ACTIVATE)
                .setMemberID(member)
                .setAlarm(type))
        .build();
  }

  /** The limit of which more is used. */
  public Use nearest(StoreView view) {
    Use data = data(view);
    Use index = index(view);
    return (double) index.counted() / indexBytes > (double) data.counted() / bytes ? index : data;
  }

  public Use data(StoreView view) {
    return new Use(false, compactsHistory ? view.liveBytes() : view.bytes(), bytes);
  }

  public Use index(StoreView view) {
    return new Use(true, compactsHistory ? view.liveIndexBytes() : view.indexBytes(), indexBytes);
  }
}
