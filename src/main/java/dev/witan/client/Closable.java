package dev.witan.client;

import com.google.protobuf.Message;
import dev.witan.client.Backend.CallException;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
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
final class Closable implements Backend {
  private final SharedKillSwitch streams = KillSwitches.shared("witan");
  private final boolean failsOver;
  private final Duration timeout;

  /** Null once closed, since the host's actors outlive a member and must not pin its store. */
  private volatile @Nullable Backend backend;

  Closable(Backend open) {
    backend = open;
    failsOver = open.failsOver();
    timeout = open.timeout();
  }

  void close() {
    backend = null;
    streams.abort(stopped());
  }

  @Override
  public <R extends Message> CompletionStage<R> call(
      Rpc<R> rpc, Message request, Duration timeout) {
    Backend open = backend;
    return open == null
        ? CompletableFuture.failedStage(stopped())
        : open.call(rpc, request, timeout);
  }

  @Override
  public <R extends Message> Source<R, ?> stream(
      Rpc<R> rpc, Source<? extends Message, ?> requests) {
    Backend open = backend;
    return open == null ? Source.failed(stopped()) : open.stream(rpc, requests).via(streams.flow());
  }

  @Override
  public CompletionStage<Route> routeTo(long memberId, Duration timeout) {
    Backend open = backend;
    return open == null
        ? Backend.super.routeTo(memberId, timeout)
        : open.routeTo(memberId, timeout);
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

  private static CallException stopped() {
    return new CallException(new RpcError(Code.UNAVAILABLE, Failures.STOPPED.message()), false);
  }
}
