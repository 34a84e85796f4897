package dev.witan.peer;

import static dev.witan.peer.Loopback.envelope;
import static dev.witan.peer.Loopback.get;
import static dev.witan.peer.Loopback.next;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.peer.Loopback.Node;
import dev.witan.peer.Transport.Lane;
import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import dev.witan.support.Authority.Use;
import dev.witan.support.LogLines;
import dev.witan.support.TlsClient;
import dev.witan.tls.Credentials;
import dev.witan.tls.Protocols;
import dev.witan.tls.Restriction;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsLog;
import dev.witan.tls.Trust;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

class TlsPeersTest {
  private static final Authority CA = Authority.root("ca");
  private static final Issued GOOD = CA.issue("peer");

  @RegisterExtension final Loopback net = new Loopback();
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void serverOnlyAndClientOnlyCertificatesCarryEnvelopesAndASnapshot() throws Exception {
    Issued server = CA.intermediate("issuer").issue("peer", Use.SERVER);
    Issued client = CA.issue("peer", Use.CLIENT);
    Node ada = node(server, client);
    Node bo = node(server, client);
    byte[] state = new byte[3 << 20];
    new Random(1).nextBytes(state);
    var arrived = new CompletableFuture<byte[]>();
    bo.onSnapshot = (offer, bytes) -> arrived.complete(bytes.readAllBytes());
    bo.echo();

    ada.dial(2, https(bo));
    ada.transport.send(envelope(2, 7), Lane.CONTROL);
    get(ada.transport.sendSnapshot(envelope(2, 8), out -> out.write(state)));

    assertThat(next(ada.inbox)).isEqualTo(envelope(2, 7));
    assertThat(get(arrived)).isEqualTo(state);
    assertThat(log.warnings()).isEmpty();
  }

  @Test
  void nothingIsSentToAPeerWithAWrongCertificateAndTheLogSaysWhichAndWhy() throws Exception {
    Node ada = node(GOOD, GOOD);
    Map<Issued, String> wrong =
        Map.of(
            CA.expired("peer"), "expired at",
            Authority.root("other").issue("peer"), "is not trusted",
            CA.issue("peer", Use.BOTH, Duration.ofDays(1), List.of("elsewhere", "127.0.0.9")),
                "matching IP address 127.0.0.1",
            CA.issue("peer", Use.CLIENT), "TLS server authentication",
            CA.issue("kubelet"), "--peer-cert-allowed-cn");

    for (var each : wrong.entrySet()) {
      Node bo = node(each.getKey(), GOOD);
      ada.transport.setPeers(Map.of(2L, List.of(https(bo))));

      assertThatThrownBy(() -> get(ada.transport.ask(https(bo), envelope(2, 1), Loopback.PATIENT)))
          .hasMessageContainingAll(each.getKey().label(), each.getValue());
      assertThatThrownBy(() -> get(ada.transport.sendSnapshot(envelope(2, 1), out -> out.write(1))))
          .hasMessageContaining(each.getValue());
      log.await("peer at " + https(bo).getAuthority(), each.getKey().label(), each.getValue());
      assertThat(bo.inbox).isEmpty();
    }
    assertThat(ada.events).isEmpty();
  }

  @Test
  void aMixUpOfHttpAndHttpsIsLoggedWhicheverWayItGoes() throws Exception {
    Node plain = net.node();
    Node secure = node(GOOD, GOOD);

    assertThatThrownBy(
            () -> get(plain.transport.ask(secure.url(), envelope(2, 1), Loopback.PATIENT)))
        .hasMessageContaining("No answer");
    log.await("peer from 127.0.0.1", "does not speak TLS");
    assertThatThrownBy(
            () -> get(secure.transport.ask(https(plain), envelope(2, 1), Loopback.PATIENT)))
        .hasMessageContaining("No answer");
    log.await("speaks TLS to http://");
    assertThat(secure.inbox).isEmpty();

    secure.dial(2, plain.url());
    log.await(plain.url() + " is dialled without TLS");
  }

  /** Repeated, because the reason for a connection's end races with the bare news of it. */
  @Test
  void aPeerThatDiesIsReportedAtOnceAndInWords() throws Exception {
    Node ada = node(GOOD, GOOD);
    Node bo = node(GOOD, GOOD);

    for (int id = 1; id <= 9; id++) {
      Proxy process =
          net.closeLater(
              new Proxy(new InetSocketAddress(Loopback.LOCAL, 0), bo.address(), net.blocking));
      ada.dial(id, URI.create("https://" + process.url().getAuthority()));
      process.close();
      assertThat(next(ada.events)).isEqualTo("refused " + id);
    }
    ada.dial(10, https(bo));
    get(bo.transport.close());

    assertThat(next(ada.events)).isEqualTo("refused 10");
    assertThat(log.all())
        .filteredOn(line -> line.startsWith("Lost peer"))
        .hasSize(10)
        .allMatch(line -> line.matches("Lost peer .: .*(closed|reset|Broken pipe).*"));
  }

  @Test
  void aConnectionThatWeHaveEndedIsNotLeftToWaitForTheOtherEnd() throws Exception {
    net.silence = Loopback.HASTY;
    Node ada = node(GOOD, GOOD);
    var closed = new CompletableFuture<Throwable>();
    ada.onRead =
        (envelopes, link) -> {
          ((PeerConnection) link).onClosed(closed::complete);
          ((PeerConnection) link).close();
          return PeerConnection.Receiver.READY;
        };

    secureSocketTo(ada).getOutputStream().write(Loopback.opening(envelope(1, 1)));

    assertThat(get(closed)).hasMessageContaining("given up");
  }

  @Test
  void messagesForAPeerThatDoesNotReadStayWithinTheLimitOfTheirLane() throws Exception {
    Node ada = node(GOOD, GOOD);
    var stalled = new CompletableFuture<PeerConnection>();
    ada.onRead =
        (envelopes, link) -> {
          stalled.complete((PeerConnection) link);
          return PeerConnection.Receiver.READY;
        };
    secureSocketTo(ada).getOutputStream().write(Loopback.opening(envelope(1, 1)));
    PeerConnection connection = get(stalled);

    var large = envelope(1, 2, Loopback.zeros(1 << 20));
    for (int i = 0; i < 48; i++) connection.send(large, Lane.BULK);

    Loopback.await().during(Duration.ofMillis(300)).until(() -> !connection.outbox.isEmpty());
  }

  @Test
  void aSecondHandshakeEndsTheConnectionAndNewKeysDoNot() throws Exception {
    Node ada = node(GOOD, GOOD);
    SSLSocket modern = secureSocketTo(ada);
    modern.startHandshake();
    // In TLS 1.3 this asks for new keys.
    modern.startHandshake();
    modern.getOutputStream().write(Loopback.opening(envelope(1, 1)));
    assertThat(next(ada.inbox)).isEqualTo(envelope(1, 1));
    assertThat(modern.getInputStream().readNBytes(Preamble.LENGTH))
        .isEqualTo(Preamble.WELCOME.bytes());

    SSLSocket older = secureSocketTo(ada);
    older.setEnabledProtocols(new String[] {"TLSv1.2"});
    older.startHandshake();
    older.startHandshake();

    log.await("asked to renegotiate");
  }

  /** Kept until the test ends, since the JDK closes such a socket once it is garbage. */
  private SSLSocket secureSocketTo(Node node) throws Exception {
    return net.closeLater(
        (SSLSocket)
            TlsClient.of(GOOD, CA)
                .context()
                .getSocketFactory()
                .createSocket(net.socketTo(node), "127.0.0.1", 0, false));
  }

  private Node node(Issued serving, Issued dialling) throws Exception {
    Logger logger = LoggerFactory.getLogger("dev.witan");
    Credentials server = serving.credentials();
    Credentials client = dialling.credentials();
    net.tls =
        new Tls(
            "peer",
            Optional.of(() -> server),
            Optional.of(() -> client),
            new Trust(
                new Trust.Listed("--ca", () -> List.of(CA.certificate())),
                List.of(Restriction.commonNames("--peer-cert-allowed-cn", Set.of("peer")))),
            Protocols.of(false, List.of()),
            new TlsLog(logger::info, logger::warn));
    return net.node(URI.create("https://127.0.0.1:0"));
  }

  private static URI https(Node node) {
    return URI.create("https://" + node.url().getAuthority());
  }
}
