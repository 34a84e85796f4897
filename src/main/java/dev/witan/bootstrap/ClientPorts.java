package dev.witan.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.Suppliers;
import com.google.protobuf.util.JsonFormat;
import dev.witan.api.MemberInfo;
import dev.witan.tls.Tls;
import dev.witan.wire.etcd.MemberListResponse;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/** Asks client ports where their clusters' peer ports are, which they tell without a login. */
final class ClientPorts {
  record Listing(long clusterId, List<URI> peerUrls) {}

  private static final int UNAVAILABLE = 503;

  private final Supplier<HttpClient> http;
  private final Duration timeout;

  ClientPorts(Tls clients, Duration timeout) {
    this.timeout = timeout;
    http =
        Suppliers.memoize(
            () ->
                clients
                    .configure(HttpClient.newBuilder())
                    .version(HttpClient.Version.HTTP_1_1)
                    .proxy(HttpClient.Builder.NO_PROXY)
                    .connectTimeout(timeout)
                    .build());
  }

  /** Blocks. Empty if the member there is in no cluster yet. */
  Optional<Listing> list(URI clientUrl) throws IOException {
    HttpResponse<String> response = post(clientUrl.resolve("/v3/cluster/member/list"));
    if (response.statusCode() == UNAVAILABLE) return Optional.empty();
    if (response.statusCode() != 200) throw new IOException("HTTP " + response.statusCode());
    var list = MemberListResponse.newBuilder();
    JsonFormat.parser().ignoringUnknownFields().merge(response.body(), list);
    try {
      List<URI> urls =
          list.getMembersList().stream()
              .flatMap(member -> member.getPeerURLsList().stream())
              .map(MemberInfo::peerUrl)
              .toList();
      if (urls.isEmpty()) throw new IOException("the answer lists no member");
      return Optional.of(new Listing(list.getHeader().getClusterId(), urls));
    } catch (IllegalArgumentException e) {
      throw new IOException(e);
    }
  }

  private HttpResponse<String> post(URI url) throws IOException {
    HttpRequest request =
        HttpRequest.newBuilder(url)
            .timeout(timeout)
            .header("Content-Type", "application/json")
            .POST(HttpRequest.BodyPublishers.ofString("{}"))
            .build();
    try {
      return http.get().send(request, HttpResponse.BodyHandlers.ofString(UTF_8));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }
}
