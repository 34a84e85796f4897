package dev.witan.edge.rpc;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Message;
import dev.witan.edge.http.ChunkedOutput;
import dev.witan.edge.http.Content;
import dev.witan.edge.http.GrpcHeaders;
import dev.witan.edge.http.Response;
import dev.witan.edge.method.Method;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchResponse;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** gRPC. A unary answer runs no stream. */
final class GrpcEncoding implements Encoding {
  private static final int MIN_SHARED_BYTES = 1 << 10;
  private static final int ALL_SHARED_BYTES = 8 << 20;

  private final GrpcDecoder decoder;
  private final boolean detailsErrors;

  /** Watchers of one range get the same list, which is encoded once. Weak keys go by identity. */
  private final LoadingCache<List<Event>, ByteString> encodedEvents;

  GrpcEncoding(int maxMessageBytes) {
    decoder = new GrpcDecoder(maxMessageBytes);
    detailsErrors = false;
    encodedEvents =
        CacheBuilder.newBuilder()
            .weakKeys()
            .concurrencyLevel(1)
            .maximumWeight(ALL_SHARED_BYTES)
            .<List<Event>, ByteString>weigher((events, bytes) -> bytes.length())
            .build(CacheLoader.from(GrpcEncoding::encodeEvents));
  }

  /** The same, for clients that ask for {@link ErrorDetails}. */
  GrpcEncoding(GrpcEncoding plain) {
    decoder = plain.decoder;
    encodedEvents = plain.encodedEvents;
    detailsErrors = true;
  }

  @Override
  public int expansion() {
    return 1;
  }

  @Override
  public long expectedBytes(ByteString start, long declaredLength) {
    return start.length() < GrpcDecoder.PREFIX_BYTES
        ? 0
        : GrpcDecoder.PREFIX_BYTES + GrpcDecoder.declaredLength(start);
  }

  @Override
  public Optional<RpcError> checkStart(ByteString start) {
    return decoder.checkStart(start);
  }

  @Override
  public <Q extends Message> Result<Q> decode(ByteString body, Method<Q> method, HttpCall call) {
    return decoder.decode(body, method, call);
  }

  @Override
  public Flow<ByteString, ByteString, NotUsed> framing() {
    return decoder.framing();
  }

  @Override
  public Response respond(Message message) {
    return responseOf(Content.of(frame(message), GrpcHeaders.SUCCESS));
  }

  @Override
  public Response respond(RpcError error) {
    return new Response(
        HttpResponseStatus.OK, GrpcHeaders.refusal(error, detailsErrors), Content.EMPTY);
  }

  @Override
  public Response respond(StoredAnswer answer, long size, AnswerOutput output) {
    return responseOf(
        new StoredContent(GrpcDecoder.PREFIX_BYTES + size, answer, new Frames(), output));
  }

  @Override
  public CompletionStage<Response> respondLater(
      Source<Result<Answer>, ?> answer, StreamOutput output) {
    return stream(answer, output);
  }

  @Override
  public CompletionStage<Response> stream(Source<Result<Answer>, ?> answers, StreamOutput output) {
    return completedFuture(responseOf(output.content(answers, new Frames())));
  }

  private static Response responseOf(Content content) {
    return new Response(HttpResponseStatus.OK, GrpcHeaders.HEADERS, content);
  }

  static byte[] prefix(int size) {
    return ByteBuffer.allocate(GrpcDecoder.PREFIX_BYTES).putInt(1, size).array();
  }

  /** A failure has no bytes, and goes into the trailers. */
  private final class Frames implements AnswerFormat {
    private volatile Map<String, String> trailers = GrpcHeaders.SUCCESS;

    @Override
    public Map<String, String> trailers() {
      return trailers;
    }

    @Override
    public ByteString whole(Result<Message> answer) {
      if (answer instanceof Result.Failed<Message> failed)
        trailers = GrpcHeaders.status(failed.error(), detailsErrors);
      return answer.fold(GrpcEncoding.this::frame, error -> ByteString.emptyByteString());
    }

    @Override
    public Writer writer() {
      return new GrpcWriter();
    }

    @Override
    public boolean breakOff(RpcError reason) {
      trailers = GrpcHeaders.status(reason, detailsErrors);
      return true;
    }
  }

  private ByteString frame(Message message) {
    int size = message.getSerializedSize();
    byte[] prefix = prefix(size);
    if (size >= MIN_SHARED_BYTES
        && message instanceof WatchResponse watch
        && watch.getEventsCount() > 0) {
      // Events are the last field, so these are the bytes of the whole message.
      return encode(watch.toBuilder().clearEvents().build(), prefix)
          .concat(encodedEvents.getUnchecked(watch.getEventsList()));
    }
    return encode(message, prefix);
  }

  private static ByteString encodeEvents(List<Event> events) {
    return encode(WatchResponse.newBuilder().addAllEvents(events).build(), new byte[0]);
  }

  private static ByteString encode(Message message, byte[] prefix) {
    int size = message.getSerializedSize();
    try {
      if (size > ChunkedOutput.BYTES) {
        var pieces = new ChunkedOutput();
        var out = CodedOutputStream.newInstance(pieces, ChunkedOutput.BYTES);
        message.writeTo(out);
        out.flush();
        return ByteString.fromArrayUnsafe(prefix).concat(pieces.take());
      }
      byte[] whole = Arrays.copyOf(prefix, prefix.length + size);
      message.writeTo(CodedOutputStream.newInstance(whole, prefix.length, size));
      return ByteString.fromArrayUnsafe(whole);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
