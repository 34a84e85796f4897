package dev.witan.member.upkeep;

import dev.witan.api.Retention;
import dev.witan.api.Settings;
import dev.witan.member.apply.Applied;
import dev.witan.member.replica.Call;
import dev.witan.member.replica.Replica;
import dev.witan.store.Alarms;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.store.Command;
import java.util.concurrent.CompletableFuture;
import java.util.function.ObjLongConsumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The writes that a member makes by itself to keep the store within bounds, one at a time. */
public final class Upkeep {
  private static final long TIMEOUT_MILLIS = 10_000;

  private final Quota quota;
  private final HeldWrites heldWrites;
  private final Replica<Applied, Answer> replica;
  private final ObjLongConsumer<String> warnings;
  private final AutoCompaction retention;
  private final RevisionAge recentHistory = new RevisionAge(Quota.RECENT_HISTORY);
  private CompletableFuture<?> pending = CompletableFuture.completedFuture(true);
  private @Nullable Call<Applied> confirmation;

  public Upkeep(
      Settings settings,
      Quota quota,
      HeldWrites heldWrites,
      Replica<Applied, Answer> replica,
      ObjLongConsumer<String> warnings,
      long now) {
    this.quota = quota;
    this.heldWrites = heldWrites;
    this.replica = replica;
    this.warnings = warnings;
    retention = new AutoCompaction(settings.autoCompaction().orElse(new Retention.Off()), now);
  }

  /** {@code swept} is false while compacted history is being freed. */
  public void tick(long now, boolean swept, Supplier<StoreView> latest) {
    // In this order, so that the view is never from before a sweep that has ended.
    boolean settled =
        pending.isDone() && (confirmation == null || confirmation.answer().isDone()) && swept;
    StoreView view = latest.get();
    long self = replica.self();
    long old = recentHistory.advance(now, view.revision());
    heldWrites.expire(now);
    heldWrites.releaseTo(replica::write, growing -> quota.hasRoom(view, growing));
    long expired = retention.due(now, view.revision()).orElse(Long.MIN_VALUE);
    if (expired > view.compactRevision() && replica.raft().leader() == self) {
      write(compaction(expired), now);
      return;
    }

    if (!settled || replica.raft().leader() == 0) return;
    if (quota.isExceeded(view) && !Alarms.isRaised(view.alarms(), AlarmType.NOSPACE)) {
      raiseIfStillExceeded(self, now);
      return;
    }
    confirmation = null;
    quota
        .compaction(view, old)
        .filter(
            due ->
                due.revision() > view.compactRevision()
                    && !Alarms.isRaised(view.alarms(), AlarmType.CORRUPT))
        .ifPresent(due -> compact(due, old, now));
  }

  private void compact(Quota.Compaction due, long old, long now) {
    warnings.accept(
        due.revision() > old
            ? "Compacting history that may be under five minutes old, because the store has reached %s. Paged lists and slow watches may fail: delete keys, or %s."
                .formatted(due.use().name(), due.use().remedy())
            : "Compacting the oldest history, because the store nears %s. Set --auto-compaction-retention to choose what is kept."
                .formatted(due.use().name()),
        now);
    write(compaction(due.revision()), now);
  }

  /**
   * A linearizable read comes first, or a member that is catching up would judge a state long gone.
   */
  private void raiseIfStillExceeded(long self, long now) {
    if (confirmation == null) {
      confirmation = new Call<>(now + TIMEOUT_MILLIS, new CompletableFuture<>());

      replica.read(confirmation);
      return;
    }
    if (now < confirmation.deadline() && confirmation.answer().join() instanceof Result.Ok)
      write(Quota.alarm(self, AlarmType.NOSPACE), now);
    confirmation = null;
  }

  private static Command compaction(long revision) {
    return Command.newBuilder()
        .setCompact(CompactionRequest.newBuilder().setRevision(revision))
        .build();
  }

  /** If it fails, a later tick finds the same need. */
  private void write(Command command, long now) {
    var call = new Call<Answer>(now + TIMEOUT_MILLIS, new CompletableFuture<>());
    pending = call.answer();
    replica.write(command.toByteString(), call);
  }
}
