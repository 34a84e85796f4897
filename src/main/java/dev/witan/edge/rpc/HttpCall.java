package dev.witan.edge.rpc;

import com.google.common.base.Splitter;
import com.google.protobuf.Message;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.RequestReservation;
import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.CallContext;
import dev.witan.wire.Result;
import dev.witan.wire.RpcException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.javadsl.Source;

/** A call that came over a connection, with its metadata and what it holds of the limits. */
public final class HttpCall extends CallContext {
  private static final String BEARER = "Bearer ";
  private static final String TIMEOUT_UNIT_LETTERS = "numSMH";
  private static final TimeUnit[] TIMEOUT_UNITS = {
    TimeUnit.NANOSECONDS,
    TimeUnit.MICROSECONDS,
    TimeUnit.MILLISECONDS,
    TimeUnit.SECONDS,
    TimeUnit.MINUTES,
    TimeUnit.HOURS
  };

  private final Request request;
  private final Encoding encoding;

  final RequestReservation reservation;

  private HttpCall(Request request, Encoding encoding, long callersNanos, long limitNanos) {
    super(callersNanos, limitNanos);
    this.request = request;
    this.encoding = encoding;
    reservation = new RequestReservation(request.connection());
  }

  /** A call that starts now, and ends by the earlier of its own timeout and the server's. */
  static Result<HttpCall> start(Request request, Encoding encoding, Duration requestTimeout) {
    long asked = request.header("grpc-timeout").map(HttpCall::timeoutNanos).orElse(Long.MAX_VALUE);
    return asked < 0
        ? Result.failed(EdgeErrors.MALFORMED_TIMEOUT)
        : Result.ok(new HttpCall(request, encoding, asked, requestTimeout.toNanos()));
  }

  public Optional<String> metadata(String lowercaseName) {
    return request.header(isGrpc() ? lowercaseName : "grpc-metadata-" + lowercaseName);
  }

  Encoding encoding() {
    return encoding;
  }

  public boolean isGrpc() {
    return encoding instanceof GrpcEncoding;
  }

  public Optional<String> token() {
    return metadata("token")
        .or(() -> request.header("authorization"))
        .or(() -> metadata("authorization"))
        .or(this::subprotocolToken)
        .map(
            token ->
                token.regionMatches(true, 0, BEARER, 0, BEARER.length())
                    ? token.substring(BEARER.length())
                    : token)
        .map(String::strip)
        .filter(token -> !token.isEmpty());
  }

  /** A browser's WebSocket can send no header of its own, but can offer "Bearer" and a token. */
  private Optional<String> subprotocolToken() {
    if (request.kind() != Request.Kind.WEB_SOCKET) return Optional.empty();
    List<String> offered =
        Splitter.on(',')
            .trimResults()
            .splitToList(request.header("sec-websocket-protocol").orElse(""));
    int bearer = offered.indexOf(Request.BEARER);
    return bearer >= 0 && bearer + 1 < offered.size()
        ? Optional.of(offered.get(bearer + 1))
        : Optional.empty();
  }

  @Override
  public Object client() {
    return connection();
  }

  /**
   * Notes encoded bytes that are on their way to the client, each counting {@code weight} times.
   */
  void countUnsent(long bytes, int weight) {
    connection().unsent.add(request.stream(), bytes, weight);
  }

  /** The room that encoding an answer takes. Acknowledgements and renewals need none. */
  long footprint(Message answer) {
    return footprint(answer.getSerializedSize());
  }

  long footprint(long bytes) {
    return bytes <= ResponseBudget.FREE_BYTES ? 0 : bytes * encoding.expansion();
  }

  boolean needsLeader() {
    return metadata("hasleader").orElse("").equals("true");
  }

  /** Fails the answers once the client has gone. */
  <T> Source<T, ?> whileWanted(Source<T, ?> answers) {
    return (isGrpc() ? answers : unlessAbandoned(answers)).via(connection().whileOpen());
  }

  public ClientConnection connection() {
    return request.connection();
  }

  /** Until its first answer a JSON call has no response, by cancelling which it could be ended. */
  private <T> Source<T, ?> unlessAbandoned(Source<T, ?> answers) {
    return answers.viaMat(
        KillSwitches.<T>single(),
        (unused, killSwitch) ->
            request
                .abandoned()
                .thenRun(() -> killSwitch.abort(new RpcException(EdgeErrors.CANCELLED))));
  }

  /** Reads up to eight digits and a unit. Negative if the text is anything else. */
  private static long timeoutNanos(String text) {
    int digits = text.length() - 1;
    if (digits < 1 || digits > 8) {
      return -1;
    }
    int unit = TIMEOUT_UNIT_LETTERS.indexOf(text.charAt(digits));
    try {
      return unit < 0 ? -1 : TIMEOUT_UNITS[unit].toNanos(Long.parseLong(text, 0, digits, 10));
    } catch (NumberFormatException e) {
      return -1;
    }
  }
}
