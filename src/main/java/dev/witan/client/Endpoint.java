package dev.witan.client;

import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import java.net.URI;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One connection to one member. A failed one is replaced, which skips gRPC's back-off and reads the
 * certificates anew.
 */
final class Endpoint {
  private final URI url;
  private final Duration patience;
  private final Supplier<ManagedChannel> dial;
  private @Nullable ManagedChannel channel;
  private boolean closed;

  Endpoint(URI url, Duration patience, Supplier<ManagedChannel> dial) {
    this.url = url;
    this.patience = patience;
    this.dial = dial;
  }

  /** How long the member has to accept a connection. */
  Duration patience() {
    return patience;
  }

  synchronized ManagedChannel channel() {
    if (channel != null
        && (closed || channel.getState(false) != ConnectivityState.TRANSIENT_FAILURE))
      return channel;
    drop();
    channel = dial.get();
    if (closed) channel.shutdownNow();
    return channel;
  }

  private void drop() {
    if (channel != null) channel.shutdownNow();
    channel = null;
  }

  synchronized void close() {
    closed = true;
    drop();
  }

  @Override
  public String toString() {
    return url.toString();
  }
}
