package dev.witan.edge;

import static dev.witan.support.Waits.eventually;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.edge.auth.SimpleTokens;
import dev.witan.edge.auth.Tokens;
import dev.witan.edge.limits.Limits;
import dev.witan.memory.HeapShares;
import dev.witan.net.Loops;
import dev.witan.support.Errors;
import dev.witan.support.Json;
import dev.witan.support.NoTls;
import dev.witan.support.Ports;
import dev.witan.support.Rpc;
import dev.witan.tls.Tls;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.ProtoUtils;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;

/** Gives each test a fresh member behind an edge, and grpc-java as its client. */
public abstract class EdgeFixture {
  public static final int MAX_REQUEST_BYTES = 100_000;
  public static final int MAX_MESSAGE_BYTES = MAX_REQUEST_BYTES + 512 * 1024;
  public static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(60);

  public static ActorTestKit kit;
  static Loops loops;

  public final InMemoryMember member = new InMemoryMember();
  public final AtomicInteger bulkTasks = new AtomicInteger();
  public volatile boolean bulkIsFull;

  /** If set, it takes the slow work, for the test to run. */
  public volatile Queue<Runnable> heldBulk;

  public Tokens tokens = new SimpleTokens(Duration.ofMinutes(5), InstantSource.system());
  public Limits limits = Limits.of(new HeapShares(4L << 30), 0);
  public Tls tls = NoTls.withOwnLog();
  public CallOptions callOptions = CallOptions.DEFAULT;
  public Edge edge;
  public int port;
  public Rpc rpc;
  private ManagedChannel channel;

  @BeforeAll
  static void startSystem() {
    loops = new Loops("edge", 2);
    kit =
        ActorTestKit.create(
            Edge.config().withFallback(ConfigFactory.parseString("pekko.loglevel = INFO")));
  }

  @AfterAll
  static void stopSystem() {
    kit.shutdownTestKit();
    loops.close();
  }

  @BeforeEach
  void open() throws Exception {
    open(settings());
  }

  /** Replaces the edge with one that has other settings. */
  public void reopen(Settings settings) throws Exception {
    close();
    open(settings);
  }

  private void open(Settings settings) throws Exception {
    edge = bind(settings, "http://127.0.0.1:" + Ports.free());
    port = portOf(edge);
    rpc = new Rpc(port);
    channel =
        Grpc.newChannelBuilderForAddress("127.0.0.1", port, InsecureChannelCredentials.create())
            .build();
  }

  @AfterEach
  void close() throws Exception {
    channel.shutdownNow();
    rpc.close();
    edge.close(Duration.ZERO).toCompletableFuture().get(20, SECONDS);
  }

  public Settings settings() {
    return Settings.defaults()
        .with("max-request-bytes", MAX_REQUEST_BYTES)
        .with("election-timeout", REQUEST_TIMEOUT.minusSeconds(5).dividedBy(2));
  }

  public Edge bind(String... urls) throws ClientPortException {
    return bind(settings(), urls);
  }

  private Edge bind(Settings settings, String... urls) throws ClientPortException {
    // Each edge registers its own metrics.
    member.metrics = new PrometheusRegistry();
    return Edge.bind(
        kit.system(),
        member,
        settings.with("listen-client-urls", List.of(urls)),
        new Edge.Executors(
            loops,
            this::runBulk,
            kit.system().executionContext(),
            this::runBulk,
            kit.system().executionContext(),
            kit.system().executionContext(),
            task -> new Thread(task).start()),
        new Edge.Security(tls, tokens, limits));
  }

  static int portOf(Edge edge) {
    return ((InetSocketAddress) edge.addresses().get(0)).getPort();
  }

  private void runBulk(Runnable task) {
    if (bulkIsFull || (heldBulk != null && !heldBulk.offer(task))) {
      throw new RejectedExecutionException();
    }
    if (heldBulk != null) return;
    bulkTasks.incrementAndGet();
    kit.system().executionContext().execute(task);
  }

  public static ByteString bytes(String text) {
    return ByteString.copyFromUtf8(text);
  }

  public static PutRequest putOf(String key, String value) {
    return PutRequest.newBuilder().setKey(bytes(key)).setValue(bytes(value)).build();
  }

  public PutResponse put(PutRequest request) throws Exception {
    return call("KV/Put", request, PutResponse.getDefaultInstance());
  }

  public <R extends Message> R call(String method, Message request, R prototype) throws Exception {
    return start(method, request, prototype).get(20, SECONDS);
  }

  public <R extends Message> CompletableFuture<R> start(
      String method, Message request, R prototype) {
    var call =
        channel.newCall(
            MethodDescriptor.newBuilder(
                    ProtoUtils.marshaller(request), ProtoUtils.marshaller(prototype))
                .setType(MethodDescriptor.MethodType.UNARY)
                .setFullMethodName("etcdserverpb." + method)
                .build(),
            callOptions);
    var outcome = new CompletableFuture<R>();
    call.start(
        new ClientCall.Listener<R>() {
          private R response;

          @Override
          public void onMessage(R message) {
            response = message;
          }

          @Override
          public void onClose(Status status, Metadata trailers) {
            if (status.isOk()) {
              outcome.complete(response);
            } else {
              outcome.completeExceptionally(status.asRuntimeException());
            }
          }
        },
        new Metadata());
    call.request(1);
    call.sendMessage(request);
    call.halfClose();
    return outcome;
  }

  /** The error that a call ends with, or null if it succeeds. */
  public static RpcError errorOf(ThrowingCallable call) {
    var failure = catchThrowableOfType(ExecutionException.class, call);
    if (failure == null) {
      return null;
    }
    Status status = ((StatusRuntimeException) failure.getCause()).getStatus();
    return Errors.sent(status.getCode(), status.getDescription());
  }

  public Json json() {
    return new Json("http://127.0.0.1:" + port);
  }

  /** How much of a limit the clients take, from 0 to 1. */
  public double taken(String limit) {
    return member.metrics.scrape("witan_client_limit_used_ratio"::equals).stream()
        .flatMap(metric -> ((GaugeSnapshot) metric).getDataPoints().stream())
        .filter(point -> point.getLabels().get("limit").equals(limit))
        .findFirst()
        .orElseThrow()
        .getValue();
  }

  public void awaitNothingTaken() {
    for (String limit : List.of("requests", "answers", "streams", "calls", "unread"))
      eventually("the return of the " + limit).until(() -> taken(limit), share -> share == 0);
  }
}
