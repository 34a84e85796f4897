package dev.witan.watch;

import dev.witan.store.persistence.PersistenceRules;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.PersistRequest;
import dev.witan.wire.v1.ReadEventsRequest;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;

/**
 * Tells live queries of Pekko Persistence when there may be more to read. An event wakes only those
 * of its own persistence id, entity type and tags, which share one wait each.
 */
public final class AppendWaiters {
  /**
   * Idle queries are woken in groups, one every so often, to notice that their stream or permission
   * has gone. All at once, they could fill the queue of reads.
   */
  private static final long WAKE_MILLIS = 100;

  private static final int GROUPS = 50;

  private record Subject(ReadEventsRequest.SourceCase kind, String name) {}

  private final Executor executor;
  private final Map<Subject, CompletableFuture<Boolean>> waits = new ConcurrentHashMap<>();
  private long wakeAt = Long.MIN_VALUE;
  private int group;

  public AppendWaiters(Executor executor) {
    this.executor = executor;
  }

  /** Completes at the next such event, or sooner. Call it before reading, so as to miss none. */
  public CompletionStage<Boolean> next(ReadEventsRequest query) {
    // Only one of the three is set.
    String name = query.getPersistenceId() + query.getSlices().getEntityType() + query.getTag();
    return waits.computeIfAbsent(
        new Subject(query.getSourceCase(), name), unused -> new CompletableFuture<>());
  }

  /** To be called once a view with these can be read. */
  public void publish(List<PersistRequest> applied) {
    if (waits.isEmpty()) return;
    for (PersistRequest request : applied) {
      for (PersistChange change : request.getChangesList()) {
        if (!change.hasAppend()) continue;
        String id = change.getPersistenceId();
        wake(new Subject(ReadEventsRequest.SourceCase.PERSISTENCE_ID, id));
        wake(new Subject(ReadEventsRequest.SourceCase.SLICES, PersistenceRules.entityTypeOf(id)));
        for (EventContent event : change.getAppend().getEventsList())
          event
              .getTagsList()
              .forEach(tag -> wake(new Subject(ReadEventsRequest.SourceCase.TAG, tag)));
      }
    }
  }

  /** For one thread to call. */
  public void tick(long now) {
    if (now < wakeAt) return;
    wakeAt = now + WAKE_MILLIS;
    group = (group + 1) % GROUPS;
    for (Subject subject : waits.keySet()) {
      if (Math.floorMod(subject.hashCode(), GROUPS) == group) wake(subject);
    }
  }

  /** For when a snapshot has replaced the store. */
  public void wakeAll() {
    List.copyOf(waits.keySet()).forEach(this::wake);
  }

  private void wake(Subject subject) {
    CompletableFuture<Boolean> woken = waits.remove(subject);
    if (woken != null) executor.execute(() -> woken.complete(true));
  }
}
