package dev.witan.server;

import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.stranger;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import dev.witan.support.Authority.Use;
import dev.witan.support.LogLines;
import dev.witan.support.TlsClient;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One member, with mutual TLS on both ports and a CA for each. */
class TlsPortsTest {
  private static final String SUITE = "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256";
  private static final Authority CLIENTS = Authority.root("clients");
  private static final Authority PEERS = Authority.root("peers");
  private static final Issued SERVER = CLIENTS.intermediate("issuer").issue("server", Use.SERVER);

  @TempDir static Path directory;
  private static TestCluster cluster;
  private static TestMember node;

  @RegisterExtension final LogLines log = new LogLines();
  private final TlsClient client = TlsClient.of(CLIENTS.issue("app", Use.CLIENT), CLIENTS, PEERS);

  @BeforeAll
  static void start() {
    var settings = new HashMap<String, Object>(CLIENTS.settings(directory, "", SERVER));
    settings.putAll(PEERS.settings(directory, "peer-", PEERS.issue("peer")));
    settings.put("peer-cert-allowed-cn", "peer,other");
    settings.put("cipher-suites", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305");
    cluster = quick(1).settings(settings).start();
    node = cluster.leader();
  }

  @AfterEach
  void restoreTheFiles() {
    CLIENTS.settings(directory, "", SERVER);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"client", "peer"})
  void aWrongCertificateIsRefusedAndTheLogSaysWhichAndWhy(String party) throws IOException {
    Authority own = party.equals("peer") ? PEERS : CLIENTS;
    Authority namesake = Authority.root(party + "s");
    Map<Issued, String> wrong =
        Map.of(
            own.expired("peer"), "expired at",
            own.intermediate("old", Duration.ofDays(-1)).issue("peer"),
                "comes with an issuer, CN=old, O=tests, that expired",
            (own == PEERS ? CLIENTS : PEERS).issue("peer"), "is not trusted",
            namesake.issue("peer"), "is not trusted",
            own.issue("peer", Use.SERVER), "TLS client authentication");

    for (var each : wrong.entrySet()) {
      assertThatThrownBy(() -> visit(party, each.getKey())).isInstanceOf(IOException.class);
      log.await(party + " from 127.0.0.1", each.getKey().label(), each.getValue());
    }
    assertThatThrownBy(() -> visit(party, null)).isInstanceOf(IOException.class);
    log.await(party + " from 127.0.0.1", "showed no certificate");
    visit(party, own.intermediate("new").issue("peer", Use.CLIENT));
  }

  @Test
  void aPeerNeedsAnAllowedCommonName() throws IOException {
    Issued stranger = PEERS.issue("peer2");

    assertThatThrownBy(() -> visit("peer", stranger)).isInstanceOf(IOException.class);
    log.await(stranger.label(), "--peer-cert-allowed-cn");
    visit("peer", PEERS.issue("other"));
  }

  @Test
  void aSessionDoesNotOutliveItsAuthority() throws IOException {
    client.visitAsClient(node.endpoint());
    client.visitAsClient(node.endpoint());

    Authority.bundle(directory.resolve("ca.crt"), PEERS);

    assertThatThrownBy(() -> client.visitAsClient(node.endpoint())).isInstanceOf(IOException.class);
    log.await("CN=app", "is not trusted");
  }

  @Test
  void halfWrittenFilesLeaveTheOldOnesServing() throws IOException {
    Issued next = CLIENTS.issue("next");
    client.visitAsClient(node.endpoint());

    Files.writeString(directory.resolve("own.crt"), next.certificatePem());
    assertThat(shown()).isEqualTo(SERVER.chain().get(0));
    log.await("not the key of the first certificate", "stays in use");
    Files.writeString(directory.resolve("own.key"), next.keyPem().substring(0, 60));
    Files.delete(directory.resolve("ca.crt"));
    assertThat(shown()).isEqualTo(SERVER.chain().get(0));

    Files.writeString(directory.resolve("own.key"), next.keyPem());
    assertThat(shown()).isEqualTo(next.chain().get(0));
  }

  @Test
  void onlyTheNamedSuitesOfTls12AreOffered() throws IOException {
    for (String url : List.of(node.endpoint(), node.peerUrl())) {
      var both =
          TlsClient.of(
              (url.equals(node.peerUrl()) ? PEERS : CLIENTS).issue("peer"), CLIENTS, PEERS);
      try (SSLSocket other = both.connect(url);
          SSLSocket any = both.connect(url)) {
        other.setEnabledCipherSuites(new String[] {"TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"});
        assertThatThrownBy(other::startHandshake).isInstanceOf(SSLException.class);
        any.setEnabledProtocols(new String[] {"TLSv1.2"});
        assertThat(any.getSession().getCipherSuite()).isEqualTo(SUITE);
      }
    }
  }

  @Test
  void aLargeLastAnswerArrivesWhole() throws IOException {
    String value = Base64.getEncoder().encodeToString(new byte[1 << 20]);

    assertThat(post("/v3/kv/put", "{\"key\":\"YQ==\",\"value\":\"" + value + "\"}"))
        .startsWith("HTTP/1.1 200");
    String answer = post("/v3/kv/range", "{\"key\":\"YQ==\"}");
    assertThat(answer.endsWith("\r\n0\r\n\r\n")).as("the last chunk").isTrue();
    assertThat(answer.replaceAll("\r\n\\p{XDigit}+\r\n", "").contains(value + "\"}]")).isTrue();
  }

  @Test
  void aJoinerThatFailsOnTlsSaysSo(@TempDir Path own) {
    Authority other = Authority.root("other");
    var settings = new HashMap<String, Object>(PEERS.settings(own, "peer-", other.issue("peer")));
    TestMember joiner = stranger(cluster);
    settings.put(
        "initial-cluster", "m0=%s,%s=%s".formatted(node.peerUrl(), joiner, joiner.peerUrl()));
    settings.put("initial-cluster-state", "existing");

    assertThatThrownBy(() -> joiner.restartWith(settings))
        .hasMessageContainingAll("Cannot join", "refused our certificate");
    Authority.bundle(own.resolve("peer-ca.crt"), other);
    assertThatThrownBy(() -> joiner.restartWith(settings))
        .hasMessageContainingAll("Cannot join", "is not trusted");
  }

  private String post(String path, String body) throws IOException {
    try (SSLSocket socket = client.connect(node.endpoint())) {
      String request =
          "POST %s HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s";
      socket.getOutputStream().write(request.formatted(path, body.length(), body).getBytes(UTF_8));
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  /** To a client with no session to resume. */
  private static X509Certificate shown() throws IOException {
    return visit("client", CLIENTS.issue("app"));
  }

  private static X509Certificate visit(String party, Issued own) throws IOException {
    var visitor = TlsClient.of(own, CLIENTS, PEERS);
    return party.equals("peer")
        ? visitor.visitAsPeer(node.peerUrl())
        : visitor.visitAsClient(node.endpoint());
  }
}
