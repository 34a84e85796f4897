package dev.witan.recipes;

import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.wire.Stages;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.apache.pekko.Done;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** A stream that calls a listener, one call at a time and in order, until it is closed. */
public final class Subscription implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Subscription.class);

  private static final ThreadLocal<Boolean> IN_LISTENER = ThreadLocal.withInitial(() -> false);

  private final SharedKillSwitch stop = KillSwitches.shared("subscription");
  final CompletableFuture<Done> ended = new CompletableFuture<>();
  private volatile boolean closed;

  private Subscription() {}

  /** A listener that throws ends it, since it would otherwise miss an element unawares. */
  static <T> Subscription of(Source<T, ?> elements, Consumer<T> listener, ActorSystem<?> system) {
    var subscription = new Subscription();
    var unused =
        elements
            .via(subscription.stop.flow())
            .mapAsync(
                1,
                element ->
                    CompletableFuture.supplyAsync(
                        () -> subscription.call(listener, element), Callbacks.LISTENERS))
            .run(system)
            .whenCompleteAsync((done, failure) -> subscription.end(failure), Callbacks.LISTENERS);
    return subscription;
  }

  /** Completes once it is closed, and fails with whatever else ended it, which is logged too. */
  public CompletionStage<Done> ended() {
    return ended.copy();
  }

  /** A listener must not wait for what it closes, which may be waiting for it. */
  static boolean isInListener() {
    return IN_LISTENER.get();
  }

  /**
   * No call of the listener begins after this. It waits for one that is under way, unless a
   * listener calls it.
   */
  @Override
  public void close() {
    closed = true;
    stop.shutdown();
    if (isInListener()) return;
    synchronized (this) {
      ended.completeAsync(Done::done, Callbacks.LISTENERS);
    }
  }

  private synchronized <T> Done call(Consumer<T> listener, T element) {
    IN_LISTENER.set(true);
    try {
      if (!closed) listener.accept(element);
    } finally {
      IN_LISTENER.remove();
    }
    return Done.done();
  }

  private void end(@Nullable Throwable failure) {
    if (failure == null || closed) {
      ended.complete(Done.done());
      return;
    }
    Throwable cause = Stages.causeOf(failure);
    if (!(cause instanceof WitanException own && own.reason() == Failed.Reason.STOPPED))
      log.error("A subscription has ended", cause);
    ended.completeExceptionally(cause);
  }
}
