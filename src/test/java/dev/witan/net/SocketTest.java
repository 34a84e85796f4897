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
import java.net.BindException;
import java.net.ConnectException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.time.Duration;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.TimeoutException;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.platform.commons.util.ExceptionUtils;

/** Sockets, and the ports that accept them. */
class SocketTest {
  private static final Duration FOR_EVER = Duration.ofDays(1);
  private static final byte[] HELLO = "hello".getBytes(UTF_8);

  @RegisterExtension final LogLines log = new LogLines();

  private final Loop loop = Loop.start("test", Runnable::run);
  private final Talker server = new Talker();
  private Port port;
  private java.net.Socket client;

  @BeforeEach
  void connect() throws IOException {
    port = listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), Ports.free()));
    client = Http2.connect(port.address().getPort());
    server.act(begun -> {});
  }

  @AfterEach
  void close() throws IOException {
    client.close();
    loop.close();
  }

  @Test
  void aProtocolIsAskedOnlyForWhatTheOtherEndTakesAndFinishesAfterAllOfIt() throws IOException {
    byte[] much = new byte[24 << 20];
    new Random(1).nextBytes(much);
    server.say(much);
    server.act(conduit -> conduit.finish(FOR_EVER));
    // Each of these is a round, in which it could write once more.
    for (int i = 0; i < 500; i++) server.act(Conduit::wantWrite);
    assertThat(server.bytesTaken).hasValueLessThan(much.length);

    assertThat(Arrays.mismatch(client.getInputStream().readAllBytes(), much)).isNegative();

    assertThat(server.closed).isNotDone();
    client.close();
    assertThat(get(server.closed)).isInstanceOf(EOFException.class);
  }

  @Test
  void aFinishedConnectionHearsNoMoreAndLingersOnlySoLong() throws IOException {
    server.act(conduit -> conduit.finish(Duration.ofMillis(50)));
    assertThat(client.getInputStream().read()).isNegative();
    client.getOutputStream().write(HELLO);

    get(server.closed);
    assertThat(server.heard).isEmpty();
  }

  @Test
  void nothingIsReadUntilTheProtocolWantsIt() throws IOException {
    server.act(conduit -> conduit.setReading(false));
    client.getOutputStream().write(HELLO);
    server.say(HELLO);
    assertThat(client.getInputStream().readNBytes(HELLO.length)).isEqualTo(HELLO);
    assertThat(server.heard).isEmpty();

    server.act(conduit -> conduit.setReading(true));

    server.awaitHearing("hello");
  }

  @Test
  void anEndThatSendsNoMoreCanStillBeAnswered() throws IOException {
    client.shutdownOutput();
    get(server.inputEnded);

    server.say(HELLO);
    server.act(conduit -> conduit.finish(FOR_EVER));

    assertThat(client.getInputStream().readAllBytes()).isEqualTo(HELLO);
    get(server.closed);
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
  void whatIsSaidWhileDiallingArrives() {
    var caller = new Talker();
    Socket.dial(loop, port.address(), caller::on);

    caller.say(HELLO);

    server.awaitHearing("hello");
  }

  @Test
  void aClosedPortRefusesAtOnceKeepsItsConnectionsAndCanBeOpenedAgain() throws IOException {
    assertThatThrownBy(() -> listen(port.address())).isInstanceOf(BindException.class);

    get(port.close());

    var caller = new Talker();
    Socket.dial(loop, port.address(), caller::on);
    assertThat(get(caller.closed))
        .isInstanceOf(ConnectException.class)
        .hasMessageContaining("refused");
    client.getOutputStream().write(HELLO);
    server.awaitHearing("hello");
    get(listen(port.address()).close());
  }

  @Test
  void theEndOfALoopEndsItsConnectionsItsPortsAndLateDials() {
    loop.close();

    assertThat(server.closed).isDone();
    assertThat(port.close()).isDone();
    var late = new Talker();
    var reason = new EOFException("it gave up as it began");
    Socket.dial(
        loop,
        port.address(),
        conduit -> {
          conduit.abort(reason);
          return late;
        });
    assertThat(late.closed).isCompletedWithValue(reason);
    assertThat(log.warnings()).isEmpty();
  }

  private Port listen(InetSocketAddress address) throws IOException {
    return Port.open(loop, address, (channel, remote) -> Socket.adopt(loop, channel, server::on));
  }
}
