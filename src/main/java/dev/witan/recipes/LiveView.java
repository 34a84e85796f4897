package dev.witan.recipes;

import static java.util.Objects.requireNonNull;

import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.client.grpc.Retries;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.apache.pekko.Done;
import org.apache.pekko.stream.javadsl.Source;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A local copy of the keys under a prefix, which follows them by whole revisions. Reading it needs
 * no network, and any thread may.
 */
public final class LiveView implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(LiveView.class);

  private final AtomicReference<PrefixCopy> latest;
  final Subscription subscription;

  private LiveView(AtomicReference<PrefixCopy> latest, Subscription subscription) {
    this.latest = latest;
    this.subscription = subscription;
  }

  /** Completes once the keys have been read. Completing it from outside ends the view. */
  static CompletableFuture<LiveView> open(
      Retries retries, Keys keys, Consumer<PrefixSnapshot> listener) {
    var latest = new AtomicReference<PrefixCopy>();
    var read = new CompletableFuture<Done>();
    Source<PrefixCopy, ?> copies =
        PrefixCopy.follow(retries, keys)
            .map(
                copy -> {
                  latest.set(copy);
                  read.complete(Done.done());
                  return copy;
                });
    var view =
        new LiveView(
            latest,
            Subscription.of(
                PrefixCopy.changes(copies),
                snapshot -> tell(listener, snapshot),
                retries.system()));
    return SubscriptionStart.when(read, view, view.subscription);
  }

  /**
   * The keys at the latest revision that has arrived. Use one snapshot to read several together.
   */
  public PrefixSnapshot snapshot() {
    return requireNonNull(latest.get()).now();
  }

  /** By its whole key, prefix included. */
  public Optional<KeyValue> get(String key) {
    return snapshot().get(key);
  }

  /** Whether no quorum has confirmed the view for five seconds. It is right after a pause too. */
  public boolean isStale() {
    return snapshot().isStale();
  }

  /** Fails if the view can follow the keys no longer, as when its permission goes. */
  public CompletionStage<Done> ended() {
    return subscription.ended();
  }

  @Override
  public void close() {
    subscription.close();
  }

  /** The next snapshot is whole by itself, so the view can go on. */
  private static void tell(Consumer<PrefixSnapshot> listener, PrefixSnapshot snapshot) {
    try {
      listener.accept(snapshot);
    } catch (RuntimeException e) {
      log.error("The listener of a view threw", e);
    }
  }
}
