package dev.witan.bootstrap;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.common.net.InetAddresses;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigRenderOptions;
import dev.witan.OwnClasses;
import dev.witan.api.Settings;
import dev.witan.member.MemberLog;
import dev.witan.support.Authority;
import dev.witan.support.NoTls;
import dev.witan.support.Program;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Pekko takes the API server from the environment, so the meeting runs in a process of its own. */
class KubernetesMeetingTest {
  private static final String SURE = "doubts: []";

  @RegisterExtension final Attendees attendees = new Attendees();
  @TempDir Path account;

  private volatile String validToken = "first";
  private volatile boolean mayList;
  private final Queue<Integer> connectionOfEachListing = new ConcurrentLinkedQueue<>();

  @Test
  void podsAreListedWithTheAccountsCurrentFiles() throws Exception {
    var authority = Authority.root("kubernetes");
    HttpsServer api = serve(authority);
    try (Program pod = startPod(api.getAddress().getPort())) {
      awaitLastLine(pod, "cannot read", "--kubernetes-account-dir");

      Files.writeString(account.resolve("namespace"), "shop");
      Files.writeString(account.resolve("token"), "first");
      Authority.bundle(account.resolve("ca.crt"), Authority.root("former"));
      awaitLastLine(pod, "Check that ca.crt");

      Authority.bundle(account.resolve("ca.crt"), authority);
      awaitLastLine(pod, "Forbidden", "Let the service account list pods");

      mayList = true;
      awaitLastLine(pod, SURE);
      pod.awaitThat("it has listed thrice", () -> connectionOfEachListing.size() >= 3);
      assertThat(Set.copyOf(connectionOfEachListing)).hasSize(1);

      validToken = "second";
      awaitLastLine(pod, "401", "refuses the token");
      Files.writeString(account.resolve("token"), "second");
      awaitLastLine(pod, SURE);
    } finally {
      api.stop(0);
    }
  }

  private static void awaitLastLine(Program pod, String... parts) {
    pod.awaitThat(
        "it says " + List.of(parts),
        () ->
            Stream.of(parts).allMatch(Iterables.getLast(pod.out().lines().toList(), "")::contains));
  }

  private HttpsServer serve(Authority authority) throws Exception {
    var context = SSLContext.getInstance("TLS");
    context.init(
        authority.issue("api").credentials().managers().toArray(KeyManager[]::new), null, null);
    var api = HttpsServer.create(new InetSocketAddress(InetAddresses.forString("127.0.0.1"), 0), 0);
    api.setHttpsConfigurator(new HttpsConfigurator(context));
    api.createContext("/api/v1/namespaces/shop/pods", this::listPods);
    api.start();
    return api;
  }

  private void listPods(HttpExchange call) throws IOException {
    int status = 200;
    if (!("Bearer " + validToken).equals(call.getRequestHeaders().getFirst("Authorization")))
      status = 401;
    else if (!mayList) status = 403;
    else if (!call.getRequestURI().getQuery().equals("labelSelector=app.kubernetes.io/name=witan"))
      status = 400;
    else connectionOfEachListing.add(call.getRemoteAddress().getPort());
    byte[] body =
        """
        {"items": [{
          "metadata": {},
          "spec": {"containers": [{"name": "witan", "ports": [
            {"name": "management", "containerPort": %d},
            {"name": "witan-contact", "containerPort": %d}]}]},
          "status": {"phase": "Running", "podIP": "127.0.0.2"}}]}
        """
            .formatted(attendees.clusterPort, attendees.port)
            .getBytes(UTF_8);
    call.getResponseHeaders().set("Content-Type", "application/json");
    call.sendResponseHeaders(status, body.length);
    call.getResponseBody().write(body);
    call.close();
  }

  private Program startPod(int apiPort) {
    Settings settings =
        attendees.settings(
            "witan-0",
            2,
            Map.of("discovery", "kubernetes-api", "kubernetes-account-dir", account.toString()));
    var command =
        Program.isolated(
            account,
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                // A host's settings, which must stay out.
                "-Dpekko.discovery.kubernetes-api.pod-label-selector=app=host",
                "-Dpekko.cluster.roles.0=host",
                "-Dpekko.cluster.seed-nodes.0=pekko://host@127.0.0.2:" + attendees.clusterPort,
                "-cp",
                System.getProperty("java.class.path"),
                Pod.class.getName(),
                settings.toConfig().root().render(ConfigRenderOptions.concise())));
    command.environment().put("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    command.environment().put("KUBERNETES_SERVICE_PORT", String.valueOf(apiPort));
    return Program.start(command);
  }

  /** Prints the doubts whenever they change. */
  public static final class Pod {
    public static void main(String[] arguments) throws InterruptedException {
      Settings settings = Settings.of(ConfigFactory.parseString(arguments[0]));
      Meeting meeting =
          PekkoMeeting.open(settings, NoTls.TLS, OwnClasses.LOADER, new MemberLog("pod"));
      for (List<String> said = null; ; Thread.sleep(20)) {
        List<String> doubts = meeting.attendance().doubts();
        if (!doubts.equals(said)) System.out.println("doubts: " + doubts);
        said = doubts;
      }
    }
  }
}
