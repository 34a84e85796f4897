package dev.witan.persistence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.typesafe.config.Config;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.v1.EventContent;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.FindSavedRequest;
import dev.witan.wire.v1.PersistChange;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.persistence.AtomicWrite;
import org.apache.pekko.persistence.PersistentRepr;
import org.apache.pekko.persistence.journal.japi.AsyncWriteJournal;
import scala.concurrent.Future;
import scala.jdk.javaapi.CollectionConverters;

/** Pekko's journal, kept in Witan. Pekko makes it from {@code witan-persistence.journal}. */
final class WitanJournal extends AsyncWriteJournal {
  private final ActorSystem<?> system = Adapter.toTyped(context().system());
  private final Payloads payloads = new Payloads(system);
  private final CallOrder order = new CallOrder();
  private final StoreLink store;
  private final EventPages pages;

  @SuppressWarnings("UnusedVariable") // Pekko gives the path only with the section.
  WitanJournal(Config own, String path) {
    store = PersistenceSection.linkOf(system, path);
    pages = new EventPages(store);
  }

  /**
   * Only an event that cannot be serialized is rejected. All else is a failure, which stops the
   * actor: after a rejection it would go on, with a state that the journal may contradict.
   */
  @Override
  public Future<Iterable<Optional<Exception>>> doAsyncWriteMessages(Iterable<AtomicWrite> writes) {
    var rejections = new ArrayList<Optional<Exception>>();
    var appends = new Appends(store.batchBytes);
    for (AtomicWrite write : writes) {
      List<EventContent> events;
      try {
        events =
            CollectionConverters.asJava(write.payload()).stream().map(payloads::contentOf).toList();
        rejections.add(Optional.empty());
      } catch (Exception unserializable) {
        // The actor has used up these numbers, and the store allows no gap.
        events = Collections.nCopies(write.size(), EventContent.getDefaultInstance());
        rejections.add(Optional.of(unserializable));
      }
      appends.add(write.payload().head(), events);
    }
    List<PersistChange> changes = appends.changes();
    if (changes.isEmpty()) return Steps.toScala(completedFuture(rejections));
    return Steps.toScala(
        order
            .next(changes.get(0).getPersistenceId(), () -> inTurn(changes))
            .thenApply(made -> rejections));
  }

  @Override
  public Future<Long> doAsyncReadHighestSequenceNr(String id, long from) {
    return Steps.toScala(
        order.next(
            id,
            () ->
                pages
                    .highest(id)
                    .thenApply(
                        highest -> {
                          store.recoveries.reached(id, highest);
                          return highest;
                        })));
  }

  @Override
  public Future<Void> doAsyncReplayMessages(
      String id, long from, long to, long max, Consumer<PersistentRepr> replay) {
    if (to < 1 || max < 1) return Steps.ended(completedFuture(true));
    var reached = new AtomicLong(Long.MAX_VALUE);
    Optional<FindSavedRequest> search = store.recoveries.takeSearch(id);
    return Steps.ended(
        pages
            .current(EventPages.between(id, from, to))
            .mapAsync(
                1,
                page -> {
                  long before = reached.getAndSet(page.getAfter());
                  if (page.getDeletedThrough() > before) throw overtaken(id);
                  boolean beginsLate = before == Long.MAX_VALUE && page.getDeletedThrough() >= from;
                  return beginsLate && search.isPresent()
                      ? requireNoSnapshot(search.get(), from).thenApply(none -> page)
                      : completedFuture(page);
                })
            .mapConcat(EventsPage::getEventsList)
            .take(max)
            .runForeach(event -> replay.accept(payloads.eventOf(event)), system));
  }

  /**
   * It names only events that exist, so a copy of the request that comes late deletes no newer one.
   */
  @Override
  public Future<Void> doAsyncDeleteMessagesTo(String id, long to) {
    return Steps.ended(
        highest(id)
            .thenCompose(
                highest ->
                    store.delete(
                        StoreLink.newChange(id).setDeleteEvents(Math.min(to, highest)).build())));
  }

  /**
   * Events may be deleted without a snapshot. With one that the recovery missed, it was overtaken.
   */
  private CompletionStage<?> requireNoSnapshot(FindSavedRequest search, long from) {
    return store
        .call(Rpc.FIND_SAVED, search)
        .thenAccept(
            page -> {
              if (page.getFoundList().stream().anyMatch(snapshot -> snapshot.getNumber() >= from))
                throw overtaken(search.getPersistenceId());
            });
  }

  private CompletionStage<Long> highest(String id) {
    return order.next(id, () -> pages.highest(id));
  }

  /** After one that fails, the next could have just the numbers that follow another writer's. */
  private CompletionStage<Integer> inTurn(List<PersistChange> changes) {
    String id = changes.get(0).getPersistenceId();
    if (store.recoveries.skips(id, changes.get(0).getAppend().getFirstSequenceNumber()))
      return CompletableFuture.failedStage(
          new SecondWriterException(
              "%s has skipped a sequence number, which another may have used. Let it recover again."
                  .formatted(id)));
    return Steps.until(
        0,
        next -> next == changes.size(),
        next -> store.make(changes.get(next)).thenApply(made -> next + 1));
  }

  private static WitanException overtaken(String id) {
    return new WitanException(
        Failed.Reason.COMPACTED,
        "Events of %s were deleted while they were being replayed. Let it recover again, from its newer snapshot."
            .formatted(id));
  }
}
