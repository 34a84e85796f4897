package dev.witan.client;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A command's watch, which blocks, and goes on at another member when its own fails. */
public final class Vigil implements AutoCloseable {
  /** Told on the watching thread, so a slow one holds the member back. */
  public interface Listener {
    /** At the start, and after each {@link #lost}. */
    void watching(String endpoint, long fromRevision);

    void lost(String endpoint, RpcError why);
  }

  private static final Duration RETRY = Duration.ofMillis(250);

  private final Failover cluster;
  private final WatchPlace place;
  private final Listener listener;
  private Exchange<WatchResponse> stream;

  /**
   * @throws StepException if no member takes the watch
   */
  public Vigil(Failover cluster, WatchCreateRequest watch, Listener listener) {
    this.cluster = cluster;
    this.listener = listener;
    place = new WatchPlace(watch);
    stream = open();
  }

  /**
   * Waits for the next events, however long the cluster is away.
   *
   * @throws StepException if the watch cannot go on without a gap, or is no longer allowed
   */
  public WatchResponse next() {
    while (true) {
      try {
        WatchResponse response = receive();
        place.advance(response);
        if (response.getEventsCount() > 0) return response;
      } catch (CallException | CompletionException e) {
        resume(Failures.of(e));
      }
    }
  }

  @Override
  public void close() {
    stream.cancel("The watch was closed");
  }

  private WatchResponse receive() {
    var answer = stream.next().toCompletableFuture();
    long quiet = WatchPlace.PROGRESS_INTERVAL.toNanos();
    while (!answer.thenApply(any -> true).completeOnTimeout(false, quiet, NANOSECONDS).join())
      stream.send(WatchPlace.PROGRESS);
    return answer.join().orElseThrow(Vigil::ended);
  }

  private void resume(CallException failure) {
    close();
    // Credentials that are wrong fail the next login, for good.
    if (!Failures.isPassing(failure) && !Failures.asksForLogin(failure.error))
      throw new StepException(step() + " at " + cluster.current(), failure.error);
    listener.lost(cluster.current().toString(), failure.error);
    cluster.moveOn();
    while (true) {
      try {
        stream = open();
        return;
      } catch (StepException e) {
        if (!e.isPassing()) throw e;
        Uninterruptibles.sleepUninterruptibly(RETRY);
      }
    }
  }

  private Exchange<WatchResponse> open() {
    Exchange<WatchResponse> opened = cluster.run(step(), true, this::openAt);
    listener.watching(cluster.current().toString(), place.next());
    return opened;
  }

  private CompletableFuture<Exchange<WatchResponse>> openAt(Connection connection) {
    Exchange<WatchResponse> exchange = connection.exchange(Rpc.WATCH);
    exchange.send(place.opening());
    return exchange
        .next()
        .toCompletableFuture()
        .completeOnTimeout(Optional.empty(), connection.timeout().toNanos(), NANOSECONDS)
        .thenApply(
            created -> {
              place.advance(
                  created.orElseThrow(() -> new CallException(connection.timedOut(), true)));
              return exchange;
            })
        .whenComplete(
            (opened, failure) -> {
              if (failure != null) exchange.cancel("The watch was not created");
            });
  }

  private String step() {
    return place.next() == 0 ? "watch" : "watch from revision " + place.next();
  }

  private static CallException ended() {
    return new CallException(new RpcError(Code.UNAVAILABLE, "the member ended the stream"), true);
  }
}
