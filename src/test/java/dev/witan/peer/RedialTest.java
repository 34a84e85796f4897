package dev.witan.peer;

import static dev.witan.peer.Loopback.await;
import static dev.witan.peer.Loopback.envelope;
import static dev.witan.peer.Loopback.get;
import static dev.witan.peer.Loopback.next;
import static dev.witan.peer.Loopback.url;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.net.Resolver;
import dev.witan.peer.Loopback.Node;
import dev.witan.peer.Transport.Lane;
import dev.witan.support.Ports;
import dev.witan.wire.peer.Envelope;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;

class RedialTest {
  @RegisterExtension final Loopback net = new Loopback();

  private final AtomicInteger lookups = new AtomicInteger();
  private volatile List<InetAddress> addressesOfBo = List.of();

  @BeforeEach
  void resolveBoOurselves() {
    net.resolver =
        host -> {
          if (host.startsWith("127.")) return Resolver.SYSTEM.resolve(host);
          List<InetAddress> found = host.equals("bo_1") ? addressesOfBo : List.of();
          lookups.incrementAndGet();
          if (found.isEmpty()) throw new UnknownHostException(host);
          return found;
        };
  }

  @Test
  void anIdleConnectionStaysUpAndASilentOneComesBackWithoutARefusal() throws Exception {
    net.silence = Loopback.HASTY;
    Node ada = net.node();
    Node bo = net.node();
    Proxy proxy = proxy("127.0.0.1", bo);
    ada.dial(2, proxy.url());
    await().during(Duration.ofSeconds(1)).until(() -> proxy.accepted.get() == 1);

    proxy.silence();
    // The second is accepted but never answered, so it must time out too.
    await().until(() -> proxy.accepted.get() >= 3);
    assertThat(ada.transport.send(envelope(2, 1), Lane.CONTROL)).isFalse();
    proxy.heal();

    assertThat(next(ada.events)).isEqualTo("connected 2");
    ada.transport.send(envelope(2, 2), Lane.CONTROL);
    assertThat(next(bo.inbox).getTerm()).isEqualTo(2);
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "needs more than one loopback address")
  void aNameThatMovesIsFollowed() throws Exception {
    net.silence = Loopback.HASTY;
    Node ada = net.node();
    Proxy old = proxy("127.0.0.2", net.node());
    int port = old.url().getPort();
    Node moved = net.node(url("127.0.0.3", port));
    addressesOfBo = Resolver.SYSTEM.resolve("127.0.0.2");
    ada.dial(2, url("bo_1", port));

    addressesOfBo = List.of(moved.address().getAddress());
    old.silence();

    assertThat(next(ada.events)).isEqualTo("connected 2");
    ada.transport.send(envelope(2, 1), Lane.CONTROL);
    assertThat(next(moved.inbox).getTerm()).isEqualTo(1);
  }

  @Test
  @EnabledOnOs(value = OS.LINUX, disabledReason = "needs more than one loopback address")
  void everyUrlAndAddressIsTriedAndARefusalAtAnUnusedOneIsNoDeath() throws Exception {
    Node ada = net.node();
    Proxy proxy = proxy("127.0.0.3", net.node());
    int port = proxy.url().getPort();
    addressesOfBo =
        List.of(
            Resolver.SYSTEM.resolve("127.0.0.2").get(0),
            Resolver.SYSTEM.resolve("127.0.0.3").get(0));
    ada.dial(2, url("nowhere", port), url("bo_1", port));

    proxy.cut();

    assertThat(next(ada.events)).isEqualTo("connected 2");
  }

  @Test
  void aStoppedPeerIsReportedOnceAndFoundAgainOnItsOldPort() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    addressesOfBo = List.of(bo.address().getAddress());
    ada.dial(2, url("bo_1", bo.address().getPort()));

    get(bo.transport.close());
    assertThat(next(ada.events)).isEqualTo("refused 2");
    awaitMoreDials();
    net.node(bo.url());

    assertThat(next(ada.events)).isEqualTo("connected 2");
  }

  @Test
  void aDeathIsReportedWhenThePortClosesAfterTheConnection() throws Exception {
    Node ada = net.node();
    ServerSocket dying = net.server();
    ada.transport.setPeers(Map.of(2L, List.of(url("127.0.0.1", dying.getLocalPort()))));
    try (Socket first = dying.accept()) {
      first.getOutputStream().write(Preamble.WELCOME.bytes());
      assertThat(next(ada.events)).isEqualTo("connected 2");
    }

    Socket redial = dying.accept();
    dying.close();
    redial.close();

    assertThat(next(ada.events)).isEqualTo("refused 2");
  }

  @Test
  void neitherAFailedLookUpNorAPeerThatWasNeverUpCountsAsRefused() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    addressesOfBo = List.of(bo.address().getAddress());
    ada.dial(2, url("bo_1", bo.address().getPort()));

    addressesOfBo = List.of();
    get(bo.transport.close());
    awaitMoreDials();
    addressesOfBo = List.of(bo.address().getAddress());
    ada.transport.setPeers(Map.of(3L, List.of(url("bo_1", bo.address().getPort()))));
    awaitMoreDials();

    assertThat(ada.events).isEmpty();
  }

  @Test
  void aDeathIsReportedAgainAfterThePeersLastWords() throws Exception {
    Node ada = net.node();
    Node bo = net.node();
    ada.dial(2, bo.url());
    Socket theirs = net.socketTo(ada);
    get(bo.transport.close());
    assertThat(next(ada.events)).isEqualTo("refused 2");

    theirs.getOutputStream().write(Loopback.opening(Envelope.newBuilder().setFrom(2).build()));
    theirs.shutdownOutput();

    next(ada.inbox);

    assertThat(next(ada.events)).isEqualTo("refused 2");
  }

  @Test
  void aPeerThatWeNeverReachedIsReportedWhenItHangsUpButNotWhenItFallsSilent() throws Exception {
    net.silence = Loopback.HASTY;
    Node ada = net.node();
    Node bo = net.node();
    Proxy proxy = proxy("127.0.0.1", ada);
    Envelope words = envelope(1, 1).toBuilder().setFrom(2).build();
    var link = new LinkedBlockingQueue<PeerConnection>();
    ada.onRead =
        (envelopes, from) -> {
          link.add((PeerConnection) from);
          return PeerConnection.Receiver.READY;
        };
    addressesOfBo = List.of(Loopback.LOCAL);
    ada.transport.setPeers(Map.of(2L, List.of(url("bo_1", Ports.free()))));
    bo.dial(1, proxy.url());
    bo.transport.send(words, Lane.CONTROL);
    PeerConnection first = next(link);

    proxy.silence();
    proxy.heal();
    get(first.closed);
    assertThat(next(bo.events)).isEqualTo("connected 1");
    bo.transport.send(words, Lane.CONTROL);
    next(link);
    assertThat(ada.events.poll(100, TimeUnit.MILLISECONDS)).isNull();

    get(bo.transport.close());
    assertThat(next(ada.events)).isEqualTo("refused 2");
  }

  @Test
  void aServerThatEchoesIsNotTakenForAPeer() throws Exception {
    Node ada = net.node();
    ServerSocket echo = net.server();
    ada.transport.setPeers(Map.of(2L, List.of(url("127.0.0.1", echo.getLocalPort()))));

    Socket first = net.closeLater(echo.accept());
    first.getOutputStream().write(first.getInputStream().readNBytes(Preamble.LENGTH));
    net.closeLater(echo.accept());

    assertThat(ada.events).isEmpty();
  }

  @Test
  void redialsStartAtOnceAndBackOffToHalfASecond() {
    assertThat(IntStream.of(0, 1, 2, 5, 6, 65, 32_767).mapToObj(n -> Peer.backoff(n).toMillis()))
        .containsExactly(0L, 20L, 40L, 320L, 500L, 500L, 500L);
  }

  private void awaitMoreDials() {
    int before = lookups.get();
    await().until(() -> lookups.get() >= before + 3);
  }

  private Proxy proxy(String host, Node target) {
    return net.closeLater(
        new Proxy(new InetSocketAddress(host, 0), target.address(), net.blocking));
  }
}
