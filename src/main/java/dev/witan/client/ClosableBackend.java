package dev.witan.client;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.Message;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Failures;
import dev.witan.client.grpc.MembershipWire;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;
import org.jspecify.annotations.Nullable;

/**
 * A backend that can be closed: then the calls under way may end, and all else fails as stopped.
 */
final class ClosableBackend implements Backend {
  private final SharedKillSwitch streams = KillSwitches.shared("witan");
  private final boolean failsOver;
  private final Duration timeout;

  /** Null once closed, since the host's actors outlive a member and must not pin its store. */
  private volatile @Nullable Backend backend;

  ClosableBackend(Backend open) {
    backend = open;
    failsOver = open.failsOver();
    timeout = open.timeout();
  }

  void close() {
    backend = null;
    streams.abort(stopped());
  }

  @Override
  public <Q extends Message, R extends Message> CompletionStage<R> call(
      Rpc<Q, R> rpc, Q request, Duration timeout) {
    Backend open = backend;
    return open == null
        ? CompletableFuture.failedStage(stopped())
        : open.call(rpc, request, timeout);
  }

  @Override
  public <Q extends Message, R extends Message> Source<R, ?> stream(
      Rpc<Q, R> rpc, Source<Q, ?> requests) {
    Backend open = backend;
    return open == null ? Source.failed(stopped()) : open.stream(rpc, requests).via(streams.flow());
  }

  @Override
  public CompletionStage<MembershipOutcome> changeMembership(MembershipRequest request) {
    Backend open = backend;
    return open == null
        ? completedFuture(MembershipWire.untaken(request, Failures.STOPPED))
        : open.changeMembership(request);
  }

  @Override
  public boolean failsOver() {
    return failsOver;
  }

  @Override
  public boolean logsIn() {
    Backend open = backend;
    return open != null && open.logsIn();
  }

  @Override
  public Duration timeout() {
    return timeout;
  }

  private static RpcException stopped() {
    return new RpcException(Failures.STOPPED);
  }
}
