package dev.witan.net;

import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.support.Http2;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import dev.witan.support.Talker;
import java.io.EOFException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.net.SocketException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.platform.commons.util.ExceptionUtils;

/** Sockets, and the ports that accept them. */
class SocketTest {
  private static final Duration FOR_EVER = Duration.ofDays(1);
  private static final byte[] HELLO = "hello".getBytes(UTF_8);

  @RegisterExtension final LogLines log = new LogLines();

  private final Loops loops = new Loops("test", 1);
  private final Talker server = new Talker();
  private Port port;
  private java.net.Socket client;

  @BeforeEach
  void connect() throws IOException {
    int number = Ports.free();
    port =
        Port.open(
            loops, new InetSocketAddress(InetAddress.getLoopbackAddress(), number), server::on);
    client = Http2.connect(number);
    server.act(socket -> socket.setLinger(FOR_EVER));
  }

  @AfterEach
  void close() throws IOException {
    client.close();
    loops.close();
  }

  @Test
  void aCloseLosesNothingThoughInputIsUnread() throws IOException {
    byte[] much = new byte[24 << 20];
    new Random(1).nextBytes(much);
    server.act(socket -> socket.setReading(false));
    client.getOutputStream().write(HELLO);
    server.say(much);
    server.hangUp();

    assertThat(Arrays.mismatch(client.getInputStream().readAllBytes(), much)).isNegative();
    assertThat(server.closed).isNotDone();
    client.close();
    assertThat(get(server.closed)).isInstanceOf(EOFException.class);
    assertThat(server.heard).isEmpty();
  }

  @Test
  void aClosedConnectionHearsNoMoreAndLingersOnlySoLong() throws IOException {
    server.act(socket -> socket.setLinger(Duration.ofMillis(50)));
    server.hangUp();
    assertThat(client.getInputStream().read()).isNegative();
    client.getOutputStream().write(HELLO);
    get(server.closed);
    assertThat(server.heard).isEmpty();
  }

  @Test
  void nothingIsReadUntilTheProtocolWantsItWhateverADecoderAsksFor() throws IOException {
    server.act(socket -> socket.setReading(false));
    server.act(socket -> socket.channel().read());
    client.getOutputStream().write(HELLO);
    server.say(HELLO);
    assertThat(client.getInputStream().readNBytes(HELLO.length)).isEqualTo(HELLO);
    assertThat(server.heard).isEmpty();

    server.act(socket -> socket.setReading(true));
    server.awaitHearing("hello");
  }

  @Test
  void nothingIsReadWhileWorkRunsAside() throws IOException {
    var waiting = new CompletableFuture<Runnable>();
    server.act(socket -> socket.runAside(() -> {}, waiting::complete));
    client.getOutputStream().write(HELLO);
    server.say(HELLO);
    assertThat(client.getInputStream().readNBytes(HELLO.length)).isEqualTo(HELLO);
    assertThat(server.heard).isEmpty();

    get(waiting).run();
    server.awaitHearing("hello");
  }

  @Test
  void anEndThatDoesNotReadIsNotReadUntilItDoes() throws IOException {
    byte[] much = new byte[24 << 20];
    server.act(socket -> socket.limitBacklog(1 << 10));
    server.say(much);
    client.getOutputStream().write(HELLO);
    client.getInputStream().skipNBytes(1 << 20);
    assertThat(server.heard).isEmpty();

    client.getInputStream().skipNBytes(much.length - (1 << 20));
    server.awaitHearing("hello");
  }

  @Test
  void whateverAProtocolThrowsResetsItsConnection() throws IOException {
    var fault = new TimeoutException();
    server.onBytes = () -> ExceptionUtils.throwAsUncheckedException(fault);
    client.getOutputStream().write(HELLO);

    assertThat(get(server.closed)).isSameAs(fault);
    assertThatThrownBy(() -> client.getInputStream().read()).isInstanceOf(SocketException.class);
    log.await("internal fault");
  }

  @Test
  void aClosedPortRefusesAtOnceKeepsItsConnectionsAndCanBeOpenedAgain() throws IOException {
    assertThatThrownBy(() -> listen(port.address())).hasMessageContaining("in use");
    get(port.close());

    assertThat(get(dial(port.address()).closed))
        .isInstanceOf(ConnectException.class)
        .hasMessageContaining("refused");
    client.getOutputStream().write(HELLO);
    server.awaitHearing("hello");
    get(listen(port.address()).close());
  }

  @Test
  void aUnixSocketReplacesOnlyAStaleSocketAndIsDeletedAtItsClose(@TempDir Path folder)
      throws IOException {
    var address = UnixDomainSocketAddress.of(folder.resolve("localhost:2379"));
    Files.writeString(address.getPath(), "precious");
    assertThatThrownBy(() -> listen(address)).hasMessageContaining("is no socket");
    assertThat(address.getPath()).hasContent("precious");
    Files.delete(address.getPath());
    try (var other = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      other.bind(address);
      assertThatThrownBy(() -> listen(address)).hasMessageContaining("in use");
    }

    var listener = new Talker();
    Port unix = Port.open(loops, address, listener::on);
    Talker caller = dial(address);
    listener.say(HELLO);
    caller.awaitHearing("hello");

    get(unix.close());
    assertThat(address.getPath()).doesNotExist();
  }

  @Test
  void theEndOfALoopEndsItsConnectionsItsPortsAndLateDials() {
    loops.close();

    assertThat(server.closed).isDone();
    assertThat(port.close()).isDone();
    assertThat(dial(port.address()).closed).isDone();
    assertThat(log.warnings()).isEmpty();
  }

  private Port listen(SocketAddress address) throws IOException {
    return Port.open(loops, address, socket -> {});
  }

  private Talker dial(SocketAddress address) {
    var caller = new Talker();
    Socket.dial(loops.next(), address, caller::on, caller.closed::complete);
    return caller;
  }
}
