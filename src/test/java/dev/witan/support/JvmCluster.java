package dev.witan.support;

import static java.util.stream.Collectors.joining;
import static org.awaitility.Awaitility.await;

import com.typesafe.config.ConfigFactory;
import dev.witan.Server;
import dev.witan.StartupException;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipOutcome.Ok;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Settings;
import dev.witan.api.TlsSettings;
import dev.witan.member.Member;
import dev.witan.member.MemberStatus;
import dev.witan.raft.Configurations;
import dev.witan.wire.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.grpc.GrpcClientSettings;
import org.awaitility.core.ConditionFactory;
import org.jspecify.annotations.Nullable;

/**
 * Whole members in this JVM, with real sockets and journals. One thread at a time may start and
 * stop them. Settings are named, and their values written, as flags are. A port that the cluster is
 * given a certificate for uses TLS.
 */
public final class JvmCluster implements AutoCloseable {
  /** Only ever used up by a test that fails. */
  public static final Duration PATIENCE = Duration.ofSeconds(40);

  // Starts and hand-overs go at the heartbeat's pace, so the election timeout can be generous.
  private static final Settings TICKS =
      Settings.defaults().with("heartbeat-interval", "30ms").with("election-timeout", "800ms");

  private final Path directory;
  private final Settings common;
  private final List<Node> nodes = new CopyOnWriteArrayList<>();
  private @Nullable ActorSystem clients;

  private JvmCluster(Path directory, Settings common) {
    this.directory = directory;
    this.common = common;
  }

  public static JvmCluster start(Path directory, int size) {
    return start(directory, size, Map.of());
  }

  /** Founds a cluster with its data under {@code directory}, and waits for its leader. */
  public static JvmCluster start(Path directory, int size, Map<String, ?> settings) {
    var cluster = new JvmCluster(directory, with(TICKS, settings));
    try {
      for (int i = 0; i < size; i++) cluster.newNode();
      String founders = initialCluster(cluster.nodes);
      cluster.nodes.forEach(node -> node.start(Map.of("initial-cluster", founders)));
      cluster.nodes.forEach(node -> get(node.server().ready()));
      cluster.leader();
      return cluster;
    } catch (RuntimeException e) {
      cluster.close();
      throw e;
    }
  }

  /** The members that run and do not know themselves removed, the oldest first. */
  public List<Node> members() {
    return nodes.stream().filter(node -> node.isRunning() && !node.status().isRemoved()).toList();
  }

  /** Waits until all of {@link #members} follow the same one among them. */
  public Node leader() {
    return eventually("a leader").until(this::agreedLeader, Optional::isPresent).orElseThrow();
  }

  public List<Node> followers() {
    Node leader = leader();
    return members().stream().filter(node -> node != leader).toList();
  }

  /** Adds a voter, starts it and waits for its promotion. */
  public Node grow() {
    Node node = newNode();
    long id =
        members().get(0).change(new MembershipChange.AddVoter(List.of(node.peerUrl))).memberId();
    join(node);
    eventually("the promotion of " + node)
        .until(() -> Configurations.isVoter(node.status().configuration(), id));
    return node;
  }

  /** Sets aside a name, ports and a directory. Add its peer URL, then {@link #join} it. */
  public Node newNode() {
    var node = new Node("m" + (nodes.size() + 1));
    nodes.add(node);
    return node;
  }

  /** Starts a node that has been added to the cluster. */
  public void join(Node node) {
    String peers = initialCluster(Stream.concat(members().stream(), Stream.of(node)).toList());
    node.start(Map.of("initial-cluster", peers, "initial-cluster-state", "existing"));
    get(node.server().ready());
  }

  /** An actor system for gRPC clients, which ends with the cluster. */
  public synchronized ActorSystem system() {
    if (clients == null) {
      clients =
          ActorSystem.create(
              "clients",
              ConfigFactory.parseString("pekko { loglevel = OFF, stdout-loglevel = OFF }"));
    }
    return clients;
  }

  @Override
  public synchronized void close() {
    if (clients != null) {
      clients.terminate();
      get(clients.getWhenTerminated());
    }
    killAll();
  }

  /** Stops every member at once, with no hand-over. */
  public void killAll() {
    List<Server> running = nodes.stream().filter(Node::isRunning).map(Node::server).toList();
    running.forEach(server -> get(server.member().stop()));
    running.forEach(Server::close);
  }

  public static ConditionFactory eventually(String what) {
    return await(what).atMost(PATIENCE).pollInterval(Duration.ofMillis(5)).pollInSameThread();
  }

  public static <T> T get(CompletionStage<T> stage) {
    return stage
        .toCompletableFuture()
        .copy()
        .orTimeout(2 * PATIENCE.toSeconds(), TimeUnit.SECONDS)
        .join();
  }

  /** The value of a call that must succeed. */
  public static <T> T ok(CompletionStage<Result<T>> call) {
    Result<T> result = get(call);
    if (result instanceof Result.Ok<T> ok) return ok.value();
    throw new AssertionError("The call failed: " + result);
  }

  private Optional<Node> agreedLeader() {
    List<Node> members = members();
    return members.stream()
        .filter(leader -> members.stream().allMatch(node -> node.status().leader() == leader.id()))
        .findAny();
  }

  private static String url(TlsSettings tls, int port) {
    return (tls.hasCertificate() ? "https" : "http") + "://127.0.0.1:" + port;
  }

  private static String initialCluster(List<Node> nodes) {
    return nodes.stream().map(node -> node.name + "=" + node.peerUrl).collect(joining(","));
  }

  private static Settings with(Settings base, Map<String, ?> changes) {
    return Settings.of(
        changes.entrySet().stream()
            .map(
                change ->
                    ConfigFactory.parseMap(
                        Map.of("witan." + change.getKey(), change.getValue().toString())))
            .reduce(base.toConfig(), (earlier, later) -> later.withFallback(earlier)));
  }

  /** One member, which keeps its ports and data through restarts. */
  public final class Node {
    private final String name;
    private final int clientPort = Ports.free();
    private final String peerUrl = url(common.security().peerTls(), Ports.free());
    private Settings settings;
    private volatile @Nullable Server server;

    private Node(String name) {
      this.name = name;
      settings =
          common
              .with("name", name)
              .with("data-dir", dataDir())
              .with("listen-client-urls", endpoint())
              .with("listen-peer-urls", peerUrl);
    }

    public String name() {
      return name;
    }

    public long id() {
      return status().id();
    }

    public int clientPort() {
      return clientPort;
    }

    /** The client URL. */
    public String endpoint() {
      return url(common.security().clientTls(), clientPort);
    }

    public String peerUrl() {
      return peerUrl;
    }

    public Path dataDir() {
      return directory.resolve(name);
    }

    public List<Path> snapshots() throws IOException {
      try (Stream<Path> files = Files.list(dataDir().resolve("snapshots"))) {
        return files.filter(file -> file.toString().endsWith(".snap")).toList();
      }
    }

    /** For a client of any service on the client port, made with {@link #system}. */
    public GrpcClientSettings clientSettings() {
      return GrpcClientSettings.connectToServiceAt("127.0.0.1", clientPort, system())
          .withTls(false)
          .withDeadline(PATIENCE);
    }

    /** The latest run, which may have ended. */
    public Server server() {
      return Objects.requireNonNull(server, name + " has never been started");
    }

    public Member member() {
      return server().member();
    }

    public MemberStatus status() {
      return member().status();
    }

    public boolean isRunning() {
      return server != null && !server().exited().toCompletableFuture().isDone();
    }

    /** Makes a membership call that must succeed, repeating it while waiting can help. */
    public Ok change(MembershipChange change) {
      var request = MembershipRequest.of(change).withRequestId(UUID.randomUUID().toString());
      MembershipOutcome outcome =
          eventually(change + " at " + name)
              .until(() -> get(member().changeMembership(request, false)), JvmCluster::isFinal);
      if (outcome instanceof Ok ok) return ok;
      throw new AssertionError(change + " at " + name + " ended as " + outcome);
    }

    /** Stops as on SIGTERM, handing over the lead. */
    public void stop() {
      server().close();
    }

    /** Stops with no hand-over, and fails the calls under way. */
    public void kill() {
      get(member().stop());
      server().close();
    }

    /** Starts again after a stop. It does not wait for a leader. */
    public void start() {
      start(Map.of());
    }

    /** Starts with changed settings, which later starts keep. */
    public void start(Map<String, ?> changes) {
      settings = with(settings, changes);
      try {
        server = Server.start(settings);
      } catch (StartupException e) {
        throw new IllegalStateException(name + " did not start: " + e.getMessage(), e);
      }
    }

    public void restart() {
      stop();
      start();
    }

    @Override
    public String toString() {
      return name;
    }
  }

  /** Whether repeating the call would be pointless. */
  public static boolean isFinal(MembershipOutcome outcome) {
    return outcome instanceof Ok
        || (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refusal
            && !refusal.retryable());
  }
}
