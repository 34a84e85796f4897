package dev.witan.edge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.Message;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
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

  private final GrpcDecoder decoder;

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
            .via(exit.encoding(GrpcEncoding::part, part -> part.data().length()))
            .concatLazy(Source.single(trailers(List.of(STATUS_OK))))
            .takeWhile(part -> !part.isLastChunk(), true)
            .mapMaterializedValue(unused -> NotUsed.getInstance());
    var type = (org.apache.pekko.http.scaladsl.model.ContentType) TYPE;
    return completedFuture(HttpResponse.create().withEntity(new Chunked(type, parts.asScala())));
  }

  private static ChunkStreamPart part(Result<Message> answer) {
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

  private static ByteString frame(Message message) {
    int size = message.getSerializedSize();
    int inline = size <= Pieces.BYTES ? size : 0;
    byte[] frame = new byte[GrpcDecoder.PREFIX_BYTES + inline];
    ByteBuffer.wrap(frame).putInt(1, size);
    try {
      if (inline < size) {
        var pieces = new Pieces();
        var out = CodedOutputStream.newInstance(pieces, Pieces.BYTES);
        message.writeTo(out);
        out.flush();
        return ByteString.fromArrayUnsafe(frame).concat(pieces.all());
      }
      message.writeTo(CodedOutputStream.newInstance(frame, GrpcDecoder.PREFIX_BYTES, size));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return ByteString.fromArrayUnsafe(frame);
  }
}
