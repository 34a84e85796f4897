package dev.witan.recipes;

import dev.witan.api.Keys;
import dev.witan.api.Read;
import dev.witan.api.Watches;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.watch.Freshness;
import dev.witan.client.watch.RevisionCursor;
import java.util.Optional;
import org.apache.pekko.stream.javadsl.Source;

/** A copy of some keys, and when it was last known to be current. */
record PrefixCopy(PrefixSnapshot snapshot, Freshness freshness) {
  /**
   * The copy after each change and confirmation, and again several times a second. It reads the
   * keys anew after a compaction, and fails with a {@link WitanException} if waiting cannot help.
   */
  static Source<PrefixCopy, ?> follow(Retries retries, Keys keys) {
    Source<Optional<PrefixCopy>, ?> copies =
        Resuming.<PrefixCopy>rereading(retries.backend(), () -> readAndFollow(retries, keys))
            .map(Optional::of);
    return Freshness.withTicks(copies, Optional.<PrefixCopy>empty())
        .scan(Optional.<PrefixCopy>empty(), (last, next) -> next.or(() -> last))
        .mapConcat(copy -> copy.stream().toList())
        .mapError(Throwable.class, Failures::exception);
  }

  /** Only what differs from the one before, and for a slow reader only the latest. */
  static Source<PrefixSnapshot, ?> changes(Source<PrefixCopy, ?> copies) {
    return copies
        .map(PrefixCopy::now)
        .conflate((older, newer) -> newer)
        .dropRepeated(
            (one, next) -> one.revision() == next.revision() && one.isStale() == next.isStale());
  }

  PrefixSnapshot now() {
    return snapshot.withStale(freshness.isStale());
  }

  private static Source<PrefixCopy, ?> readAndFollow(Retries retries, Keys keys) {
    Freshness asked = Freshness.now();
    return Source.completionStage(new PagedRange(retries, Read.of(keys)).all())
        .flatMapConcat(
            all ->
                RevisionCursor.stepsAfter(retries, keys, all.revision())
                    .scan(new PrefixCopy(PrefixSnapshot.of(all), asked), PrefixCopy::after));
  }

  private PrefixCopy after(RevisionCursor.Step step) {
    PrefixSnapshot next = snapshot;
    for (Watches.Update update : step.updates()) {
      if (update instanceof Watches.Revision revision) next = next.after(revision);
    }
    return new PrefixCopy(next, step.confirmed().orElse(freshness));
  }
}
