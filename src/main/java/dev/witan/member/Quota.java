package dev.witan.member;

import dev.witan.api.Settings;
import dev.witan.store.Alarms;
import dev.witan.store.StoreView;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.store.Command;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * How large the store may grow on this member.
 *
 * @param compactsHistory whether history makes way, so that only live data can exhaust the quota
 */
public record Quota(long bytes, boolean compactsHistory) {
  /** Kubernetes pages a list at one revision, and itself compacts only what is older than this. */
  static final Duration RECENT_HISTORY = Duration.ofMinutes(5);

  /** For the log's tail, calls in flight and the JVM's own needs. */
  private static final long RESERVED_HEAP = 128 << 20;

  private static final long SMALLEST = 16 << 20;

  /** As in etcd, a little over what a key or a lease takes besides its bytes. */
  private static final int WRITE_OVERHEAD = 256;

  enum Verdict {
    FITS,
    NO_SPACE,
    AWAIT_COMPACTION
  }

  /**
   * A snapshot from the leader is loaded beside the store it replaces, and the collector needs
   * room.
   */
  public static long heldBy(long heapBytes) {
    return Math.max(SMALLEST, (heapBytes - RESERVED_HEAP) / 5 * 2);
  }

  static Quota of(Settings settings, long heapBytes) {
    return new Quota(
        Math.min(settings.quotaBackendBytes(), heldBy(heapBytes)),
        settings.autoCompaction().isEmpty());
  }

  Optional<String> warning(Settings settings) {
    long asked = settings.quotaBackendBytes();
    if (asked == bytes || asked == Long.MAX_VALUE) return Optional.empty();
    // Some collectors report a little less heap than they were given.
    long heapMiB = ((asked / 2 * 5 + RESERVED_HEAP) >> 20) * 9 / 8;
    return Optional.of(
        "The quota is lowered from %d MiB to %d MiB to fit the heap. To keep it, raise the heap with -Xmx%dm, in JAVA_OPTS or a pod's JDK_JAVA_OPTIONS."
            .formatted(asked >> 20, bytes >> 20, heapMiB));
  }

  Verdict judge(StoreView view, Command command) {
    if (!Alarms.takesSpace(command)) return Verdict.FITS;
    if (counted(view) + command.getSerializedSize() + WRITE_OVERHEAD >= bytes)
      return Verdict.NO_SPACE;
    return mustAwaitCompaction(view) ? Verdict.AWAIT_COMPACTION : Verdict.FITS;
  }

  boolean mustAwaitCompaction(StoreView view) {
    return view.bytes() > ceiling();
  }

  /** What the store may take with the history that is on its way out. */
  long ceiling() {
    return bytes + Math.max(bytes / 4, SMALLEST);
  }

  /** Writes through members with a larger quota can get past this one's. */
  boolean isExceeded(StoreView view) {
    return counted(view) >= bytes;
  }

  /**
   * The revision to compact to, if history is a fair part of the store. Old history goes as the
   * store nears the quota, and recent history only once the store has reached it.
   *
   * @param old the latest revision that is older than {@link #RECENT_HISTORY}
   */
  OptionalLong compaction(StoreView view, long old) {
    boolean worthIt =
        compactsHistory
            && view.bytes() > bytes / 5 * 4
            && view.bytes() - view.liveBytes() > bytes / 20;
    if (!worthIt) return OptionalLong.empty();
    if (old > view.compactRevision())
      return OptionalLong.of(Math.min(old, view.revisionAfterOldest(0.25)));
    return view.bytes() >= bytes
        ? OptionalLong.of(view.revisionAfterOldest(0.1))
        : OptionalLong.empty();
  }

  static Command alarm(long member, AlarmType type) {
    return Command.newBuilder()
        .setAlarm(
            AlarmRequest.newBuilder()
                .setAction(AlarmRequest.AlarmAction.ACTIVATE)
                .setMemberID(member)
                .setAlarm(type))
        .build();
  }

  public long counted(StoreView view) {
    return compactsHistory ? view.liveBytes() : view.bytes();
  }
}
