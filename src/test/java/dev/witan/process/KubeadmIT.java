package dev.witan.process;

import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Authority;
import dev.witan.support.Authority.Use;
import dev.witan.support.Json;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import dev.witan.support.TlsClient;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The static pod's command, with Witan in place of its first word. */
@Tag("slow")
class KubeadmIT {
  /** What kubeadm adds to the flags that all its releases write, and what its kubelet probes. */
  private record Release(String flags, List<String> probes) {}

  private static final Release FOR_ETCD_3_4 = new Release("", List.of("/health"));
  private static final Release FOR_ETCD_3_5 =
      new Release(
          """
          --experimental-initial-corrupt-check=true
          --experimental-watch-progress-notify-interval=5s
          """,
          List.of("/health?exclude=NOSPACE&serializable=true", "/health?serializable=false"));
  private static final Release FOR_ETCD_3_6 =
      new Release(
          """
          --feature-gates=InitialCorruptCheck=true
          --watch-progress-notify-interval=5s
          """,
          List.of("/livez", "/readyz"));

  private final Authority authority = Authority.root("etcd-ca");
  private final int clientPort = Ports.free();
  private final int peerPort = Ports.free();
  private final int metricsPort = Ports.free();

  @TempDir Path temp;

  @Test
  void theCommandOfEachReleaseServesTheProbesAndTheDataOfTheOneBefore() throws Exception {
    Authority.bundle(temp.resolve("ca.crt"), authority);
    KeyPair rsa = KeyPairGenerator.getInstance("RSA").generateKeyPair();
    for (String name : List.of("server", "peer"))
      authority
          .issue("node", Use.BOTH, Duration.ofDays(1), List.of("localhost", "127.0.0.1"), rsa)
          .writeTo(temp, name);
    // The kubelet makes the volume.
    Files.createDirectory(temp.resolve("etcd"));
    var metrics = new Json("http://127.0.0.1:" + metricsPort);
    int revision = 1;

    for (Release release : List.of(FOR_ETCD_3_4, FOR_ETCD_3_5, FOR_ETCD_3_6)) {
      try (Program pod = Program.start(Program.witan(temp, command(release)))) {
        pod.awaitThat("it leads", () -> pod.err().contains("This member leads"));
        for (String probe : release.probes())
          eventually(probe).until(() -> metrics.get(probe).status() == 200);

        assertThat(putAsApiServer()).contains("\"revision\":\"%d\"".formatted(++revision));
        Program.Outcome end = pod.terminate();
        assertThat(end.status()).isZero();
        assertThat(end.err().lines().filter(line -> line.contains("Ignoring")))
            .hasSize(release.flags().isEmpty() ? 0 : 1);
      }
    }
  }

  private List<String> command(Release release) {
    return """
        --advertise-client-urls=https://127.0.0.1:%1$d
        --cert-file=%4$s/server.crt
        --client-cert-auth=true
        --data-dir=%4$s/etcd
        --initial-advertise-peer-urls=https://127.0.0.1:%2$d
        --initial-cluster=node=https://127.0.0.1:%2$d
        --key-file=%4$s/server.key
        --listen-client-urls=https://127.0.0.1:%1$d
        --listen-metrics-urls=http://127.0.0.1:%3$d
        --listen-peer-urls=https://127.0.0.1:%2$d
        --name=node
        --peer-cert-file=%4$s/peer.crt
        --peer-client-cert-auth=true
        --peer-key-file=%4$s/peer.key
        --peer-trusted-ca-file=%4$s/ca.crt
        --snapshot-count=10000
        --trusted-ca-file=%4$s/ca.crt
        %5$s"""
        .formatted(clientPort, peerPort, metricsPort, temp, release.flags())
        .lines()
        .toList();
  }

  private String putAsApiServer() throws Exception {
    var tls = TlsClient.of(authority.issue("kube-apiserver-etcd-client", Use.CLIENT), authority);
    var put =
        HttpRequest.newBuilder(URI.create("https://127.0.0.1:" + clientPort + "/v3/kv/put"))
            .timeout(Program.PATIENCE)
            .POST(HttpRequest.BodyPublishers.ofString("{\"key\":\"aw==\"}"));
    return HttpClient.newBuilder()
        .sslContext(tls.context())
        .build()
        .send(put.build(), HttpResponse.BodyHandlers.ofString())
        .body();
  }
}
