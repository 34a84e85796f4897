package dev.witan.edge.rpc;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.gson.JsonObject;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.witan.edge.http.ChunkedOutput;
import dev.witan.edge.http.Content;
import dev.witan.edge.http.Response;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.Method;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Flow;
import org.apache.pekko.stream.javadsl.JsonFraming;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.util.ByteString;

/** JSON as etcd's gateway writes it. Errors have the fields of both 3.4 and 3.6. */
public final class JsonEncoding implements Encoding {
  private static final JsonFormat.Printer PRINTER =
      JsonFormat.printer().preservingProtoFieldNames().omittingInsignificantWhitespace();

  /** Three bytes of text can become a message that takes a hundred. */
  public static final int MAX_VALUES = 100_000;

  private static final CharMatcher OPENS_VALUE = CharMatcher.anyOf(",[{");

  /** A stream's answers each have a line. */
  private record Format(boolean lines) implements AnswerFormat {
    @Override
    public ByteString whole(Result<Message> answer) {
      return ChunkedOutput.of((line(answer) + "\n").getBytes(UTF_8));
    }

    @Override
    public Map<String, String> trailers() {
      return Map.of();
    }

    @Override
    public Writer writer() {
      return lines ? new JsonPrinter("{\"result\":", "}\n") : new JsonPrinter("", "");
    }

    @Override
    public boolean breakOff(RpcError reason) {
      return false;
    }
  }

  private final int maxMessageBytes;
  private final int maxBodyBytes;

  JsonEncoding(int maxMessageBytes) {
    this.maxMessageBytes = maxMessageBytes;
    // Base64 takes a third more, and names and white space get the rest.
    maxBodyBytes = 2 * maxMessageBytes;
  }

  @Override
  public int expansion() {
    // Base64 in a growing buffer, then as a string, then as bytes.
    return 6;
  }

  @Override
  public long expectedBytes(ByteString start, long declaredLength) {
    // By doubling, so that a body of unknown length takes few turns and few round trips.
    long expected =
        declaredLength == Content.UNKNOWN_LENGTH
            ? 2L * Integer.highestOneBit(start.length())
            : declaredLength;
    return Math.min(expected, maxBodyBytes);
  }

  @Override
  public Optional<RpcError> checkStart(ByteString start) {
    return start.length() > maxBodyBytes
        ? Optional.of(EdgeErrors.jsonTooLarge(maxBodyBytes))
        : Optional.empty();
  }

  @Override
  @SuppressWarnings("unchecked") // A message's builder makes messages of its own type.
  public <Q extends Message> Result<Q> decode(ByteString body, Method<Q> method, HttpCall call) {
    if (body.length() > maxBodyBytes) return Result.failed(EdgeErrors.jsonTooLarge(maxBodyBytes));
    String json = body.utf8String();
    if (json.isBlank()) return Result.ok(method.prototype());
    if (json.length() > MAX_VALUES && OPENS_VALUE.countIn(json) > MAX_VALUES)
      return Result.failed(LimitErrors.jsonValues(MAX_VALUES));
    // etcd skips unknown fields. In our own calls, a misspelt one must not pass for a default.
    Result<Message> parsed =
        JsonRequest.parse(json, method.prototype(), !method.name().startsWith("witan."));
    if (parsed instanceof Result.Failed<Message> failed) return Result.failed(failed.error());
    Q built = (Q) parsed.orThrow();
    return built.getSerializedSize() > maxMessageBytes
        ? Result.failed(EdgeErrors.messageTooLarge(built.getSerializedSize(), maxMessageBytes))
        : Result.ok(built);
  }

  @Override
  public Flow<ByteString, ByteString, NotUsed> framing() {
    return JsonFraming.objectScanner(Limits.STREAM_MESSAGE_BYTES)
        .mapError(
            org.apache.pekko.stream.scaladsl.Framing.FramingException.class,
            e ->
                new RpcException(
                    EdgeErrors.malformedJson(
                        "send whole objects of up to %d bytes"
                            .formatted(Limits.STREAM_MESSAGE_BYTES))));
  }

  @Override
  public Response respond(Message message) {
    return Response.of(
        HttpResponseStatus.OK, Response.JSON, ChunkedOutput.of(print(message).getBytes(UTF_8)));
  }

  @Override
  public Response respond(RpcError error) {
    var body = new JsonObject();
    body.addProperty("error", error.message());
    body.addProperty("code", error.code().value());
    body.addProperty("message", error.message());
    return Response.json(statusOf(error), body.toString());
  }

  @Override
  public Response respond(StoredAnswer answer, long size, AnswerOutput output) {
    return new Response(
        HttpResponseStatus.OK,
        Map.of("content-type", Response.JSON),
        new StoredContent(Content.UNKNOWN_LENGTH, answer, new Format(false), output));
  }

  @Override
  public CompletionStage<Response> respondLater(
      Source<Result<Answer>, ?> answer, StreamOutput output) {
    return answer
        .map(
            result -> {
              Response response = result.map(Answer::toMessage).fold(this::respond, this::respond);
              output.call().countUnsent(response.content().length(), 1);
              return response;
            })
        .runWith(Sink.head(), output.system());
  }

  /** Waits for the first answer, because clients tell a failed renewal by the HTTP status. */
  @Override
  public CompletionStage<Response> stream(Source<Result<Answer>, ?> answers, StreamOutput output) {
    return answers
        .prefixAndTail(1)
        .map(split -> respond(split.first(), split.second(), output))
        .runWith(Sink.head(), output.system());
  }

  private Response respond(
      List<Result<Answer>> first, Source<Result<Answer>, ?> rest, StreamOutput output) {
    HttpResponseStatus status =
        first.isEmpty()
            ? HttpResponseStatus.OK
            : first.get(0).fold(message -> HttpResponseStatus.OK, JsonEncoding::statusOf);
    return new Response(
        status,
        Map.of("content-type", Response.JSON),
        lines(Source.from(first).concat(rest), output));
  }

  /** A stream's answers, one on each line. */
  static Content lines(Source<Result<Answer>, ?> answers, StreamOutput output) {
    return output.content(answers, new Format(true));
  }

  private static String line(Result<Message> answer) {
    return answer.fold(
        message -> "{\"result\":" + print(message) + "}",
        error -> "{\"error\":" + streamError(error) + "}");
  }

  private static JsonObject streamError(RpcError error) {
    var fields = new JsonObject();
    fields.addProperty("grpc_code", error.code().value());
    fields.addProperty("http_code", statusOf(error).code());
    fields.addProperty("message", error.message());
    fields.addProperty("http_status", statusOf(error).reasonPhrase());
    fields.addProperty("code", error.code().value());
    return fields;
  }

  static String print(Message message) {
    try {
      return PRINTER.print(message);
    } catch (InvalidProtocolBufferException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static HttpResponseStatus statusOf(RpcError error) {
    return switch (error.code()) {
      case INVALID_ARGUMENT, OUT_OF_RANGE, FAILED_PRECONDITION -> HttpResponseStatus.BAD_REQUEST;
      case UNAUTHENTICATED -> HttpResponseStatus.UNAUTHORIZED;
      case PERMISSION_DENIED -> HttpResponseStatus.FORBIDDEN;
      case NOT_FOUND -> HttpResponseStatus.NOT_FOUND;
      case CANCELLED -> HttpResponseStatus.REQUEST_TIMEOUT;
      case RESOURCE_EXHAUSTED -> HttpResponseStatus.TOO_MANY_REQUESTS;
      case UNIMPLEMENTED -> HttpResponseStatus.NOT_IMPLEMENTED;
      case UNAVAILABLE -> HttpResponseStatus.SERVICE_UNAVAILABLE;
      case DEADLINE_EXCEEDED -> HttpResponseStatus.GATEWAY_TIMEOUT;
      default -> HttpResponseStatus.INTERNAL_SERVER_ERROR;
    };
  }
}
