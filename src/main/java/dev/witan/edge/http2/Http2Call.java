package dev.witan.edge.http2;

import dev.witan.edge.http.Content;
import dev.witan.edge.http.RequestBody;
import io.netty.handler.codec.http2.Http2Headers;
import io.netty.handler.codec.http2.Http2Stream;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The state of one call on an HTTP/2 connection. Only the connection's loop touches it. */
final class Http2Call {
  final Http2Stream stream;
  final RequestBody body;
  final CompletableFuture<Void> abandoned = new CompletableFuture<>();

  /** Until the request is handed to its handler. */
  @Nullable Http2Headers headers;

  /** While the answer has bytes to come. */
  Content.@Nullable Cursor answer;

  boolean isGrpc;

  /** Whether its request or its answer runs a stream, and so has actors. */
  boolean streamed;

  /** Whether its answer counts against the limit on answers. */
  boolean countsUnsent;

  boolean answerBegun;
  boolean answerEnded;

  /** Whether its whole answer has reached the socket, ahead of its request's end. */
  boolean answeredEarly;

  boolean closed;

  /** Whether it is in one of the writer's queues. */
  boolean queued;

  /** Whether its answer waits for the client to grant this stream a window. */
  boolean blocked;

  /** The writer's last round that pulled from it, and how much. */
  long round;

  int bytesInRound;

  /** What it has drawn on the limit on open calls. */
  long stateBytes;

  Http2Call(Http2Stream stream, Http2Headers headers, RequestBody body) {
    this.stream = stream;
    this.headers = headers;
    this.body = body;
  }

  int id() {
    return stream.id();
  }
}
