package dev.witan.interop;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.support.Authority;
import dev.witan.support.Program;
import dev.witan.support.TlsClient;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The overlay for TLS, with auth on. One CA signs for both ports, and for no address. The API
 * server requires TLS 1.3, and there is never a pod 0.
 */
class SecurePodsIT extends PodStory {
  private static final String SERVICE = "witan." + Rig.NAMESPACE + ".svc";
  private static final String PODS = "*.witan-peers." + Rig.NAMESPACE + ".svc";

  private final Authority authority = Authority.root("witan-ca");
  private final Authority.Issued peer = issue("witan-peer", PODS);
  private final Authority.Issued user = issue("app");

  @Override
  String kustomization() {
    return "k8s/tls";
  }

  @Override
  Image image(Path directory) {
    return Image.server();
  }

  @Override
  PodClient prepare() {
    createSecret("witan-server-tls", issue("witan", SERVICE, PODS));
    createSecret("witan-peer-tls", peer);
    return PodClient.secure(TlsClient.of(user, authority).context(), SERVICE);
  }

  @Override
  String tlsVersion() {
    return "VersionTLS13";
  }

  @Override
  int firstOrdinal() {
    return 1;
  }

  @Test
  @Order(1)
  void podsOneToThreeFoundAClusterAndAuthIsTurnedOn() {
    startAllPods();
    client.enableAuth(rig.pod("witan-1"));
  }

  /** Certificates name the pods, and discovery dials their addresses. */
  @Test
  @Order(3)
  void membersResumeWhenAllAddressesChangeAtOnce() {
    changeEveryAddressAtOnce();
  }

  /** Joining, handing over and removing need no user. The only members are terminating pods. */
  @Test
  @Order(4)
  void theClusterMovesWithItsDataToOrdinalsThatItNeverHad() {
    rig.startOrdinalsAt(4);
    settleWithThreeNewMembers();
  }

  /** The job names none of these pods, and so must go through the Service. */
  @Test
  @Order(5)
  void aBackupTakenUnderLoadIsRestoredIntoTheStatefulSet() throws IOException {
    createSecret("witan-backup-tls", issue("root"));
    backUpUnderLoadAndRestore("k8s/backup-tls");
  }

  /** Runs after the story, as does the next. */
  @Test
  void everyPodStillWantsALogin() {
    for (Pod pod : rig.pods())
      assertThat(client.anonymously(pod, "kv/range", Map.of("key", "YQ==")).text())
          .contains("user name is empty");
  }

  @ParameterizedTest
  @ValueSource(strings = {"witan-contact", "witan-cluster"})
  void aDiscoveryPortAdmitsOnlyPeers(String port) throws IOException {
    Container pod = rig.pod(rig.name(0)).container();
    audit
        .eventually("a peer is admitted")
        .ignoreExceptions()
        .untilAsserted(() -> shakeHands(pod, port, peer));

    for (Authority.Issued other : new Authority.Issued[] {user, null})
      assertThatThrownBy(() -> shakeHands(pod, port, other))
          .isInstanceOfAny(SSLException.class, SocketException.class);
    // At most a TLS alert, whose record type is 21.
    assertThat(answerToPlainText(pod, port)).matches("(?s)(\\x15.*)?");
  }

  /** Over TLS 1.2, where a refusal is part of the handshake. */
  private void shakeHands(Container pod, String port, Authority.Issued own) throws IOException {
    var sockets = TlsClient.of(own, authority).context().getSocketFactory();
    try (var socket = (SSLSocket) sockets.createSocket(pod.address(), pod.port(port))) {
      socket.setSoTimeout((int) Program.PATIENCE.toMillis());
      socket.setEnabledProtocols(new String[] {"TLSv1.2"});
      socket.startHandshake();
    }
  }

  private static String answerToPlainText(Container pod, String port) throws IOException {
    try (var socket = new Socket(pod.address(), pod.port(port))) {
      socket.setSoTimeout((int) Program.PATIENCE.toMillis());
      String request = "GET /bootstrap/seed-nodes HTTP/1.1\r\nHost: a\r\nConnection: close\r\n\r\n";
      socket.getOutputStream().write(request.getBytes(ISO_8859_1));
      try {
        return new String(socket.getInputStream().readAllBytes(), ISO_8859_1);
      } catch (SocketException reset) {
        return "";
      }
    }
  }

  private Authority.Issued issue(String commonName, String... hosts) {
    return authority.issue(commonName, Authority.Use.BOTH, Duration.ofDays(1), List.of(hosts));
  }

  private void createSecret(String name, Authority.Issued issued) {
    var files =
        Map.of(
            "tls.crt", issued.certificatePem(),
            "tls.key", issued.keyPem(),
            "ca.crt", Authority.pem(List.of(authority.certificate())));
    rig.api().create("secrets", Map.of("metadata", Map.of("name", name), "stringData", files));
  }
}
