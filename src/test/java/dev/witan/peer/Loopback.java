package dev.witan.peer;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnknownFieldSet;
import dev.witan.net.Loops;
import dev.witan.net.Resolver;
import dev.witan.support.NoTls;
import dev.witan.tls.Tls;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.BiFunction;
import org.awaitility.Awaitility;
import org.awaitility.core.ConditionFactory;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.slf4j.LoggerFactory;

/** Runs transports on loopback, and fails a test that logs a warning it did not claim. */
final class Loopback implements BeforeEachCallback, AfterEachCallback {
  static final int MAX_FRAME = 16 << 20;
  static final Duration PATIENT = Duration.ofSeconds(20);
  static final Duration HASTY = Duration.ofMillis(600);
  static final InetAddress LOCAL = InetAddress.getLoopbackAddress();

  private static final int PADDING_FIELD = 9999;
  private static final Logger ROOT = (Logger) LoggerFactory.getLogger(Logger.ROOT_LOGGER_NAME);

  final ExecutorService blocking = Executors.newCachedThreadPool();
  final Queue<String> warnings = new ConcurrentLinkedQueue<>();
  Loops loop;
  Resolver resolver = Resolver.SYSTEM;
  Tls tls = NoTls.TLS;
  Duration silence = PATIENT;
  Duration stall = PATIENT;

  private final Level usualLevel = ROOT.getLevel();
  private final List<AutoCloseable> resources = new ArrayList<>();
  private final AppenderBase<ILoggingEvent> appender =
      new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent event) {
          if (event.getLevel().isGreaterOrEqual(Level.WARN)) {
            warnings.add(event.getFormattedMessage());
          }
        }
      };

  interface SnapshotHandler {
    void handle(Envelope offer, InputStream bytes) throws IOException;
  }

  /** A transport, and what its listener heard. */
  static final class Node implements Transport.Listener {
    final TcpTransport transport;
    final BlockingQueue<Envelope> inbox = new LinkedBlockingQueue<>();
    final BlockingQueue<Envelope> arrivals = new LinkedBlockingQueue<>();
    final BlockingQueue<String> events = new LinkedBlockingQueue<>();
    volatile BiFunction<List<Envelope>, Transport.Link, CompletionStage<?>> onRead =
        (envelopes, link) -> PeerConnection.Receiver.READY;
    volatile SnapshotHandler onSnapshot = (offer, bytes) -> {};

    Node(TcpTransport transport) {
      this.transport = transport;
    }

    InetSocketAddress address() {
      return (InetSocketAddress) transport.addresses().get(0);
    }

    URI url() {
      return Loopback.url(address().getAddress().getHostAddress(), address().getPort());
    }

    void dial(long id, URI... urls) throws InterruptedException {
      transport.setPeers(Map.of(id, List.of(urls)));
      assertThat(next(events)).isEqualTo("connected " + id);
    }

    void echo() {
      onRead =
          (envelopes, link) -> {
            envelopes.forEach(envelope -> link.send(envelope, Transport.Lane.CONTROL));
            return PeerConnection.Receiver.READY;
          };
    }

    @Override
    public CompletionStage<?> received(List<Envelope> envelopes, Transport.Link link) {
      inbox.addAll(envelopes);
      return onRead.apply(envelopes, link);
    }

    @Override
    public void arriving(Envelope sender) {
      arrivals.add(sender);
    }

    @Override
    public void connected(long peer) {
      events.add("connected " + peer);
    }

    @Override
    public void refused(long peer) {
      events.add("refused " + peer);
    }

    @Override
    public void snapshot(Envelope offer, InputStream bytes) throws IOException {
      onSnapshot.handle(offer, bytes);
    }
  }

  @Override
  public void beforeEach(ExtensionContext context) {
    loop = new Loops("peers", 1);
    if (!ROOT.isWarnEnabled()) ROOT.setLevel(Level.WARN);
    appender.start();
    ROOT.addAppender(appender);
  }

  @Override
  public void afterEach(ExtensionContext context) throws Exception {
    try {
      stop();
    } finally {
      ROOT.detachAppender(appender);
      ROOT.setLevel(usualLevel);
    }
    assertThat(warnings).isEmpty();
  }

  void stop() throws Exception {
    for (AutoCloseable resource : resources) resource.close();
    resources.clear();
    blocking.shutdown();
    assertThat(blocking.awaitTermination(10, SECONDS)).as("no thread stays blocked").isTrue();
    loop.close();
  }

  Node node() throws PeerPortException {
    return node(url("127.0.0.1", 0));
  }

  Node node(URI... urls) throws PeerPortException {
    var transport =
        new TcpTransport(loop, List.of(urls), silence, stall, MAX_FRAME, blocking, tls, resolver);
    resources.add(() -> get(transport.close()));
    var node = new Node(transport);
    transport.start(node);
    return node;
  }

  <T extends AutoCloseable> T closeLater(T resource) {
    resources.add(0, resource);
    return resource;
  }

  Socket socketTo(Node node) throws IOException {
    var socket = closeLater(new Socket(node.address().getAddress(), node.address().getPort()));
    socket.setSoTimeout(10_000);
    return socket;
  }

  ServerSocket server() throws IOException {
    var server = closeLater(new ServerSocket(0, 50, LOCAL));
    server.setSoTimeout(10_000);
    return server;
  }

  static URI url(String host, int port) {
    return URI.create("http://" + host + ":" + port);
  }

  /** The term numbers it. */
  static Envelope envelope(long to, long number) {
    return Envelope.newBuilder().setTo(to).setTerm(number).build();
  }

  static Envelope envelope(long to, long number, ByteString padding) {
    var field = UnknownFieldSet.Field.newBuilder().addLengthDelimited(padding).build();
    return envelope(to, number).toBuilder()
        .setUnknownFields(UnknownFieldSet.newBuilder().addField(PADDING_FIELD, field).build())
        .build();
  }

  /** What a peer writes to send one envelope on a new connection. */
  static byte[] opening(Envelope envelope) throws IOException {
    var outbox = new Outbox();
    outbox.offer(Frame.of(envelope), Transport.Lane.CONTROL);
    return Bytes.concat(Preamble.ENVELOPES.bytes(), outbox.take());
  }

  static ByteString zeros(int count) {
    return ByteString.copyFrom(new byte[count]);
  }

  static <T> T next(BlockingQueue<T> queue) throws InterruptedException {
    T next = queue.poll(15, SECONDS);
    assertThat(next).as("something arrives").isNotNull();
    return next;
  }

  static <T> T get(CompletionStage<T> stage) throws Exception {
    CompletableFuture<T> future = stage.toCompletableFuture();
    return future.get(15, SECONDS);
  }

  static ConditionFactory await() {
    return Awaitility.await().pollInSameThread().pollInterval(Duration.ofMillis(10));
  }
}
