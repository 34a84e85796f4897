package dev.witan.client.watch;

import com.google.common.collect.EvictingQueue;
import com.google.common.collect.ImmutableList;
import dev.witan.api.Keys;
import dev.witan.api.Read;
import dev.witan.api.Watches;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.KvWire;
import dev.witan.client.grpc.Resuming;
import dev.witan.client.grpc.Retries;
import dev.witan.client.grpc.Rpc;
import dev.witan.client.grpc.WatchPlace;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;

/**
 * A watch in whole revisions, which proves that it is current: each second it asks a quorum for the
 * latest revision, and sees the watch pass that. An open stream alone would prove nothing, since
 * its member may be cut off or frozen.
 */
public final class RevisionCursor {
  private static final Duration PROBE_INTERVAL = Duration.ofSeconds(1);

  /** Older ones could only confirm a time that is stale already. */
  private static final int PROBES_KEPT = 8;

  private static final RpcError FOUNDED_ANEW =
      new RpcError(
              Code.OUT_OF_RANGE,
              "The revision has gone back, so this is another cluster. Read the keys again")
          .because(RpcError.Reason.COMPACTED);

  /** With the updates, the reader holds every write up to the time given, if one is. */
  public record Step(List<Watches.Update> updates, Optional<Freshness> confirmed) {
    public static final Step NONE = new Step(List.of(), Optional.empty());
  }

  private sealed interface Input {}

  private record Arrived(List<Watches.Update> updates, long next) implements Input {}

  private record Probed(Freshness sent, long revision) implements Input {}

  private final WatchPlace place;
  private final List<Watches.Change> unfinished = new ArrayList<>();
  private boolean started;

  // The place runs ahead of the reader, so what has reached the reader is counted apart.
  private final Queue<Probed> probes = EvictingQueue.create(PROBES_KEPT);
  private long next;
  private long latest;

  private RevisionCursor(Keys keys, long fromRevision) {
    place = WatchCursor.placeAt(keys, fromRevision);
  }

  /** What follows a read of the keys at this revision. It can be run once. */
  public static Source<Step, ?> stepsAfter(Retries retries, Keys keys, long revision) {
    return steps(retries, keys, revision + 1, revision);
  }

  private static Source<Step, ?> steps(Retries retries, Keys keys, long fromRevision, long latest) {
    var cursor = new RevisionCursor(keys, fromRevision);
    cursor.latest = latest;
    Backend backend = retries.backend();
    Source<Input, ?> probes =
        Source.tick(Duration.ZERO, PROBE_INTERVAL, keys)
            .mapAsync(1, unused -> probe(retries, keys))
            .mapConcat(answer -> answer);
    return Resuming.<Input>stream(
            backend, () -> cursor.place.open(backend, true).map(cursor::assemble))
        .merge(probes)
        .map(cursor::step);
  }

  /**
   * The revisions, with {@link Watches.Current} and {@link Watches.Stale} for the confirmations.
   */
  public static Source<Watches.Update, ?> updates(Retries retries, Keys keys, long fromRevision) {
    var notices = new Notices();
    return Freshness.withTicks(steps(retries, keys, fromRevision, 0), Step.NONE)
        .mapConcat(notices::add);
  }

  private static final class Notices {
    private Freshness freshness = Freshness.now();
    private Watches.@Nullable Update told;

    List<Watches.Update> add(Step step) {
      freshness = step.confirmed().orElse(freshness);
      boolean stale = freshness.isStale();
      Watches.Update notice = stale ? new Watches.Stale() : new Watches.Current();
      if (notice.equals(told) || (!stale && step.confirmed().isEmpty())) return step.updates();
      told = notice;
      return ImmutableList.<Watches.Update>builder().addAll(step.updates()).add(notice).build();
    }
  }

  /** A failure is no news: a lasting one ends the watch too. */
  private static CompletionStage<List<Input>> probe(Retries retries, Keys keys) {
    Freshness sent = Freshness.now();
    // A watch may begin at the empty key, and a range may not.
    Keys one = Keys.of(keys.first().isEmpty() ? Keys.prefix("").first() : keys.first());
    return retries
        .repeatable(Rpc.RANGE, KvWire.range(Read.of(one).withoutValues()))
        .handle(
            (answer, failure) ->
                failure != null
                    ? List.of()
                    : List.of(new Probed(sent, answer.getHeader().getRevision())));
  }

  private synchronized Input assemble(WatchResponse response) {
    var updates = new ArrayList<Watches.Update>();
    if (response.getCreated()) {
      // A stream that broke between fragments resumes at the start of their revision.
      unfinished.clear();
      if (!started) updates.add(new Watches.Started(place.next()));
      started = true;
    }
    for (Event event : response.getEventsList()) {
      Watches.Change change = KvWire.change(event);
      if (!unfinished.isEmpty() && unfinished.get(0).revision() != change.revision())
        updates.add(finish());
      unfinished.add(change);
    }
    if (response.getEventsCount() > 0 && !response.getFragment()) updates.add(finish());
    return new Arrived(updates, place.next());
  }

  private Watches.Revision finish() {
    var whole = new Watches.Revision(unfinished.get(0).revision(), unfinished);
    unfinished.clear();
    return whole;
  }

  private Step step(Input input) {
    List<Watches.Update> updates = List.of();
    if (input instanceof Probed probe) {
      // The watch would wait for its revision, and every probe would seem to confirm it.
      if (probe.revision() < latest) throw new RpcException(FOUNDED_ANEW);
      latest = probe.revision();
      probes.add(probe);
    }
    if (input instanceof Arrived arrived) {
      updates = arrived.updates();
      next = arrived.next();
    }
    Optional<Freshness> confirmed = Optional.empty();
    while (!probes.isEmpty() && probes.element().revision() < next)
      confirmed = Optional.of(probes.remove().sent());
    return new Step(updates, confirmed);
  }
}
