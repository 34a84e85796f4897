package dev.witan.persistence;

import dev.witan.client.grpc.Rpc;
import dev.witan.wire.Stages;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.PersistChange;
import dev.witan.wire.v1.SavedContent;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.persistence.state.exception.DeleteRevisionException;
import org.apache.pekko.persistence.state.javadsl.DurableStateUpdateStore;
import org.apache.pekko.persistence.state.javadsl.GetObjectResult;
import scala.Option;

/** Pekko's durable state store, kept in Witan. Each change must have the next revision. */
final class WitanStateStore implements DurableStateUpdateStore<Object> {
  private final ActorSystem<?> system;
  private final Payloads payloads;
  private final CallOrder order = new CallOrder();
  private final StoreLink store;
  private final SavedValues values;

  /**
   * An actor does not wait for its deletion, and counts the revision as its own even if another
   * writer took it. Its next change would then fit, so that fails until the state is read again.
   */
  private final Set<String> deletionFailed = ConcurrentHashMap.newKeySet();

  WitanStateStore(ActorSystem<?> system, StoreLink store) {
    this.system = system;
    this.store = store;
    payloads = new Payloads(system);
    values = new SavedValues(store);
  }

  @Override
  public CompletionStage<GetObjectResult<Object>> getObject(String id) {
    return forUser(
        order.next(
            id,
            () -> {
              deletionFailed.remove(id);
              return values.load(FindSavedRequest.newBuilder().setPersistenceId(id));
            }),
        found -> {
          SavedValues.Loaded state = found.orElseThrow();
          return new GetObjectResult<>(
              state.saved().getParts() == 0
                  ? Optional.empty()
                  : Optional.of(payloads.read(state.content().getPayload())),
              state.saved().getNumber());
        });
  }

  /** The tag is not kept, since no query reads states by it. */
  @Override
  public CompletionStage<Done> upsertObject(String id, long revision, Object value, String tag) {
    SavedContent content;
    try {
      content = payloads.contentOf(value, Option.empty());
    } catch (Exception unserializable) {
      return CompletableFuture.failedFuture(unserializable);
    }
    var save =
        PersistChange.Save.newBuilder()
            .setNumber(revision)
            .setTimeMillis(System.currentTimeMillis());
    return done(
        change(id, () -> values.save(id, save, content, PersistChange.Builder::setSaveState)));
  }

  @Override
  @SuppressWarnings("deprecation")
  public CompletionStage<Done> deleteObject(String id) {
    var search = FindSavedRequest.newBuilder().setPersistenceId(id).build();
    return done(
        order.next(
            id,
            () ->
                store
                    .call(Rpc.FIND_SAVED, search)
                    .thenApply(page -> page.getFound(0))
                    .thenCompose(
                        state ->
                            state.getParts() == 0
                                ? CompletableFuture.completedFuture(Done.done())
                                : delete(id, state.getNumber() + 1))));
  }

  /** The revision is that of the deletion, as {@code DurableStateBehavior} gives it. */
  @Override
  public CompletionStage<Done> deleteObject(String id, long revision) {
    return done(
        change(
            id,
            () ->
                delete(id, revision)
                    .whenComplete(
                        (deleted, failure) -> {
                          if (failure != null) deletionFailed.add(id);
                        })));
  }

  private <T> CompletionStage<T> change(String id, Supplier<CompletionStage<T>> call) {
    return order.next(
        id,
        () ->
            deletionFailed.contains(id)
                ? CompletableFuture.failedStage(
                    new SecondWriterException(
                        "The deletion of %s failed, so another may have written it. Read it again."
                            .formatted(id)))
                : call.get());
  }

  private CompletionStage<Done> delete(String id, long revision) {
    return store
        .delete(StoreLink.newChange(id).setDeleteState(revision).build())
        .thenApply(deleted -> Done.done())
        .exceptionallyCompose(
            failure ->
                CompletableFuture.failedStage(
                    Stages.causeOf(failure) instanceof SecondWriterException stale
                        ? new DeleteRevisionException(stale.getMessage())
                        : failure));
  }

  private CompletionStage<Done> done(CompletionStage<?> change) {
    return forUser(change, made -> Done.done());
  }

  /** Serializers, and whatever the user chains to the stage, must not hold up Witan's threads. */
  private <T, R> CompletionStage<R> forUser(CompletionStage<T> call, Function<T, R> result) {
    return call.whenCompleteAsync((value, failure) -> {}, system.executionContext())
        .thenApply(result);
  }
}
