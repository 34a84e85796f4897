package dev.witan.edge.http;

import java.util.Optional;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * A request, in either version of HTTP.
 *
 * @param target the path and the query, as they were sent
 * @param authority the host and port that the client asked for, or empty
 * @param stream its number on the connection
 * @param abandoned completes if that stream ends before its answer has begun
 */
public record Request(
    Kind kind,
    String method,
    String target,
    String authority,
    Headers headers,
    RequestBody body,
    ClientConnection connection,
    int stream,
    CompletionStage<Void> abandoned) {
  /** Past this a URL is refused. */
  public static final int MAX_TARGET_CHARS = 2048;

  /** Metadata of 64 KiB, and room for the headers that every call has. */
  public static final int MAX_HEADER_BYTES = 68 << 10;

  /** The subprotocol after which a WebSocket offers its token. */
  public static final String BEARER = "Bearer";

  public enum Kind {
    HTTP_1,
    /** It asks for an upgrade, and its body is what the socket's messages hold. */
    WEB_SOCKET,
    HTTP_2
  }

  public interface Headers {
    @Nullable CharSequence first(String lowercaseName);
  }

  public Optional<String> header(String lowercaseName) {
    CharSequence value = headers.first(lowercaseName);
    return value == null ? Optional.empty() : Optional.of(value.toString());
  }
}
