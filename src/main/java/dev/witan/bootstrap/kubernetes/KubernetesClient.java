package dev.witan.bootstrap.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.HostAndPort;
import com.google.common.net.UrlEscapers;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import dev.witan.tls.PemFile;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Proxy;
import java.net.URI;
import java.net.URISyntaxException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.zip.GZIPInputStream;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * Reads from the Kubernetes API in the pod's own namespace, with the token and CA of the moment.
 * Pekko's Kubernetes discovery would read those once, and speak only TLS 1.2.
 */
public final class KubernetesClient {
  /**
   * What to read.
   *
   * @param group the path before the namespace, such as {@code apis/apps/v1}
   * @param resource the escaped path and query after it
   * @param right what the service account must be allowed, such as {@code list pods}
   */
  public record Request(String group, String resource, String right, Duration timeout) {}

  /** The JDK keeps a connection open for as long as its factory is used again. */
  private record Sockets(PemFile authority, SSLSocketFactory factory) {}

  private final Path account;
  private final Map<String, String> environment;
  private volatile @Nullable Sockets sockets;

  public KubernetesClient(Path account, Map<String, String> environment) {
    this.account = account;
    this.environment = environment;
  }

  /** Blocks. Empty if there is no such object. */
  public <T> Optional<T> get(Request request, Function<JsonObject, T> parse)
      throws KubernetesException {
    Optional<String> body = fetch(request);
    try {
      return body.map(json -> parse.apply(JsonParser.parseString(json).getAsJsonObject()));
    } catch (RuntimeException malformed) {
      throw KubernetesException.notAnApiServer("the answer is not a Kubernetes object");
    }
  }

  private Optional<String> fetch(Request request) throws KubernetesException {
    URI url = url(request);
    String token = token();
    SSLSocketFactory factory = sockets();
    try {
      var connection = (HttpsURLConnection) url.toURL().openConnection(Proxy.NO_PROXY);
      connection.setSSLSocketFactory(factory);
      connection.setConnectTimeout((int) request.timeout().toMillis());
      connection.setReadTimeout((int) request.timeout().toMillis());
      connection.setInstanceFollowRedirects(false);
      connection.setRequestProperty("Accept", "application/json");
      connection.setRequestProperty("Accept-Encoding", "gzip");
      connection.setRequestProperty("Authorization", "Bearer " + token);
      int status = connection.getResponseCode();
      if (status == 200) return Optional.of(body(connection));
      connection.disconnect();
      if (status == 404) return Optional.empty();
      throw KubernetesException.ofStatus(status, request.right());
    } catch (IOException e) {
      throw KubernetesException.ofConnection(e);
    }
  }

  private static String body(HttpsURLConnection connection) throws IOException {
    try (InputStream raw = connection.getInputStream();
        InputStream plain =
            "gzip".equals(connection.getContentEncoding()) ? new GZIPInputStream(raw) : raw) {
      return new String(plain.readAllBytes(), UTF_8);
    }
  }

  private URI url(Request request) throws KubernetesException {
    String host = environment.get("KUBERNETES_SERVICE_HOST");
    String port = environment.get("KUBERNETES_SERVICE_PORT");
    if (host == null || port == null)
      throw new KubernetesException(
          "KUBERNETES_SERVICE_HOST or KUBERNETES_SERVICE_PORT is not set",
          "Run this in a pod, or set both variables.");
    String namespace = UrlEscapers.urlPathSegmentEscaper().escape(file("namespace"));
    try {
      var server = HostAndPort.fromParts(host, Integer.parseInt(port));
      return new URI(
              "https://%s/%s/namespaces/%s/%s"
                  .formatted(server, request.group(), namespace, request.resource()))
          .parseServerAuthority();
    } catch (IllegalArgumentException | URISyntaxException e) {
      throw KubernetesException.notAnApiServer("%s:%s is no address".formatted(host, port));
    }
  }

  /** Checked here, because the JDK would quote a malformed header, and so the token. */
  private String token() throws KubernetesException {
    String token = file("token");
    if (token.matches("\\p{Graph}+")) return token;
    throw KubernetesException.ofAccount(account.resolve("token") + " holds no token");
  }

  private String file(String name) throws KubernetesException {
    try {
      return Files.readString(account.resolve(name)).strip();
    } catch (IOException e) {
      throw KubernetesException.ofAccount("cannot read " + account.resolve(name));
    }
  }

  private SSLSocketFactory sockets() throws KubernetesException {
    Path path = account.resolve("ca.crt");
    try {
      PemFile authority = PemFile.read("--kubernetes-account-dir", path);
      Sockets known = sockets;
      if (known != null && known.authority().equals(authority)) return known.factory();
      known = new Sockets(authority, Tls.trusting(authority.certificates()).getSocketFactory());
      sockets = known;
      return known.factory();
    } catch (TlsException e) {
      throw KubernetesException.ofAccount("cannot read a certificate from " + path);
    }
  }
}
