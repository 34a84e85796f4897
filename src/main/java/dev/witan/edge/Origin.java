package dev.witan.edge;

import dev.witan.wire.RpcException;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.http.javadsl.model.AttributeKey;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.javadsl.Source;

/**
 * Where a request came from: its connection, and its stream there.
 *
 * @param abandoned completes if that stream ends before its answer has begun
 */
record Origin(ClientConnection connection, int stream, CompletionStage<Void> abandoned) {
  private static final AttributeKey<Origin> KEY = AttributeKey.create("origin", Origin.class);

  static Origin of(HttpRequest request) {
    return request.getAttribute(KEY).orElseThrow();
  }

  HttpRequest mark(HttpRequest request) {
    return request.addAttribute(KEY, this);
  }

  /** Until its first answer a JSON call has no response, by cancelling which it could be ended. */
  <T> Source<T, ?> unlessAbandoned(Source<T, ?> answers) {
    return answers.viaMat(
        KillSwitches.<T>single(),
        (unused, gate) ->
            abandoned.thenRun(() -> gate.abort(new RpcException(EdgeErrors.CANCELLED))));
  }
}
