package dev.witan.persistence;

import com.typesafe.config.Config;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.Saved;
import dev.witan.wire.v1.SavedContent;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.japi.pf.ReceiveBuilder;
import org.apache.pekko.persistence.SaveSnapshotFailure;
import org.apache.pekko.persistence.SelectedSnapshot;
import org.apache.pekko.persistence.SnapshotMetadata;
import org.apache.pekko.persistence.SnapshotSelectionCriteria;
import org.apache.pekko.persistence.snapshot.japi.SnapshotStore;
import org.jspecify.annotations.Nullable;
import scala.Option;
import scala.PartialFunction;
import scala.concurrent.Future;
import scala.runtime.BoxedUnit;

/**
 * Pekko's snapshot store, kept in Witan. Pekko makes it from {@code
 * witan-persistence.snapshot-store}.
 */
final class WitanSnapshotStore extends SnapshotStore {
  private final ActorSystem<?> system = Adapter.toTyped(context().system());
  private final Payloads payloads = new Payloads(system);
  private final CallOrder order = new CallOrder();
  private final StoreLink store;
  private final SavedValues values;
  private @Nullable SnapshotMetadata failedSave;

  @SuppressWarnings("UnusedVariable") // Pekko gives the path only with the section.
  WitanSnapshotStore(Config own, String path) {
    store = PersistenceSection.linkOf(system, path);
    values = new SavedValues(store);
  }

  @Override
  public Future<Optional<SelectedSnapshot>> doLoadAsync(
      String id, SnapshotSelectionCriteria criteria) {
    store.recoveries.searched(search(id, criteria).build());
    return Steps.toScala(
        order
            .next(id, () -> values.load(search(id, criteria)))
            .thenApplyAsync(
                found -> found.map(loaded -> selected(id, loaded)), system.executionContext()));
  }

  @Override
  public Future<Void> doSaveAsync(SnapshotMetadata metadata, Object snapshot) {
    String id = metadata.persistenceId();
    SavedContent content = payloads.contentOf(snapshot, metadata.metadata());
    var save =
        PersistChange.Save.newBuilder()
            .setNumber(metadata.sequenceNr())
            .setTimeMillis(metadata.timestamp());
    return Steps.ended(
        order.next(
            id, () -> values.save(id, save, content, PersistChange.Builder::setSaveSnapshot)));
  }

  /**
   * Pekko follows this at once with a deletion, to clean up. A failed save leaves nothing, and that
   * would delete an earlier snapshot with the same number.
   */
  @Override
  public PartialFunction<Object, BoxedUnit> receivePluginInternal() {
    return ReceiveBuilder.create()
        .match(SaveSnapshotFailure.class, failure -> failedSave = failure.metadata())
        .build()
        .onMessage();
  }

  /** A timestamp of 0 stands for any. */
  @Override
  public Future<Void> doDeleteAsync(SnapshotMetadata metadata) {
    boolean cleansUp = metadata.equals(failedSave);
    failedSave = null;
    if (cleansUp) return Steps.ended(CompletableFuture.completedFuture(true));
    long time = metadata.timestamp();
    return doDeleteAsync(
        metadata.persistenceId(),
        SnapshotSelectionCriteria.create(
            metadata.sequenceNr(), time == 0 ? Long.MAX_VALUE : time, metadata.sequenceNr(), time));
  }

  @Override
  public Future<Void> doDeleteAsync(String id, SnapshotSelectionCriteria criteria) {
    Optional<FindSavedRequest> first = Optional.of(search(id, criteria).build());
    return Steps.ended(
        order.next(
            id,
            () -> Steps.until(first, Optional::isEmpty, next -> deletePage(next.orElseThrow()))));
  }

  private CompletionStage<Optional<FindSavedRequest>> deletePage(FindSavedRequest search) {
    return store
        .call(Rpc.FIND_SAVED, search)
        .thenCompose(
            page ->
                CompletableFuture.allOf(
                        page.getFoundList().stream()
                            .map(found -> delete(search.getPersistenceId(), found))
                            .toArray(CompletableFuture<?>[]::new))
                    .thenApply(deleted -> SavedValues.after(page, search)));
  }

  private CompletableFuture<?> delete(String id, Saved snapshot) {
    var change =
        StoreLink.newChange(id)
            .setWriteId(snapshot.getWriteId())
            .setDeleteSnapshot(snapshot.getNumber());
    return store.delete(change.build()).toCompletableFuture();
  }

  private SelectedSnapshot selected(String id, SavedValues.Loaded loaded) {
    SavedContent content = loaded.content();
    Option<Object> metadata =
        content.hasMetadata() ? Option.apply(payloads.read(content.getMetadata())) : Option.empty();
    return SelectedSnapshot.create(
        new SnapshotMetadata(
            id, loaded.saved().getNumber(), loaded.saved().getTimeMillis(), metadata),
        payloads.read(content.getPayload()));
  }

  private static FindSavedRequest.Builder search(String id, SnapshotSelectionCriteria criteria) {
    return FindSavedRequest.newBuilder()
        .setPersistenceId(id)
        .setSnapshots(
            FindSavedRequest.Snapshots.newBuilder()
                .setMinSequenceNumber(criteria.minSequenceNr())
                .setMaxSequenceNumber(criteria.maxSequenceNr())
                .setMinTimeMillis(criteria.minTimestamp())
                .setMaxTimeMillis(criteria.maxTimestamp()));
  }
}
