package dev.witan.member.upkeep;

import com.google.protobuf.ByteString;
import dev.witan.engine.StoreFiles;
import dev.witan.net.Clocks;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.ScrubPlace;
import dev.witan.store.kv.StoreView;
import dev.witan.store.rows.RowView;
import dev.witan.store.values.EngineException;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * The work that keeps the store's files sound and small. It runs off the member's thread, which
 * starts it.
 */
public final class DiskUpkeep {
  private static final long RECLAIM_MILLIS = 1000;

  /** At most 200 values and 5 MiB a second, which clients do not notice. */
  private static final long SCRUB_MILLIS = 200;

  private static final int SCRUB_VALUES = 40;
  private static final int SCRUB_ROWS = 500;
  private static final long SCRUB_BYTES = 1 << 20;
  private static final long FIRST_SCRUB_MILLIS = 5000;
  private static final long BETWEEN_SCRUBS_MILLIS = Duration.ofHours(12).toMillis();

  /** A task that is repeated, one run at a time. */
  private final class RepeatedTask {
    private final LongSupplier runAndGetPause;
    private volatile long dueAt;

    RepeatedTask(LongSupplier runAndGetPause, long dueAt) {
      this.runAndGetPause = runAndGetPause;
      this.dueAt = dueAt;
    }

    void tick(long now) {
      if (now < dueAt) return;
      dueAt = Long.MAX_VALUE;
      blocking.execute(this::run);
    }

    private void run() {
      try {
        long pause = runAndGetPause.getAsLong();
        dueAt = Clocks.millis() + pause;
      } catch (EngineException | RpcException reportedOrReplaced) {
        dueAt = Clocks.millis() + RECLAIM_MILLIS;
      }
    }
  }

  private final StoreFiles files;
  private final Executor blocking;
  private final Supplier<StoreView> latest;
  private final long quotaBytes;
  private volatile long diskBytes;
  private final AtomicBoolean snapshotWanted = new AtomicBoolean();
  private final List<RepeatedTask> tasks;
  private volatile ScrubPlace scrubbed = ScrubPlace.START;
  private volatile ByteString rowsScrubbed = ByteString.EMPTY;

  public DiskUpkeep(
      StoreFiles files, Executor blocking, Supplier<StoreView> latest, long quotaBytes, long now) {
    this.files = files;
    this.blocking = blocking;
    this.latest = latest;
    this.quotaBytes = quotaBytes;
    tasks =
        List.of(
            new RepeatedTask(this::reclaim, now),
            new RepeatedTask(this::scrub, now + FIRST_SCRUB_MILLIS),
            new RepeatedTask(this::scrubRows, now + FIRST_SCRUB_MILLIS));
  }

  /** What the files took at the last look. */
  public long diskBytes() {
    return diskBytes;
  }

  public void tick(long now) {
    for (RepeatedTask task : tasks) task.tick(now);
  }

  /**
   * Whether a snapshot was found, since the last call, to be worth its cost for the space alone.
   */
  public boolean takeWishForSnapshot() {
    return snapshotWanted.getAndSet(false);
  }

  private long reclaim() {
    // Only these are taken from the view, which a long rewrite must not keep alive.
    StoreFiles.Usage usage = files.usageOf(latest.get());
    diskBytes = usage.diskBytes();
    snapshotWanted.set(files.reclaim(usage, quotaBytes));
    return RECLAIM_MILLIS;
  }

  /** The engine verifies each block that it reads. */
  private long scrubRows() {
    RowView rows = latest.get().machines().rows();
    if (!rows.retain()) return SCRUB_MILLIS;
    try {
      Iterator<Map.Entry<byte[], byte[]>> rest = rows.scanFrom(rowsScrubbed.toByteArray());
      long bytes = 0;
      for (int i = 0; i < SCRUB_ROWS && bytes < SCRUB_BYTES && rest.hasNext(); i++)
        bytes += rest.next().getValue().length;
      rowsScrubbed = rest.hasNext() ? ByteString.copyFrom(rest.next().getKey()) : ByteString.EMPTY;
      return rowsScrubbed.isEmpty() ? BETWEEN_SCRUBS_MILLIS : SCRUB_MILLIS;
    } finally {
      rows.release();
    }
  }

  private long scrub() {
    Optional<OpenView> opened = latest.get().open(OpenView.Use.GRACE);
    if (opened.isEmpty()) return SCRUB_MILLIS;
    try (OpenView view = opened.get()) {
      Optional<ScrubPlace> next = view.scrub(scrubbed, SCRUB_VALUES, SCRUB_BYTES);
      scrubbed = next.orElse(ScrubPlace.START);
      return next.isPresent() ? SCRUB_MILLIS : BETWEEN_SCRUBS_MILLIS;
    }
  }
}
