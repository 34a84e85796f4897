package dev.witan.peer;

import static com.google.common.primitives.Bytes.concat;
import static dev.witan.peer.Loopback.await;
import static dev.witan.peer.Loopback.envelope;
import static dev.witan.peer.Loopback.get;
import static dev.witan.peer.Loopback.next;
import static dev.witan.peer.Loopback.url;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.peer.Loopback.Node;
import dev.witan.peer.Transport.Lane;
import dev.witan.support.NoTls;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.net.URI;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

class PeerPortTest {
  @RegisterExtension final Loopback net = new Loopback();

  @Test
  void strayBytesCloseOnlyTheirOwnConnection() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    ada.dial(2, bo.url());
    byte[] hello = Preamble.ENVELOPES.bytes();

    for (byte[] stray :
        List.of(
            "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n".getBytes(US_ASCII),
            "WITAN\0\2E".getBytes(US_ASCII),
            Preamble.WELCOME.bytes(),
            concat(hello, FramingTest.header(Integer.MAX_VALUE)),
            concat(hello, FramingTest.header(2), new byte[] {-1, -1}),
            concat(hello, new byte[] {3, 0, 0, 0, 0}),
            concat(Preamble.SNAPSHOT.bytes(), new byte[] {2, 0, 0, 0, 0}))) {
      Socket socket = net.socketTo(bo);
      socket.getOutputStream().write(stray);
      assertHungUp(socket);
    }
    var random = new Random(2380);
    for (int i = 0; i < 90; i++) {
      byte[] noise = new byte[100 + random.nextInt(2000)];
      random.nextBytes(noise);
      List<byte[]> starts =
          List.of(new byte[0], hello, concat(hello, FramingTest.header(noise.length)));
      Socket socket = net.socketTo(bo);
      socket.getOutputStream().write(concat(starts.get(i % 3), noise));
      assertHungUp(socket);
    }

    ada.transport.send(envelope(2, 1), Lane.CONTROL);
    assertThat(next(bo.inbox)).isEqualTo(envelope(2, 1));
    assertThat(ada.events).isEmpty();
  }

  @Test
  void idleStrangersTimeOut() throws Exception {
    net.silence = Loopback.HASTY;
    Node bo = net.node();
    Socket mute = net.socketTo(bo);
    Socket hesitant = net.socketTo(bo);
    hesitant.getOutputStream().write(Preamble.ENVELOPES.bytes(), 0, 3);

    assertHungUp(mute);
    assertHungUp(hesitant);
  }

  @Test
  void acceptedConnectionsAreBoundedAndAPlaceIsFreedOnClose() throws Exception {
    Node bo = net.node();
    Socket last = null;
    for (int i = 0; i < TcpTransport.MAX_ACCEPTED; i++) {
      last = net.socketTo(bo);
      last.getOutputStream().write(Preamble.ENVELOPES.bytes());
      assertThat(last.getInputStream().readNBytes(Preamble.LENGTH))
          .isEqualTo(Preamble.WELCOME.bytes());
    }
    Node ada = net.node();

    assertThatThrownBy(() -> get(ada.transport.ask(bo.url(), envelope(0, 1), Loopback.PATIENT)))
        .hasCauseInstanceOf(IOException.class);
    last.close();
    ada.dial(2, bo.url());
  }

  @Test
  void aPortInUseIsNamedWithItsRemedyAndNoOtherPortStaysOpen() throws Exception {
    Node stopped = net.node();
    get(stopped.transport.close());
    URI taken = net.node().url();

    assertThatThrownBy(
            () ->
                TcpTransport.bind(
                    net.loop,
                    List.of(stopped.url(), taken),
                    Loopback.PATIENT,
                    1,
                    net.blocking,
                    NoTls.TLS))
        .isInstanceOf(PeerPortException.class)
        .hasMessageContainingAll(taken.toString(), "in use", "--listen-peer-urls");
    assertThat(net.node(stopped.url(), stopped.url()).transport.addresses())
        .containsExactly(stopped.address());
  }

  @Test
  void otherBadListenUrlsAreExplained() {
    net.resolver =
        host -> {
          throw new UnknownHostException(host);
        };

    assertThatThrownBy(() -> net.node(url("nowhere", 2380)))
        .hasMessageContainingAll("http://nowhere:2380", "does not resolve", "--listen-peer-urls");
    assertThatThrownBy(() -> net.node(URI.create("http://localhost")))
        .hasMessageContaining("needs a host and a port");
    assertThatThrownBy(() -> net.node(url("localhost", 70_000)))
        .isInstanceOf(PeerPortException.class)
        .hasMessageContaining("out of range");
    assertThatThrownBy(() -> net.node(URI.create("ftp://localhost:2380")))
        .hasMessageContaining("only http:// and https");
  }

  @Test
  void closeFlushesHangsUpOnEveryoneAndLeavesNoThread() throws Exception {
    Set<Thread> before = Thread.getAllStackTraces().keySet();
    net.silence = Loopback.HASTY.multipliedBy(2);
    Node ada = net.node();
    Node bo = net.node();
    ada.dial(2, bo.url());
    Socket lingering = net.socketTo(ada);
    lingering.getOutputStream().write(Preamble.ENVELOPES.bytes());
    assertThat(lingering.getInputStream().read()).isEqualTo('W');

    for (int i = 0; i < 100; i++) ada.transport.send(envelope(2, i), Lane.BULK);
    get(ada.transport.close());

    for (int i = 0; i < 100; i++) assertThat(next(bo.inbox).getTerm()).isEqualTo(i);
    assertHungUp(lingering);
    assertThat(ada.transport.send(envelope(2, 0), Lane.BULK)).isFalse();
    assertThatThrownBy(() -> get(ada.transport.ask(bo.url(), envelope(0, 1), Loopback.PATIENT)))
        .hasCauseInstanceOf(IOException.class);
    net.stop();
    await()
        .untilAsserted(() -> assertThat(before).containsAll(Thread.getAllStackTraces().keySet()));
  }

  /** Fails by the socket's time-out if the connection stays open. */
  private static void assertHungUp(Socket socket) throws IOException {
    try {
      assertThat(socket.getInputStream().readNBytes(100)).hasSizeLessThan(100);
    } catch (SocketException e) {
      assertThat(e).hasMessageContaining("reset");
    }
  }
}
