package dev.witan.edge;

import java.util.List;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.model.AttributeKey;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.http.javadsl.model.HttpHeader;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.scaladsl.model.HttpEntity.LastChunk;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import org.jspecify.annotations.Nullable;

/** What is left to send of one response. */
final class Http2Answer {
  static final AttributeKey<Trailers> TRAILERS = AttributeKey.create("trailers", Trailers.class);

  final boolean isGrpc;

  /** Null once its headers are sent. */
  @Nullable HttpResponse head;

  ByteString bytes = ByteString.emptyByteString();

  /** That of the body, behind {@link #bytes}. */
  Outflow.State state = Outflow.State.COMPLETE;

  /** A streamed body sets this before it completes. */
  volatile @Nullable Iterable<HttpHeader> trailers;

  private @Nullable Outflow outflow;

  /** {@code onNews} is called on any thread, when a streamed body has gone on. */
  Http2Answer(HttpResponse response, boolean headersOnly, ActorSystem<?> system, Runnable onNews) {
    head = response;
    HttpEntity entity = response.entity();
    isGrpc = entity.getContentType().equals(GrpcEncoding.TYPE);
    if (headersOnly) {
      Bodies.discard(entity, system);
    } else if (entity instanceof HttpEntity.Strict strict) {
      bytes = strict.getData();
      trailers = response.getAttribute(TRAILERS).map(Trailers::headers).orElse(null);
    } else {
      state = Outflow.State.OPEN;
      outflow = new Outflow(onNews);
      body(entity).runWith(Sink.fromGraph(outflow), system);
    }
  }

  /** The headers that follow a body which is not streamed. */
  record Trailers(List<HttpHeader> headers) {}

  /** Takes more of a streamed body, if all that was taken has been sent. */
  void refill() {
    if (outflow == null || bytes.nonEmpty() || state != Outflow.State.OPEN) return;
    Outflow.Taken taken = outflow.take();
    bytes = taken.bytes();
    state = taken.state();
  }

  boolean isStreamed() {
    return outflow != null;
  }

  void cancel() {
    if (outflow != null) outflow.cancel();
  }

  private Source<ByteString, ?> body(HttpEntity entity) {
    if (!(entity instanceof HttpEntity.Chunked chunked)) return entity.getDataBytes();
    return chunked
        .getChunks()
        .map(
            part -> {
              if (part instanceof LastChunk last && last.trailer().nonEmpty())
                trailers = last.getTrailerHeaders();
              return part.data();
            });
  }
}
