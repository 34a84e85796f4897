package dev.witan.bootstrap.pekko;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.Iterables;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigRenderOptions;
import dev.witan.api.Settings;
import dev.witan.bootstrap.kubernetes.StubApiServer;
import dev.witan.member.observe.MemberLog;
import dev.witan.net.OwnClasses;
import dev.witan.support.Authority;
import dev.witan.support.NoTls;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.File;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** A pod finds the API server by its environment, so each runs in a process of its own. */
@Tag("slow")
class KubernetesDirectoryTest {
  private static final String SURE = "doubts: []";

  @RegisterExtension final Attendees attendees = new Attendees();
  @TempDir Path account;

  private final Authority authority = Authority.root("kubernetes");

  @Test
  void podsAreListedWithTheAccountsCurrentFilesByAServerThatRequiresTls13() throws Exception {
    try (var api = serve("TLSv1.3");
        Program pod = startMeeting(api)) {
      api.status = 403;
      awaitLastLine(pod, "cannot read", "--kubernetes-account-dir");

      StubApiServer.mountAccount(account, Authority.root("former"));
      awaitLastLine(pod, "Check that ca.crt");

      Authority.bundle(account.resolve("ca.crt"), authority);
      awaitLastLine(pod, "Forbidden", "Let the service account list pods");

      api.status = 200;
      awaitLastLine(pod, SURE);
      pod.awaitThat("it has listed thrice", () -> api.connectionOfEachListing.size() >= 3);
      assertThat(Set.copyOf(api.connectionOfEachListing)).hasSize(1);

      api.validToken = "second";
      awaitLastLine(pod, "401", "refuses the token");
      Files.writeString(account.resolve("token"), "second");
      awaitLastLine(pod, SURE);
    }
  }

  @Test
  void theFoundersAreCountedFromTheStatefulSetsFirstOrdinal() throws Exception {
    StubApiServer.mountAccount(account, authority);
    try (var api = serve("TLSv1.2")) {
      api.statefulSet =
          "{\"metadata\": {}, \"spec\": {\"replicas\": 1, \"ordinals\": {\"start\": 1}}}";
      int clientPort = Ports.free();
      try (Program pod =
          start(
              api,
              "dev.witan.cli.Main",
              "server",
              "--name=witan-1",
              "--founders=1",
              "--heartbeat-interval=20",
              "--election-timeout=200",
              "--listen-client-urls=http://127.0.0.1:" + clientPort,
              "--listen-peer-urls=http://127.0.0.2:" + Ports.free(),
              "--discovery=kubernetes-api",
              "--discovery-port=" + attendees.port,
              "--discovery-cluster-port=" + attendees.clusterPort,
              "--kubernetes-account-dir=" + account)) {
        pod.awaitThat(
            "it is ready",
            () -> {
              assertThat(pod.out() + pod.err()).doesNotContain("witan-0");
              return isReady(clientPort);
            });
      }
    }
  }

  private static boolean isReady(int port) {
    try {
      URI probe = URI.create("http://127.0.0.1:" + port + "/readyz");
      var call = (HttpURLConnection) probe.toURL().openConnection(Proxy.NO_PROXY);
      return call.getResponseCode() == 200;
    } catch (IOException notListening) {
      return false;
    }
  }

  private static void awaitLastLine(Program pod, String... parts) {
    pod.awaitThat(
        "it says " + List.of(parts),
        () ->
            Stream.of(parts).allMatch(Iterables.getLast(pod.out().lines().toList(), "")::contains));
  }

  private StubApiServer serve(String protocol) throws Exception {
    var api = new StubApiServer(authority.issue("api"), protocol);
    api.pods = StubApiServer.podList(StubApiServer.runningPod("127.0.0.2", attendees.port));
    return api;
  }

  private Program startMeeting(StubApiServer api) {
    Settings settings =
        attendees.settings(
            "witan-0",
            2,
            Map.of("discovery", "kubernetes-api", "kubernetes-account-dir", account.toString()));
    return start(
        api,
        // A host's settings, which must stay out.
        "-Dpekko.discovery.kubernetes-api.pod-label-selector=app=host",
        "-Dpekko.cluster.roles.0=host",
        "-Dpekko.cluster.seed-nodes.0=pekko://host@127.0.0.2:" + attendees.clusterPort,
        Pod.class.getName(),
        settings.toConfig().root().render(ConfigRenderOptions.concise()));
  }

  private Program start(StubApiServer api, String... arguments) {
    String classPath =
        Splitter.on(File.pathSeparator)
            .splitToStream(System.getProperty("java.class.path"))
            .map(entry -> Path.of(entry).toAbsolutePath().toString())
            .collect(joining(File.pathSeparator));
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    command.addAll(List.of("-Djava.io.tmpdir=" + account, "-cp", classPath));
    command.addAll(List.of(arguments));
    ProcessBuilder pod = Program.isolated(account, command);
    pod.environment().putAll(api.environment());
    return Program.start(pod);
  }

  /** Prints the doubts whenever they change. */
  public static final class Pod {
    public static void main(String[] arguments) throws InterruptedException {
      Settings settings = Settings.of(ConfigFactory.parseString(arguments[0]));
      PeerDirectory meeting =
          PekkoPeerDirectory.open(settings, NoTls.TLS, OwnClasses.LOADER, new MemberLog("pod"));
      for (List<String> said = null; ; Thread.sleep(20)) {
        List<String> doubts = meeting.knownPeers().doubts();
        if (!doubts.equals(said)) System.out.println("doubts: " + doubts);
        said = doubts;
      }
    }
  }
}
