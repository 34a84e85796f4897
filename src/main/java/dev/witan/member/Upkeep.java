package dev.witan.member;

import dev.witan.api.Retention;
import dev.witan.api.Settings;
import dev.witan.store.Alarms;
import dev.witan.store.Answer;
import dev.witan.store.StoreView;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.store.Command;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The writes that a member makes by itself to keep the store within bounds, one at a time. */
final class Upkeep {
  private static final long TIMEOUT_MILLIS = 10_000;

  private final Shared shared;
  private final Replica replica;
  private final Chronicle chronicle;
  private final AutoCompaction retention;
  private final RevisionAge recentHistory = new RevisionAge(Quota.RECENT_HISTORY);
  private CompletableFuture<?> pending = CompletableFuture.completedFuture(true);
  private @Nullable Call<StoreView> confirmation;

  Upkeep(Settings settings, Shared shared, Replica replica, Chronicle chronicle, long now) {
    this.shared = shared;
    this.replica = replica;
    this.chronicle = chronicle;
    retention = new AutoCompaction(settings.autoCompaction().orElse(new Retention.Off()), now);
  }

  void tick(long now) {
    // In this order, so that the view is never from before a sweep that has ended.
    boolean settled =
        pending.isDone()
            && (confirmation == null || confirmation.answer().isDone())
            && shared.swept.isDone();
    StoreView view = shared.view;
    long self = shared.status.id();
    long old = recentHistory.advance(now, view.revision());
    shared.heldWrites.expire(now);
    shared.heldWrites.releaseTo(replica::write, growing -> shared.quota.hasRoom(view, growing));
    long expired = retention.due(now, view.revision()).orElse(Long.MIN_VALUE);
    if (expired > view.compactRevision() && replica.raft().leader() == self) {
      write(compaction(expired), now);
      return;
    }

    if (!settled || replica.raft().leader() == 0) return;
    if (shared.quota.isExceeded(view) && !Alarms.isRaised(view.alarms(), AlarmType.NOSPACE)) {
      raiseIfStillExceeded(self, now);
      return;
    }
    confirmation = null;
    shared
        .quota
        .compaction(view, old)
        .filter(
            due ->
                due.revision() > view.compactRevision()
                    && !Alarms.isRaised(view.alarms(), AlarmType.CORRUPT))
        .ifPresent(due -> compact(due, old, now));
  }

  private void compact(Quota.Compaction due, long old, long now) {
    chronicle.warn(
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
