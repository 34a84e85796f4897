package dev.witan.bootstrap.kubernetes;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.net.InetAddresses;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsParameters;
import com.sun.net.httpserver.HttpsServer;
import dev.witan.support.Authority;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.zip.GZIPOutputStream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLParameters;

/** Answers the two calls that discovery makes, in the namespace shop, over one version of TLS. */
public final class StubApiServer implements AutoCloseable {
  static final String SELECTOR = "app.kubernetes.io/name=witan";

  public final Queue<Integer> connectionOfEachListing = new ConcurrentLinkedQueue<>();
  public volatile String validToken = "first";

  /** Of the answer to every call that is in order. */
  public volatile int status = 200;

  public volatile String pods = podList();
  public volatile String statefulSet = "{\"metadata\": {}, \"spec\": {\"replicas\": 3}}";
  private final HttpsServer server;

  public StubApiServer(Authority.Issued certificate, String protocol)
      throws IOException, GeneralSecurityException {
    var context = SSLContext.getInstance("TLS");
    context.init(certificate.credentials().managers().toArray(KeyManager[]::new), null, null);
    server = HttpsServer.create(new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0), 0);
    server.setHttpsConfigurator(
        new HttpsConfigurator(context) {
          @Override
          public void configure(HttpsParameters connection) {
            SSLParameters parameters = context.getDefaultSSLParameters();
            parameters.setProtocols(new String[] {protocol});
            connection.setSSLParameters(parameters);
          }
        });
    server.createContext("/api/v1/namespaces/shop/pods", this::listPods);
    server.createContext(
        "/apis/apps/v1/namespaces/shop/statefulsets/witan",
        call -> answer(call, statusOf(call), statefulSet));
    server.start();
  }

  public static void mountAccount(Path folder, Authority authority) throws IOException {
    Files.writeString(folder.resolve("namespace"), "shop");
    Files.writeString(folder.resolve("token"), "first");
    Authority.bundle(folder.resolve("ca.crt"), authority);
  }

  public static String podList(String... pods) {
    return "{\"items\": [" + String.join(",", pods) + "]}";
  }

  public static String runningPod(String address, int contactPort) {
    return """
        {"metadata": {},
         "spec": {"containers": [
           {"name": "sidecar"},
           {"name": "witan", "ports": [
             {"containerPort": 1},
             {"name": "management", "containerPort": 2},
             {"name": "witan-contact", "containerPort": %d}]}]},
         "status": {"phase": "Running", "podIP": "%s"}}
        """
        .formatted(contactPort, address);
  }

  /** The variables by which a pod finds an API server on this port. */
  static Map<String, String> environment(int port) {
    return Map.of(
        "KUBERNETES_SERVICE_HOST", "127.0.0.1", "KUBERNETES_SERVICE_PORT", String.valueOf(port));
  }

  public Map<String, String> environment() {
    return environment(server.getAddress().getPort());
  }

  private void listPods(HttpExchange call) throws IOException {
    int code = statusOf(call);
    if (code == 200 && !call.getRequestURI().getQuery().equals("labelSelector=" + SELECTOR))
      code = 400;
    if (code == 200) connectionOfEachListing.add(call.getRemoteAddress().getPort());
    answer(call, code, pods);
  }

  private int statusOf(HttpExchange call) {
    String credentials = call.getRequestHeaders().getFirst("Authorization");
    return ("Bearer " + validToken).equals(credentials) ? status : 401;
  }

  /** Like the real one, it compresses only long answers. */
  private static void answer(HttpExchange call, int code, String json) throws IOException {
    boolean compress =
        json.length() > 1000 && "gzip".equals(call.getRequestHeaders().getFirst("Accept-Encoding"));
    if (compress) call.getResponseHeaders().set("Content-Encoding", "gzip");
    call.getResponseHeaders().set("Content-Type", "application/json");
    call.sendResponseHeaders(code, 0);
    try (OutputStream body =
        compress ? new GZIPOutputStream(call.getResponseBody()) : call.getResponseBody()) {
      body.write(json.getBytes(UTF_8));
    }
  }

  @Override
  public void close() {
    server.stop(0);
  }
}
