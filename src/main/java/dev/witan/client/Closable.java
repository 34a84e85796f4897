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

/**
 * A backend that can be closed: then the calls under way may end, and all else fails as stopped.
 */
final class Closable implements Backend {
  private final Backend open;
  private final SharedKillSwitch streams = KillSwitches.shared("witan");
  private volatile boolean closed;

  Closable(Backend open) {
    this.open = open;
  }

  void close() {
    closed = true;
    streams.abort(stopped());
  }

  @Override
  public <R extends Message> CompletionStage<R> call(
      Rpc<R> rpc, Message request, Duration timeout) {
    return closed ? CompletableFuture.failedStage(stopped()) : open.call(rpc, request, timeout);
  }

  @Override
  public <R extends Message> Source<R, ?> stream(
      Rpc<R> rpc, Source<? extends Message, ?> requests) {
    return closed ? Source.failed(stopped()) : open.stream(rpc, requests).via(streams.flow());
  }

  @Override
  public boolean failsOver() {
    return open.failsOver();
  }

  @Override
  public Duration timeout() {
    return open.timeout();
  }

  private static CallException stopped() {
    return new CallException(new RpcError(Code.UNAVAILABLE, Failures.STOPPED.message()), false);
  }
}
