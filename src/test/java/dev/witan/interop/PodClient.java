package dev.witan.interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;

import dev.witan.support.Users;
import java.net.http.HttpClient;
import java.time.Duration;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** Calls etcd's JSON API on a pod's client port, and logs in as root when it is told to. */
final class PodClient {
  private static final Duration TIMEOUT = Duration.ofSeconds(20);

  private final String scheme;
  private final Rest rest;
  private volatile String[] credentials = {};

  private PodClient(String scheme, HttpClient.Builder client) {
    this.scheme = scheme;
    rest = new Rest(client.build(), TIMEOUT);
  }

  static PodClient plain() {
    return new PodClient("http", Rest.builder());
  }

  /** Dials a pod's address, and expects the certificate of {@code host}, as through a Service. */
  static PodClient secure(SSLContext context, String host) {
    var parameters = new SSLParameters();
    parameters.setServerNames(List.of(new SNIHostName(host)));
    return new PodClient("https", Rest.builder().sslContext(context).sslParameters(parameters));
  }

  Rest.Answer anonymously(Pod pod, String route, Map<String, ?> request) {
    return rest.call("POST", url(pod, route), request);
  }

  Rest.Answer call(Pod pod, String route, Map<String, ?> request) {
    Rest.Answer answer = rest.call("POST", url(pod, route), request, credentials);
    if (answer.status() != 401 && !answer.text().contains("user name is empty")) return answer;
    var root = Map.of("name", "root", "password", Users.passwordOf("root"));
    String token = anonymously(pod, "auth/authenticate", root).orFail().text("token");
    credentials = new String[] {"Authorization", token};
    return rest.call("POST", url(pod, route), request, credentials);
  }

  void enableAuth(Pod pod) {
    call(pod, "auth/user/add", Map.of("name", "root", "password", Users.passwordOf("root")))
        .orFail();
    call(pod, "auth/user/grant", Map.of("user", "root", "role", "root")).orFail();
    call(pod, "auth/enable", Map.of()).orFail();
  }

  /** The members as this pod has them, with or without a quorum. */
  Rest.Answer members(Pod pod) {
    return anonymously(pod, "cluster/member/list", Map.of());
  }

  String leader(Pod pod) {
    return call(pod, "maintenance/status", Map.of()).orFail().text("leader");
  }

  Rest.Answer put(Pod pod, String key) {
    return call(pod, "kv/put", Map.of("key", encode(key), "value", encode(key)));
  }

  Rest.Answer delete(Pod pod, String key) {
    return call(pod, "kv/deleterange", Map.of("key", encode(key)));
  }

  /**
   * A linearizable read of the keys that {@link #put} wrote under a folder, with their revisions.
   */
  Map<String, Long> revisions(Pod pod, String folder) {
    var range = Map.of("key", encode(folder + "/"), "range_end", encode(folder + "0"));
    return call(pod, "kv/range", range).orFail().list("kvs").stream()
        .filter(kv -> kv.text("value").equals(kv.text("key")))
        .collect(
            toMap(
                kv -> new String(Base64.getDecoder().decode(kv.text("key")), UTF_8),
                kv -> Long.parseLong(kv.text("mod_revision"))));
  }

  private String url(Pod pod, String route) {
    return pod.container().url(scheme, "client") + "/v3/" + route;
  }

  private static String encode(String text) {
    return Base64.getEncoder().encodeToString(text.getBytes(UTF_8));
  }
}
