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

  /** An HTTP server answers, and not as a member does. */
  static final class StrangerException extends IOException {
    private static final long serialVersionUID = 1;

    StrangerException(String message) {
      super(message);
    }
  }

  private static final int NOT_FOUND = 404;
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
    // etcd would list its members too, whose peer ports then keep silent.
    if (send(request(clientUrl, "/witan/v1/members/list").GET()).statusCode() == NOT_FOUND)
      throw new StrangerException(
          "what answers is not Witan. If it is etcd, which no member can join, move over with 'witan snapshot restore'");
    HttpResponse<String> response =
        send(
            request(clientUrl, "/v3/cluster/member/list")
                .POST(HttpRequest.BodyPublishers.ofString("{}")));
    if (response.statusCode() == UNAVAILABLE) return Optional.empty();
    if (response.statusCode() != 200)
      throw new StrangerException(
          "it refuses to list the members, with HTTP status %d. Give a peer URL"
              .formatted(response.statusCode()));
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

  private HttpRequest.Builder request(URI clientUrl, String path) {
    return HttpRequest.newBuilder(clientUrl.resolve(path))
        .timeout(timeout)
        .header("Content-Type", "application/json");
  }

  private HttpResponse<String> send(HttpRequest.Builder request) throws IOException {
    try {
      return http.get().send(request.build(), HttpResponse.BodyHandlers.ofString(UTF_8));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new InterruptedIOException();
    }
  }
}
