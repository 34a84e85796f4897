package dev.witan.support;

import static java.util.stream.Collectors.joining;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.typesafe.config.ConfigFactory;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.MaintenanceClient;
import dev.witan.wire.etcd.MoveLeaderRequest;
import dev.witan.wire.etcd.StatusRequest;
import dev.witan.wire.etcd.StatusResponse;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.grpc.GrpcClientSettings;
import org.awaitility.core.ConditionTimeoutException;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * Members in processes of their own, run from the packaged jar. Registered as a JUnit extension, it
 * adds the members' logs to a test's failure.
 */
public final class ProcessCluster implements AutoCloseable, AfterTestExecutionCallback {
  /** The deadline of calls made through a member's own clients. */
  private static final Duration DEADLINE = Duration.ofSeconds(20);

  private final Path directory;
  private final List<String> jvmOptions;
  private final List<String> extraFlags;
  private final List<Member> members;
  private final ActorSystem system;

  private ProcessCluster(int size, List<String> jvmOptions, List<String> extraFlags)
      throws IOException {
    this.jvmOptions = jvmOptions;
    this.directory = Files.createTempDirectory("witan-cluster-");
    this.extraFlags = extraFlags;
    this.members =
        IntStream.rangeClosed(1, size)
            .mapToObj(i -> new Member("m" + i))
            .collect(Collectors.toCollection(ArrayList::new));
    var quiet = ConfigFactory.parseString("pekko { loglevel = off, stdout-loglevel = off }");
    this.system = ActorSystem.create("clients", quiet);
  }

  /** Starts a cluster, and returns once it has a leader. */
  public static ProcessCluster start(int size, String... extraFlags) {
    return start(size, List.of(), extraFlags);
  }

  /** Likewise, with options that override those of the members' small JVMs. */
  public static ProcessCluster start(int size, List<String> jvmOptions, String... extraFlags) {
    ProcessCluster cluster = unstarted(size, jvmOptions, extraFlags);
    try {
      cluster.restartStopped();
      return cluster;
    } catch (RuntimeException | AssertionError e) {
      cluster.close();
      throw e;
    }
  }

  /** Gives the founders their names and ports, and starts none. */
  public static ProcessCluster unstarted(int size, List<String> jvmOptions, String... extraFlags) {
    try {
      return new ProcessCluster(size, jvmOptions, List.of(extraFlags));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  public List<Member> members() {
    return members;
  }

  /** Gives a name and ports to a member that has yet to be added and started. */
  public Member newMember() {
    members.add(new Member("m" + (members.size() + 1)));
    return Iterables.getLast(members);
  }

  public List<String> endpoints() {
    return members.stream().map(Member::endpoint).toList();
  }

  /** The system on which to create further clients. */
  public ActorSystem system() {
    return system;
  }

  /** Waits until all running members follow the same running member. */
  public Member leader() {
    try {
      return await()
          .atMost(Program.PATIENCE)
          .ignoreExceptions()
          .until(this::agreedLeader, Optional::isPresent)
          .orElseThrow();
    } catch (ConditionTimeoutException e) {
      throw new AssertionError("The members agree on no leader.\n" + logs(), e);
    }
  }

  public List<Member> followers() {
    Member leader = leader();
    return running().stream().filter(member -> !member.equals(leader)).toList();
  }

  /** Moves leadership to a running member, and waits until all follow it. */
  public void elect(Member member) {
    long id = member.status().getHeader().getMemberId();
    var move = MoveLeaderRequest.newBuilder().setTargetID(id).build();
    await(member.name + " leads")
        .atMost(Program.PATIENCE)
        .ignoreExceptions()
        .until(
            () -> {
              Member leader = leader();
              if (leader.equals(member)) return true;
              leader.maintenance.moveLeader(move).toCompletableFuture().join();
              return false;
            });
  }

  /** Sends SIGKILL to every member before it waits for any. */
  public void killAll() {
    running().forEach(member -> member.program.kill());
    members.forEach(Member::kill);
  }

  /** Starts every member that is not running, and waits for a leader. */
  public void restartStopped() {
    List<Member> stopped = members.stream().filter(member -> !member.isRunning()).toList();
    stopped.forEach(Member::launch);
    stopped.forEach(Member::connect);
    leader();
  }

  public String logs() {
    return members.stream().map(m -> "--- " + m.name + "\n" + m.log()).collect(joining());
  }

  @Override
  public void afterTestExecution(ExtensionContext test) {
    test.getExecutionException().ifPresent(e -> e.addSuppressed(new AssertionError(logs())));
  }

  @Override
  public void close() {
    killAll();
    system.terminate();
    try {
      MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private boolean hasFlag(String name) {
    return extraFlags.stream().anyMatch(flag -> flag.startsWith(name));
  }

  private List<Member> running() {
    return members.stream().filter(Member::isRunning).toList();
  }

  private Optional<Member> agreedLeader() {
    List<Member> running = running();
    List<StatusResponse> statuses = running.stream().map(Member::status).toList();
    long leader = statuses.get(0).getLeader();
    if (statuses.stream().anyMatch(status -> status.getLeader() != leader)) return Optional.empty();
    return IntStream.range(0, running.size())
        .filter(i -> leader != 0 && statuses.get(i).getHeader().getMemberId() == leader)
        .mapToObj(running::get)
        .findFirst();
  }

  /** One member, which keeps its ports and directory across restarts. */
  public final class Member {
    private final String name;
    private final int clientPort = Ports.free();
    private final int peerPort = Ports.free();
    private final int securePort = Ports.free();
    private final List<Program> runs = new ArrayList<>();
    private int advertisedPeerPort = peerPort;
    private Path jar = Program.JAR;
    private List<String> ownJvmOptions = List.of();
    private Program program;
    private volatile KVClient kv;
    private volatile MaintenanceClient maintenance;

    private Member(String name) {
      this.name = name;
    }

    public String name() {
      return name;
    }

    public int clientPort() {
      return clientPort;
    }

    public int peerPort() {
      return peerPort;
    }

    public String endpoint() {
      return "http://127.0.0.1:" + clientPort;
    }

    /** Open beside the plain one, if the cluster was given {@code --cert-file}. */
    public String secureEndpoint() {
      return "https://127.0.0.1:" + securePort;
    }

    public Path dataDir() {
      return directory.resolve(name);
    }

    public long pid() {
      return program.pid();
    }

    public boolean isRunning() {
      return program != null && program.isAlive();
    }

    /** The log of every run so far. */
    public String log() {
      return runs.stream().map(run -> run.out() + run.err()).collect(joining("(restarted)\n"));
    }

    public GrpcClientSettings clientSettings() {
      return GrpcClientSettings.connectToServiceAt("127.0.0.1", clientPort, system)
          .withTls(false)
          .withDeadline(DEADLINE);
    }

    /** A client of the current run. A restart replaces it, so that none waits out a backoff. */
    public KVClient kv() {
      return Objects.requireNonNull(kv, name + " has not started");
    }

    public StatusResponse status() {
      return maintenance.status(StatusRequest.getDefaultInstance()).toCompletableFuture().join();
    }

    /** Sends SIGKILL and waits for the end. */
    public void kill() {
      if (program != null) program.close();
      disconnect();
    }

    /** Sends SIGTERM and waits for the end. */
    public Program.Outcome terminate() {
      Program.Outcome outcome = program.terminate();
      disconnect();
      return outcome;
    }

    /** Starts the member again, killing it first if it runs, and waits for its client port. */
    public void restart(String... flags) {
      launch(flags);
      connect();
    }

    /** Starts the member, which is expected to stop by itself. */
    public Program.Outcome runToExit(String... flags) {
      launch(flags);
      return awaitExit();
    }

    public Program.Outcome awaitExit() {
      return program.awaitExit();
    }

    public Json json() {
      return new Json(endpoint());
    }

    /** Has the others dial a port that leads to the peer port. To be called before any start. */
    public void advertisePeerPort(int port) {
      advertisedPeerPort = port;
    }

    /** Chooses the program of its next starts. */
    public void runFrom(Path jar) {
      this.jar = jar;
    }

    /** Overrides the cluster's options at its next starts. */
    public void runWith(String... jvmOptions) {
      ownJvmOptions = List.of(jvmOptions);
    }

    /** Where the others reach this member. */
    public String peerUrl() {
      return peerUrl(advertisedPeerPort);
    }

    private String peerUrl(int port) {
      return (hasFlag("--peer-cert-file") ? "https" : "http") + "://127.0.0.1:" + port;
    }

    private void launch(String... flags) {
      kill();
      String founders = members.stream().map(m -> m.name + "=" + m.peerUrl()).collect(joining(","));
      var arguments = new ArrayList<>(List.of("server", "--name", name));
      arguments.add("--data-dir=" + dataDir());
      arguments.add(
          "--listen-client-urls="
              + (hasFlag("--cert-file") ? secureEndpoint() + "," : "")
              + endpoint());
      arguments.add("--listen-peer-urls=" + peerUrl(peerPort));
      arguments.add("--initial-cluster=" + founders);
      arguments.addAll(extraFlags);
      arguments.addAll(List.of(flags));
      ProcessBuilder command = Program.witan(jar, directory, arguments);
      command.command().addAll(command.command().indexOf("-jar"), jvmOptions);
      command.command().addAll(command.command().indexOf("-jar"), ownJvmOptions);
      program = Program.start(command);
      runs.add(program);
    }

    private void connect() {
      program.awaitThat(name + " listens", () -> Ports.isOpen(clientPort));
      kv = KVClient.create(clientSettings(), system);
      maintenance = MaintenanceClient.create(clientSettings(), system);
    }

    private void disconnect() {
      if (kv == null) return;
      kv.close();
      maintenance.close();
    }
  }
}
