package dev.witan.tls;

import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;

import dev.witan.net.Loops;
import dev.witan.net.Port;
import dev.witan.support.Authority;
import dev.witan.support.Talker;
import dev.witan.support.TlsClient;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.StandardConstants;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TlsHandshakeTest {
  private static final Authority CA = Authority.root("ca");
  private static final Authority OTHER = Authority.root("other");
  private static final Authority.Issued OWN = CA.issue("peer");
  private static final byte[] HELLO = "hello".getBytes(UTF_8);

  private final Loops loops = new Loops("test", 1);
  private final Talker server = new Talker();
  private final List<String> warnings = new CopyOnWriteArrayList<>();
  private final List<String> names = new CopyOnWriteArrayList<>();
  private final AtomicInteger credentialsRead = new AtomicInteger();
  private Supplier<List<X509Certificate>> authorities = () -> List.of(CA.certificate());
  private Executor handshakes = work -> new Thread(work).start();

  @AfterEach
  void close() {
    loops.close();
  }

  @ParameterizedTest
  @CsvSource({"true, localhost", "false, localhost", "true, shop_store", "false, shop_store"})
  void aSlowCheckHoldsUpItsOwnBytesAndNotTheLoop(boolean trusted, String name) throws IOException {
    var verifying = new CompletableFuture<Void>();
    var verdict = new CompletableFuture<Boolean>();
    authorities =
        () -> {
          verifying.complete(null);
          return List.of((get(verdict) ? CA : OTHER).certificate());
        };
    try (SSLSocket client = connect("TLSv1.3", name)) {
      client.getOutputStream().write(HELLO);
      get(verifying);
      server.say(HELLO);
      server.act(nextRound -> {});
      assertThat(server.heard).isEmpty();

      verdict.complete(trusted);
      if (trusted) {
        server.awaitHearing("hello");
        assertThat(names).containsExactly("peer");
        assertThat(client.getInputStream().readNBytes(HELLO.length)).isEqualTo(HELLO);
      } else {
        assertThat(catchThrowable(() -> client.getInputStream().read()))
            .isInstanceOf(IOException.class);
        assertThat(get(server.closed)).hasMessageContaining("is not trusted");
        assertThat(server.heard).isEmpty();
        assertThat(warnings).singleElement().asString().contains("CN=peer", "is not trusted");
      }
    } finally {
      verdict.complete(false);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "TLSv1.3, shop_store",
    "TLSv1.2, shop_store",
    "TLSv1.3, store.example.com.",
    "TLSv1.3, -",
    "TLSv1.3, 127.0.0.1:2379",
    "TLSv1.3, büro",
    "TLSv1.3, a..b"
  })
  void theNameThatAClientSendsDoesNotMatter(String version, String name) throws IOException {
    try (SSLSocket client = connect(version, name)) {
      client.getOutputStream().write(HELLO);

      server.awaitHearing("hello");
      assertThat(client.getApplicationProtocol()).isEqualTo("h2");
    }
  }

  @ParameterizedTest
  @CsvSource({"localhost", "shop_store"})
  void aSecondHandshakeClosesTheConnection(String name) throws IOException {
    try (SSLSocket client = connect("TLSv1.2", name)) {
      client.getOutputStream().write(HELLO);
      server.awaitHearing("hello");

      var unused =
          catchThrowable(
              () -> {
                client.startHandshake();
                client.getInputStream().read();
              });

      get(server.closed);
      assertThat(server.heard).isEqualTo("hello");
    }
  }

  @Test
  void aGoodbyeThatCutsAnAnswerShortIsNoFaultOfTls() throws IOException {
    try (SSLSocket client = connect("TLSv1.2", "localhost")) {
      client.startHandshake();
      client.shutdownOutput();
      server.say(HELLO);

      assertThat(get(server.closed)).isInstanceOf(EOFException.class);
      assertThat(warnings).isEmpty();
    }
  }

  @Test
  void noWorkIsDoneForAConnectionThatEndedWhileItWaited() throws IOException {
    var waiting = new CompletableFuture<Runnable>();
    handshakes = waiting::complete;
    try (SSLSocket client = connect("TLSv1.3", "localhost")) {
      var hello =
          new Thread(
              () -> {
                var unused = catchThrowable(client::startHandshake);
              });
      hello.start();
      Runnable work = get(waiting);
      server.act(socket -> socket.abort(new EOFException()));

      work.run();

      assertThat(credentialsRead).hasValue(0);
    }
  }

  private SSLSocket connect(String version, String name) throws IOException {
    SSLSocket client = TlsClient.of(OWN, CA).connect("https://127.0.0.1:" + listen());
    SSLParameters parameters = client.getSSLParameters();
    parameters.setProtocols(new String[] {version});
    parameters.setApplicationProtocols(new String[] {"h2"});
    parameters.setEndpointIdentificationAlgorithm("");
    // The JDK's own class would refuse most of these names.
    parameters.setServerNames(
        List.of(new SNIServerName(StandardConstants.SNI_HOST_NAME, name.getBytes(UTF_8)) {}));
    client.setSSLParameters(parameters);
    return client;
  }

  private int listen() throws IOException {
    Supplier<Credentials> own =
        () -> {
          credentialsRead.incrementAndGet();
          return OWN.credentials();
        };
    var tls =
        new Tls(
            "client",
            Optional.of(own),
            Optional.empty(),
            new Trust(new Trust.Listed("--ca", authorities), Set.of()),
            assertDoesNotThrow(() -> Protocols.of(false, List.of())),
            new TlsLog(line -> {}, warnings::add));
    Port port =
        Port.open(
            loops,
            new InetSocketAddress(InetAddress.getLoopbackAddress(), 0),
            socket -> {
              tls.accept(socket, handshakes, List.of("h2"), names::add);
              server.on(socket);
            });
    return ((InetSocketAddress) port.address()).getPort();
  }
}
