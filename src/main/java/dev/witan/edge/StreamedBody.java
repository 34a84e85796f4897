package dev.witan.edge;

import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.util.ByteString;

/**
 * Collects a unary call's body that spans several frames, within the size limit and the deadline.
 * What follows a refusal is read and dropped, as in {@link Bodies}.
 */
final class StreamedBody {
  private final Encoding encoding;
  private final CompletableFuture<Result<ByteString>> outcome = new CompletableFuture<>();
  private ByteString received = ByteString.emptyByteString();

  private StreamedBody(Encoding encoding) {
    this.encoding = encoding;
  }

  static CompletionStage<Result<ByteString>> read(
      HttpEntity entity, Encoding encoding, Duration timeout, ActorSystem<?> system) {
    var body = new StreamedBody(encoding);
    Cancellable timer =
        system
            .scheduler()
            .scheduleOnce(
                timeout, () -> body.refuse(EdgeErrors.TIMED_OUT), system.executionContext());
    entity
        .withoutSizeLimit()
        .getDataBytes()
        .runForeach(body::add, system)
        .whenComplete(
            (done, reset) -> {
              timer.cancel();
              if (reset == null) {
                body.finish();
              } else {
                body.refuse(EdgeErrors.CANCELLED);
              }
            });
    return body.outcome;
  }

  private synchronized void add(ByteString chunk) {
    if (!outcome.isDone()) {
      // A chunk is a slice of a whole network read, which it would otherwise keep alive.
      received = received.concat(chunk.compact());
      encoding.checkStart(received).ifPresent(this::refuse);
    }
  }

  private synchronized void finish() {
    outcome.complete(Result.ok(received));
  }

  private synchronized void refuse(RpcError error) {
    received = ByteString.emptyByteString();
    outcome.complete(Result.failed(error));
  }
}
