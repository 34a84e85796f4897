package dev.witan.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.HostAndPort;
import com.google.common.net.UrlEscapers;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.witan.tls.PemFile;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsException;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/** Reads one StatefulSet's size from the Kubernetes API, with the token and CA of the moment. */
final class StatefulSets {
  private static final int TIMEOUT_MILLIS = 3000;

  /** The JDK keeps a connection open for as long as its factory is used again. */
  private record Sockets(PemFile authority, SSLSocketFactory factory) {}

  private final String name;
  private final Path account;
  private final Map<String, String> environment;
  private volatile @Nullable Sockets sockets;

  StatefulSets(String name, Path account, Map<String, String> environment) {
    this.name = name;
    this.account = account;
    this.environment = environment;
  }

  /**
   * Blocks. Empty if there is no such set, or it is being deleted.
   *
   * @throws IOException whose message is a sentence for the log
   */
  Optional<Replicas> read() throws IOException {
    try {
      var connection = (HttpsURLConnection) url().toURL().openConnection(Proxy.NO_PROXY);
      connection.setSSLSocketFactory(sockets());
      connection.setConnectTimeout(TIMEOUT_MILLIS);
      connection.setReadTimeout(TIMEOUT_MILLIS);
      connection.setInstanceFollowRedirects(false);
      connection.setRequestProperty("Accept", "application/json");
      connection.setRequestProperty("Authorization", "Bearer " + file("token"));
      int status = connection.getResponseCode();
      if (status != 200) {
        connection.disconnect();
        if (status == 404) return Optional.empty();
        throw new IOException(
            "HTTP %d. The service account needs a valid token, and the right to get it"
                .formatted(status));
      }
      try (var body = new InputStreamReader(connection.getInputStream(), UTF_8)) {
        return parse(JsonParser.parseReader(body).getAsJsonObject());
      }
    } catch (IOException | TlsException | RuntimeException e) {
      // The JDK would quote a malformed header, and so the token.
      String cause =
          e instanceof IllegalArgumentException ? "a malformed token or address" : e.getMessage();
      throw new IOException("Cannot read StatefulSet %s: %s.".formatted(name, cause), e);
    }
  }

  private Optional<Replicas> parse(JsonObject set) {
    if (set.getAsJsonObject("metadata").has("deletionTimestamp")) return Optional.empty();
    JsonObject spec = set.getAsJsonObject("spec");
    JsonObject ordinals = spec.getAsJsonObject("ordinals");
    int start = ordinals != null && ordinals.has("start") ? ordinals.get("start").getAsInt() : 0;
    return Optional.of(new Replicas(name, start, spec.get("replicas").getAsInt()));
  }

  private URI url() throws IOException {
    String host = environment.get("KUBERNETES_SERVICE_HOST");
    String port = environment.get("KUBERNETES_SERVICE_PORT");
    if (host == null || port == null)
      throw new IOException("KUBERNETES_SERVICE_HOST and KUBERNETES_SERVICE_PORT are not set");
    var escaper = UrlEscapers.urlPathSegmentEscaper();
    return URI.create(
        "https://%s/apis/apps/v1/namespaces/%s/statefulsets/%s"
            .formatted(
                HostAndPort.fromParts(host, Integer.parseInt(port)),
                escaper.escape(file("namespace")),
                escaper.escape(name)));
  }

  private String file(String name) throws IOException {
    Path path = account.resolve(name);
    if (!Files.isReadable(path))
      throw new IOException(path + " is unreadable. Mount the service account's token there");
    return Files.readString(path).strip();
  }

  private SSLSocketFactory sockets() throws TlsException {
    PemFile authority = PemFile.read("--kubernetes-account-dir", account.resolve("ca.crt"));
    Sockets known = sockets;
    if (known != null && known.authority().equals(authority)) return known.factory();
    known = new Sockets(authority, Tls.trusting(authority.certificates()).getSocketFactory());
    sockets = known;
    return known.factory();
  }
}
