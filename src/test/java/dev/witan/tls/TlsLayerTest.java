package dev.witan.tls;

import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.net.Conduit;
import dev.witan.net.Loop;
import dev.witan.net.Port;
import dev.witan.net.Socket;
import dev.witan.support.Authority;
import dev.witan.support.Talker;
import dev.witan.support.TlsClient;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TlsLayerTest {
  private static final Authority CA = Authority.root("ca");
  private static final Authority.Issued OWN = CA.issue("peer");
  private static final byte[] HELLO = "hello".getBytes(UTF_8);

  private final Loop loop = Loop.start("test", Runnable::run);
  private final Talker server = new Talker();
  private final SSLContext context =
      Tls.context(
          OWN.credentials().managers(),
          List.of(new Trust(new Trust.Listed("--ca", () -> List.of(CA.certificate())), Set.of())));
  private final CompletableFuture<Void> verifying = new CompletableFuture<>();
  private final CompletableFuture<Boolean> verdict = new CompletableFuture<>();
  private final List<Throwable> failures = new CopyOnWriteArrayList<>();
  private final List<SSLEngine> engines = new CopyOnWriteArrayList<>();
  private Executor handshakes = work -> new Thread(work).start();

  private final class Side implements TlsLayer.Side {
    private final boolean dials;

    Side(boolean dials) {
      this.dials = dials;
    }

    @Override
    public SSLEngine engine() {
      SSLEngine engine = context.createSSLEngine();
      engine.setUseClientMode(dials);
      engine.setNeedClientAuth(true);
      engines.add(engine);
      return engine;
    }

    @Override
    public void verify(SSLSession session) throws SSLException {
      verifying.complete(null);
      if (!get(verdict)) throw new SSLException("not trusted");
    }

    @Override
    public Throwable failed(Throwable failure) {
      failures.add(failure);
      return failure;
    }
  }

  @AfterEach
  void close() {
    verdict.complete(false);
    loop.close();
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSlowCheckHoldsUpItsOwnBytesAndNotTheLoop(boolean trusted) throws IOException {
    try (SSLSocket client = connect("TLSv1.3")) {
      server.say(HELLO);
      client.getOutputStream().write(HELLO);
      get(verifying);
      server.act(Conduit::wantWrite);
      server.act(nextRound -> {});
      assertThat(server.heard).isEmpty();
      assertThat(server.bytesTaken).hasValue(0);

      verdict.complete(trusted);

      if (trusted) {
        server.awaitHearing("hello");
        assertThat(client.getInputStream().readNBytes(HELLO.length)).isEqualTo(HELLO);
      } else {
        assertThat(get(server.closed)).hasMessage("not trusted");
        assertThat(server.heard).isEmpty();
        assertThat(server.bytesTaken).hasValue(0);
      }
    }
  }

  @Test
  void twoLayersConnectThoughNoTicketFollowsTheHandshake() throws IOException {
    // No ticket is sent for so long a life.
    context.getServerSessionContext().setSessionTimeout((int) TimeUnit.DAYS.toSeconds(8));
    verdict.complete(true);
    var caller = new Talker();
    Socket.dial(
        loop, listen(), socket -> TlsLayer.over(socket, handshakes, new Side(true), caller::on));

    caller.say(HELLO);

    server.awaitHearing("hello");
  }

  @Test
  void aGoodbyeThatCutsAnAnswerShortIsNoFaultOfTls() throws IOException {
    verdict.complete(true);
    try (SSLSocket client = connect("TLSv1.2")) {
      client.startHandshake();
      client.shutdownOutput();
      get(server.inputEnded);

      server.say(HELLO);

      assertThat(get(server.closed)).isInstanceOf(EOFException.class);
      assertThat(failures).isEmpty();
    }
  }

  @Test
  void noWorkIsDoneForAConnectionThatEndedWhileItWaited() throws IOException {
    var waiting = new CompletableFuture<Runnable>();
    handshakes = waiting::complete;
    connect("TLSv1.3").close();
    server.act(conduit -> conduit.abort(new EOFException()));

    get(waiting).run();

    assertThat(engines).isEmpty();
  }

  private SSLSocket connect(String version) throws IOException {
    SSLSocket client = TlsClient.of(OWN, CA).connect("https://127.0.0.1:" + listen().getPort());
    client.setEnabledProtocols(new String[] {version});
    return client;
  }

  private InetSocketAddress listen() throws IOException {
    return Port.open(
            loop,
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            (channel, remote) ->
                Socket.adopt(
                    loop,
                    channel,
                    socket -> TlsLayer.over(socket, handshakes, new Side(false), server::on)))
        .address();
  }
}
