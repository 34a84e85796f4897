package dev.witan.cli.shell;

import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.grpc.Status.Code;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.Attributes;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.SinkQueueWithCancel;
import org.apache.pekko.stream.javadsl.Source;

/** A stream that a command reads at its own pace, so that a slow reader holds the member back. */
public final class BlockingStream<T> implements AutoCloseable {
  private final SharedKillSwitch end = KillSwitches.shared("command");
  private final SinkQueueWithCancel<T> queue;

  public BlockingStream(Source<T, ?> source, ActorSystem<?> system) {
    queue =
        source
            .via(end.flow())
            .runWith(Sink.<T>queue().withAttributes(Attributes.inputBuffer(1, 1)), system);
  }

  /** It completes with nothing after the last element, and fails with an {@link RpcException}. */
  public CompletableFuture<Optional<T>> next() {
    return queue
        .pull()
        .whenCompleteAsync((element, failure) -> {}, Runnable::run)
        .toCompletableFuture();
  }

  /** Any thread may call it, which fails the next element. */
  @Override
  public void close() {
    end.abort(new RpcException(new RpcError(Code.CANCELLED, "the stream was closed")));
  }
}
