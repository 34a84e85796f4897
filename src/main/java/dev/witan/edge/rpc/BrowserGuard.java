package dev.witan.edge.rpc;

import com.google.common.base.Ascii;
import com.google.common.net.InetAddresses;
import dev.witan.edge.http.Request;
import dev.witan.edge.http.Response;
import io.netty.handler.codec.http.HttpResponseStatus;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Keeps other sites' pages from calling the API through a visitor's browser. Withholding the CORS
 * headers would not do: a plain POST or a WebSocket acts before the browser looks at them.
 */
public record BrowserGuard(Set<String> origins, Set<String> hosts) {
  private static final Response WRONG_HOST =
      Response.text(
          HttpResponseStatus.MISDIRECTED_REQUEST,
          "This member does not answer to that host name. Add it to --host-whitelist, or use TLS.\n");
  private static final Response WRONG_ORIGIN =
      Response.text(
          HttpResponseStatus.FORBIDDEN,
          "Pages from that origin may not call this member. Add it to --cors.\n");
  private static final Response PREFLIGHT =
      Response.empty(HttpResponseStatus.OK)
          .with(
              Map.of(
                  "access-control-allow-methods",
                  "GET, POST",
                  "access-control-allow-headers",
                  "accept, authorization, content-type, grpc-metadata-hasleader, grpc-metadata-token, grpc-timeout"));

  /** The answer to a request that is to go no further. */
  Optional<Response> intercept(Request request, boolean checksOrigin) {
    boolean secure = request.connection().isSecure();
    String authority = Ascii.toLowerCase(request.authority());
    String host = authority.replaceFirst(":\\d*$", "").replaceAll("[\\[\\]]", "");
    // A browser always names a host. A load balancer's check may not.
    if (!secure && !host.isEmpty() && !hosts.contains("*") && !hosts.contains(host))
      return Optional.of(WRONG_HOST);
    Optional<String> origin = originOf(request);
    if (!checksOrigin || origin.isEmpty()) return Optional.empty();
    if (!isListed(origin.get()) && !isOwn(origin.get(), authority, host, secure))
      return Optional.of(WRONG_ORIGIN);
    return request.method().equals("OPTIONS") ? Optional.of(PREFLIGHT) : Optional.empty();
  }

  /** Lets an allowed page read the answer. */
  Response share(Request request, Response response) {
    return originOf(request)
        .filter(this::isListed)
        .map(
            origin ->
                response.with(
                    Map.of(
                        "access-control-allow-origin",
                        origins.contains("*") ? "*" : origin,
                        "vary",
                        "Origin")))
        .orElse(response);
  }

  private boolean isListed(String origin) {
    return origins.contains("*") || origins.contains(origin);
  }

  /** A stranger can point a name of its own at this member, so only a name that we know counts. */
  private boolean isOwn(String origin, String authority, String host, boolean secure) {
    boolean known =
        secure
            || hosts.contains(host)
            || host.equals("localhost")
            || InetAddresses.isInetAddress(host);
    // An origin leaves out its scheme's own port.
    String own =
        secure
            ? "https://" + authority.replaceFirst(":443$", "")
            : "http://" + authority.replaceFirst(":80$", "");
    return known && origin.equals(own);
  }

  private static Optional<String> originOf(Request request) {
    return request.header("origin").map(Ascii::toLowerCase);
  }
}
