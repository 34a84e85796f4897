package dev.witan.edge.http2;

import com.google.common.primitives.Longs;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.Content;
import dev.witan.edge.http.Request;
import io.netty.handler.codec.http2.Http2Headers;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Reads a request from the headers of HTTP/2. */
final class Http2Requests {
  private static final int BYTES_PER_HEADER = 128;
  private static final Set<String> METHODS =
      Set.of("GET", "HEAD", "POST", "PUT", "DELETE", "OPTIONS", "PATCH", "TRACE");

  private Http2Requests() {}

  /** Empty if the method or the path is malformed. */
  static Optional<Request> of(Http2Call call, Http2Headers headers, ClientConnection client) {
    String method = text(headers.method());
    String target = text(headers.path());
    boolean hasBody = !call.body.hasEnded() || call.body.buffered().nonEmpty();
    if (!METHODS.contains(method)
        || !target.startsWith("/")
        || target.length() > Request.MAX_TARGET_CHARS
        || (hasBody && method.equals("HEAD"))) return Optional.empty();
    CharSequence authority = headers.authority();
    return Optional.of(
        new Request(
            Request.Kind.HTTP_2,
            method,
            target,
            text(authority != null ? authority : headers.get("host")),
            headers::get,
            call.body,
            client,
            call.id(),
            call.abandoned));
  }

  static long lengthOf(Http2Headers headers) {
    Long length = Longs.tryParse(text(headers.get("content-length")));
    return length == null || length <= 0 ? Content.UNKNOWN_LENGTH : length;
  }

  /** What the headers take on the heap. */
  static int weightOf(Http2Headers headers) {
    int bytes = 0;
    for (Map.Entry<CharSequence, CharSequence> header : headers)
      bytes += header.getKey().length() + header.getValue().length() + BYTES_PER_HEADER;
    return bytes;
  }

  /** Whether it has etcd's {@code hasleader}, as gRPC or the JSON routes spell it. */
  static boolean mentionsLeader(Http2Headers headers) {
    return headers.contains("hasleader") || headers.contains("grpc-metadata-hasleader");
  }

  private static String text(@Nullable CharSequence value) {
    return value == null ? "" : value.toString();
  }
}
