package dev.witan.edge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.cache.CacheBuilder;
import com.google.common.cache.CacheLoader;
import com.google.common.cache.LoadingCache;
import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Message;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.NotUsed;
import org.apache.pekko.http.javadsl.model.ContentType;
import org.apache.pekko.http.javadsl.model.ContentTypes;
import org.apache.pekko.http.javadsl.model.HttpEntities;
import org.apache.pekko.http.javadsl.model.HttpEntity;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.scaladsl.model.HttpEntity.Chunk;
import org.apache.pekko.http.scaladsl.model.HttpEntity.ChunkStreamPart;
import org.apache.pekko.http.scaladsl.model.HttpEntity.Chunked;
import org.apache.pekko.http.scaladsl.model.HttpEntity.LastChunk;
import org.apache.pekko.http.scaladsl.model.HttpHeader;
import org.apache.pekko.http.scaladsl.model.headers.RawHeader;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;
import scala.jdk.javaapi.CollectionConverters;

/** gRPC. A unary answer is a strict entity, so no stream is run to send it. */
final class GrpcEncoding implements Encoding {
  static final String TYPE_NAME = "application/grpc";
  static final ContentType TYPE = ContentTypes.parse(TYPE_NAME);

  private static final RawHeader STATUS_OK = new RawHeader("grpc-status", "0");
  private static final HttpResponse OK =
      HttpResponse.create()
          .addAttribute(Http2Answer.TRAILERS, new Http2Answer.Trailers(List.of(STATUS_OK)));
  private static final HttpResponse TRAILERS_ONLY =
      HttpResponse.create()
          .addHeader(new RawHeader("grpc-accept-encoding", "gzip"))
          .withEntity(HttpEntities.create(TYPE, ByteString.emptyByteString()));

  private static final int MIN_SHARED_BYTES = 1 << 10;
  private static final int ALL_SHARED_BYTES = 8 << 20;

  private final GrpcDecoder decoder;

  /** Watchers of one range get the same list, which is encoded once. Weak keys go by identity. */
  private final LoadingCache<List<Event>, ByteString> encodedEvents =
      CacheBuilder.newBuilder()
          .weakKeys()
          .concurrencyLevel(1)
          .maximumWeight(ALL_SHARED_BYTES)
          .<List<Event>, ByteString>weigher((events, bytes) -> bytes.length())
          .build(
              CacheLoader.from(
                  events ->
                      encode(
                          WatchResponse.newBuilder().addAllEvents(events).build(), new byte[0])));

  GrpcEncoding(int maxMessageBytes) {
    decoder = new GrpcDecoder(maxMessageBytes);
  }

  @Override
  public int expansion() {
    return 1;
  }

  @Override
  public long expectedBytes(ByteString start, HttpEntity entity) {
    return start.length() < GrpcDecoder.PREFIX_BYTES ? 0 : GrpcDecoder.declaredLength(start);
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
  public HttpResponse respond(Message message) {
    return OK.withEntity(HttpEntities.create(TYPE, frame(message)));
  }

  @Override
  public HttpResponse respond(RpcError error) {
    return TRAILERS_ONLY.addHeaders(List.copyOf(status(error)));
  }

  @Override
  public CompletionStage<HttpResponse> respondLater(
      Source<Result<Message>, ?> answer, Paced.Exit exit) {
    return stream(answer, exit);
  }

  @Override
  public CompletionStage<HttpResponse> stream(Source<Result<Message>, ?> answers, Paced.Exit exit) {
    Source<ChunkStreamPart, Object> parts =
        answers
            .via(exit.encoding(this::part, part -> part.data().length()))
            .concatLazy(Source.single(trailers(List.of(STATUS_OK))))
            .takeWhile(part -> !part.isLastChunk(), true)
            .mapMaterializedValue(unused -> NotUsed.getInstance());
    var type = (org.apache.pekko.http.scaladsl.model.ContentType) TYPE;
    return completedFuture(HttpResponse.create().withEntity(new Chunked(type, parts.asScala())));
  }

  private ChunkStreamPart part(Result<Message> answer) {
    return answer.fold(message -> new Chunk(frame(message), ""), error -> trailers(status(error)));
  }

  private static ChunkStreamPart trailers(List<HttpHeader> headers) {
    return new LastChunk("", CollectionConverters.asScala(headers).toList());
  }

  private static List<HttpHeader> status(RpcError error) {
    return List.of(
        new RawHeader("grpc-status", Integer.toString(error.code().value())),
        new RawHeader("grpc-message", percentEncoded(error.message())));
  }

  /** By bytes, because Guava's escapers throw on a message that was cut within a character. */
  private static String percentEncoded(String message) {
    var encoded = new StringBuilder();
    for (byte b : message.getBytes(UTF_8)) {
      if (b >= ' ' && b <= '~' && b != '%') encoded.append((char) b);
      else encoded.append('%').append(HexFormat.of().withUpperCase().toHexDigits(b));
    }
    return encoded.toString();
  }

  private ByteString frame(Message message) {
    int size = message.getSerializedSize();
    byte[] prefix = ByteBuffer.allocate(GrpcDecoder.PREFIX_BYTES).putInt(1, size).array();
    if (size >= MIN_SHARED_BYTES
        && message instanceof WatchResponse watch
        && watch.getEventsCount() > 0) {
      // Events are the last field, so these are the bytes of the whole message.
      return encode(watch.toBuilder().clearEvents().build(), prefix)
          .concat(encodedEvents.getUnchecked(watch.getEventsList()));
    }
    return encode(message, prefix);
  }

  private static ByteString encode(Message message, byte[] prefix) {
    int size = message.getSerializedSize();
    try {
      if (size > Pieces.BYTES) {
        var pieces = new Pieces();
        var out = CodedOutputStream.newInstance(pieces, Pieces.BYTES);
        message.writeTo(out);
        out.flush();
        return ByteString.fromArrayUnsafe(prefix).concat(pieces.all());
      }
      byte[] whole = Arrays.copyOf(prefix, prefix.length + size);
      message.writeTo(CodedOutputStream.newInstance(whole, prefix.length, size));
      return ByteString.fromArrayUnsafe(whole);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
