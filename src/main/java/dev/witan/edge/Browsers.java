package dev.witan.edge;

import com.google.common.base.Ascii;
import com.google.common.net.InetAddresses;
import java.util.Optional;
import java.util.Set;
import org.apache.pekko.http.javadsl.model.HttpHeader;
import org.apache.pekko.http.javadsl.model.HttpMethods;
import org.apache.pekko.http.javadsl.model.HttpRequest;
import org.apache.pekko.http.javadsl.model.HttpResponse;
import org.apache.pekko.http.javadsl.model.StatusCodes;
import org.apache.pekko.http.javadsl.model.headers.RawHeader;

/**
 * Keeps other sites' pages from calling the API through a visitor's browser. Withholding the CORS
 * headers would not do: a plain POST or a WebSocket acts before the browser looks at them.
 */
record Browsers(Set<String> origins, Set<String> hosts) {
  private static final HttpResponse WRONG_HOST =
      HttpResponse.create()
          .withStatus(StatusCodes.MISDIRECTED_REQUEST)
          .withEntity(
              "This member does not answer to that host name. Add it to --host-whitelist, or use TLS.\n");
  private static final HttpResponse WRONG_ORIGIN =
      HttpResponse.create()
          .withStatus(StatusCodes.FORBIDDEN)
          .withEntity("Pages from that origin may not call this member. Add it to --cors.\n");
  private static final HttpResponse PREFLIGHT =
      HttpResponse.create()
          .addHeader(RawHeader.create("Access-Control-Allow-Methods", "GET, POST"))
          .addHeader(
              RawHeader.create(
                  "Access-Control-Allow-Headers",
                  "accept, authorization, content-type, grpc-metadata-hasleader, grpc-metadata-token, grpc-timeout"));

  /** The answer to a request that is to go no further. */
  Optional<HttpResponse> intercept(HttpRequest request, boolean secure) {
    String host =
        Ascii.toLowerCase(request.getUri().getHost().address()).replaceAll("[\\[\\]]", "");
    if (!secure && !hosts.contains("*") && !hosts.contains(host)) return Optional.of(WRONG_HOST);
    Optional<String> origin = originOf(request);
    if (origin.isEmpty()) return Optional.empty();
    if (!isListed(origin.get()) && !isOwn(origin.get(), request, host, secure))
      return Optional.of(WRONG_ORIGIN);
    return request.method().equals(HttpMethods.OPTIONS) ? Optional.of(PREFLIGHT) : Optional.empty();
  }

  /** Lets an allowed page read the answer. */
  HttpResponse share(HttpRequest request, HttpResponse response) {
    return originOf(request)
        .filter(this::isListed)
        .map(
            origin ->
                response
                    .addHeader(
                        RawHeader.create(
                            "Access-Control-Allow-Origin", origins.contains("*") ? "*" : origin))
                    .addHeader(RawHeader.create("Vary", "Origin")))
        .orElse(response);
  }

  private boolean isListed(String origin) {
    return origins.contains("*") || origins.contains(origin);
  }

  /** A stranger can point a name of its own at this member, so only a name that we know counts. */
  private boolean isOwn(String origin, HttpRequest request, String host, boolean secure) {
    boolean known =
        secure
            || hosts.contains(host)
            || host.equals("localhost")
            || InetAddresses.isInetAddress(host);
    int port = request.getUri().asScala().authority().port();
    String own =
        (secure ? "https://" : "http://")
            + (host.contains(":") ? "[" + host + "]" : host)
            + (port == 0 ? "" : ":" + port);
    return known && origin.equals(own);
  }

  private static Optional<String> originOf(HttpRequest request) {
    return request.getHeader("origin").map(HttpHeader::value).map(Ascii::toLowerCase);
  }
}
