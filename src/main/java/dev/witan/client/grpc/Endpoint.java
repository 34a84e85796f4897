package dev.witan.client.grpc;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.CompletableFuture.completedFuture;

import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientCall;
import io.grpc.ClientInterceptor;
import io.grpc.ConnectivityState;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status.Code;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The channel to one member. A failed one is replaced, which skips gRPC's back-off and reads the
 * certificates anew.
 */
final class Endpoint implements ClientInterceptor {
  private final Supplier<NettyChannelBuilder> builder;
  private volatile @Nullable ManagedChannel channel;
  private CompletableFuture<Boolean> accepted = completedFuture(false);
  private boolean closed;

  Endpoint(Supplier<NettyChannelBuilder> builder) {
    this.builder = builder;
  }

  /** For a channel that never dials, and passes its calls on to this endpoint. */
  NettyChannelBuilder idleBuilder() {
    return builder.get().intercept(this);
  }

  @Override
  public <Q, R> ClientCall<Q, R> interceptCall(
      MethodDescriptor<Q, R> method, CallOptions options, Channel idle) {
    return requireNonNull(channel).newCall(method, options);
  }

  boolean isConnected() {
    return isIn(ConnectivityState.READY);
  }

  /** Completes with whether the member accepted the connection. */
  synchronized CompletableFuture<Boolean> dial() {
    if (closed)
      return CompletableFuture.failedFuture(
          new RpcException(
              new RpcError(
                  Code.UNAVAILABLE, "the client has closed", RpcError.Reason.STOPPED, false)));
    if (!accepted.isDone()) return accepted;
    if (channel == null || isIn(ConnectivityState.TRANSIENT_FAILURE)) {
      if (channel != null) channel.shutdownNow();
      channel = builder.get().build();
    }
    accepted = new CompletableFuture<>();
    whenSettled(channel, accepted);
    return accepted;
  }

  synchronized void close() {
    closed = true;
    if (channel != null) channel.shutdownNow();
  }

  private boolean isIn(ConnectivityState state) {
    ManagedChannel present = channel;
    return present != null && present.getState(false) == state;
  }

  private static void whenSettled(ManagedChannel channel, CompletableFuture<Boolean> accepted) {
    ConnectivityState state = channel.getState(true);
    if (state == ConnectivityState.IDLE || state == ConnectivityState.CONNECTING)
      channel.notifyWhenStateChanged(state, () -> whenSettled(channel, accepted));
    else accepted.complete(state == ConnectivityState.READY);
  }
}
