package dev.witan.edge.http;

import com.google.common.collect.ImmutableMap;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Map;
import org.apache.pekko.util.ByteString;

/**
 * An answer, in either version of HTTP.
 *
 * @param headers by their names in lower case, and without the length
 */
public record Response(HttpResponseStatus status, Map<String, String> headers, Content content) {
  public static final String JSON = "application/json";

  public static Response empty(HttpResponseStatus status) {
    return new Response(status, Map.of(), Content.EMPTY);
  }

  public static Response text(HttpResponseStatus status, String text) {
    return of(status, "text/plain; charset=UTF-8", ByteString.fromString(text));
  }

  public static Response json(HttpResponseStatus status, String json) {
    return of(status, JSON, ByteString.fromString(json));
  }

  public static Response of(HttpResponseStatus status, String type, ByteString bytes) {
    return new Response(status, Map.of("content-type", type), Content.of(bytes, Map.of()));
  }

  public Response with(Map<String, String> more) {
    return new Response(
        status,
        ImmutableMap.<String, String>builder().putAll(headers).putAll(more).buildKeepingLast(),
        content);
  }
}
