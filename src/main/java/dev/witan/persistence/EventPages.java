package dev.witan.persistence;

import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.client.grpc.Rpc;
import dev.witan.wire.v1.EventsPage;
import dev.witan.wire.v1.ReadEventsRequest;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.japi.Pair;
import org.apache.pekko.stream.OverflowStrategy;
import org.apache.pekko.stream.javadsl.Source;

/** Reads events at the reader's pace. */
record EventPages(StoreLink store) {
  CompletionStage<Long> highest(String persistenceId) {
    var none =
        ReadEventsRequest.newBuilder().setPersistenceId(persistenceId).setAfter(Long.MAX_VALUE);
    return store.call(Rpc.READ_EVENTS, none.build()).thenApply(EventsPage::getHighest);
  }

  /** The request for sequence numbers from the one to the other, which is at least 1. */
  static ReadEventsRequest between(String persistenceId, long from, long to) {
    return ReadEventsRequest.newBuilder()
        .setPersistenceId(persistenceId)
        .setAfter(Math.max(1, from) - 1)
        .setThrough(to)
        .build();
  }

  /** Ends with the events that there were at its first page, however fast more are written. */
  Source<EventsPage, ?> current(ReadEventsRequest first) {
    return Source.<Optional<ReadEventsRequest>, EventsPage>unfoldAsync(
            Optional.of(first),
            next ->
                next.isEmpty()
                    ? completedFuture(Optional.empty())
                    : store
                        .call(Rpc.READ_EVENTS, next.get())
                        .thenApply(page -> Optional.of(Pair.create(after(page, next.get()), page))))
        // The next page is fetched while this one is deserialized.
        .buffer(1, OverflowStrategy.backpressure());
  }

  Source<EventsPage, ?> live(ReadEventsRequest first) {
    return store
        .follow(first)
        .takeWhile(page -> first.getThrough() == 0 || page.getAfter() < first.getThrough(), true);
  }

  private static Optional<ReadEventsRequest> after(EventsPage page, ReadEventsRequest asked) {
    long end =
        asked.getThrough() == 0
            ? page.getHighest()
            : Math.min(asked.getThrough(), page.getHighest());
    return page.getAfter() >= end
        ? Optional.empty()
        : Optional.of(asked.toBuilder().setAfter(page.getAfter()).setThrough(end).build());
  }
}
