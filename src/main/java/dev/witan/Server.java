package dev.witan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Suppliers;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.edge.ClientPortException;
import dev.witan.edge.DirectCalls;
import dev.witan.edge.Edge;
import dev.witan.edge.Limits;
import dev.witan.edge.Tokens;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.member.DeepStack;
import dev.witan.member.Ending;
import dev.witan.member.Member;
import dev.witan.member.MemberException;
import dev.witan.member.MemberLog;
import dev.witan.member.MemberStatus;
import dev.witan.member.Resources;
import dev.witan.member.Seat;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.TcpTransport;
import dev.witan.peer.Transport;
import dev.witan.raft.Configurations;
import dev.witan.raft.Remedies;
import dev.witan.store.MachineCatalog;
import dev.witan.tls.TlsException;
import java.net.URI;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Supplier;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import scala.concurrent.ExecutionContext;

/** One member with its ports, threads and data directory. Not public API. */
public final class Server implements AutoCloseable {
  /** Why the server stopped. The message is empty after {@link #close}. */
  public record Exit(boolean failed, String message) {}

  /** What the test kit puts between a member and the machine. */
  public interface Surroundings {
    /** Opens the peer ports. */
    interface Tcp {
      Transport bind() throws PeerPortException;
    }

    default Transport transport(Settings settings, Tcp tcp) throws PeerPortException {
      return tcp.bind();
    }

    /** What runs the actors of the named system, if not threads of its own. */
    default Optional<Executor> threads(String system) {
      return Optional.empty();
    }

    /** A system to use in place of both of its own, and to leave running. */
    default Optional<ActorSystem<Void>> sharedSystem() {
      return Optional.empty();
    }
  }

  private static final Duration DRAIN = Duration.ofSeconds(2);
  private static final Duration MIN_SILENCE = Duration.ofSeconds(2);

  /** Above the largest request that any member may be set to take. */
  private static final int MAX_PEER_FRAME_BYTES = 40 << 20;

  private static final int MAX_WAITING_SCANS = 4096;
  private static final int MAX_WAITING_LOGINS = 1024;

  // From the libraries' defaults alone, so that a host program's settings stay out. Resolving them
  // is slow, so it is done once.
  private static final Supplier<Config> RAFT_DEFAULTS =
      Suppliers.memoize(() -> overDefaults(ConfigFactory.empty()));
  private static final Supplier<Config> EDGE_CONFIG =
      Suppliers.memoize(() -> overDefaults(Edge.config()));

  /** What has been opened, the latest first. */
  private final Deque<Runnable> closers;

  private final Member member;
  private final Edge edge;
  private final Runnable dropClients;
  private final Duration handOver;
  private final CompletableFuture<Exit> exited = new CompletableFuture<>();

  private Server(
      Deque<Runnable> closers, Member member, Edge edge, Runnable dropClients, Duration handOver) {
    this.dropClients = dropClients;
    this.handOver = handOver;
    this.edge = edge;
    this.closers = closers;
    this.member = member;
  }

  /** Blocks until the data is recovered and the ports are open. A failure leaves nothing open. */
  public static Server start(Settings settings) throws StartupException {
    return start(settings, MachineCatalog.EMPTY);
  }

  /** The same, with state machines. */
  public static Server start(Settings settings, MachineCatalog machines) throws StartupException {
    return start(settings, machines, new Surroundings() {});
  }

  public static Server start(Settings settings, MachineCatalog machines, Surroundings surroundings)
      throws StartupException {
    var closers = new ArrayDeque<Runnable>();
    try {
      var server = open(settings, machines, surroundings, closers);
      var unused = server.member.ended().thenAccept(server::onEnded);
      return server;
    } catch (StorageException
        | PeerPortException
        | MemberException
        | ClientPortException
        | TlsException e) {
      closers.forEach(Runnable::run);
      throw new StartupException(e);
    } catch (StartupException | RuntimeException e) {
      closers.forEach(Runnable::run);
      throw e;
    }
  }

  /** Completes once the member has a leader. */
  public CompletionStage<Void> ready() {
    return member.ready();
  }

  /**
   * Completes once everything is closed, whether by {@link #close} or because the member stopped.
   */
  public CompletionStage<Exit> exited() {
    return exited.minimalCompletionStage();
  }

  public Member member() {
    return member;
  }

  public DirectCalls directCalls() {
    return edge.directCalls();
  }

  /** Hands over the lead, lets the calls under way end, then stops. */
  @Override
  public synchronized void close() {
    if (closers.isEmpty()) return;
    join(member.handOver(handOver));
    join(edge.close(DRAIN));
    release();
  }

  /** Stops as a killed process does: clients lose their connections, and nobody is told. */
  public synchronized void crash() {
    if (closers.isEmpty()) return;
    dropClients.run();
    release();
  }

  private void release() {
    for (Runnable closer; (closer = closers.poll()) != null; ) closer.run();
    Ending ending = join(member.ended());
    exited.complete(new Exit(ending.failed(), ending.message()));
  }

  private void onEnded(Ending unused) {
    // Closing waits for the actor system, so none of its threads can do it.
    new Thread(this::close, "witan-close").start();
  }

  private static Server open(
      Settings settings,
      MachineCatalog machines,
      Surroundings surroundings,
      Deque<Runnable> closers)
      throws StartupException,
          StorageException,
          PeerPortException,
          MemberException,
          ClientPortException,
          TlsException {
    var log = new MemberLog(settings.name());
    var tls = new TlsSetup(settings, log);
    Tokens tokens = Tokens.of(settings.security(), InstantSource.system());
    DataDirectory directory = DataDirectory.open(settings.dataDir());
    closers.push(directory::close);
    Standing standing =
        directory.owner().map(DataDirectory.Owner::standing).orElse(Standing.MEMBER);
    if (standing == Standing.DISCARDED) directory.erase();
    if (standing == Standing.DISCARDED || standing == Standing.REMOVED)
      throw new StartupException(Remedies.removed(directory.owner().orElseThrow().memberId()));
    var dataUnwanted = new AtomicBoolean();
    closers.push(
        () -> {
          if (dataUnwanted.get()) erase(directory, log);
        });
    ExecutorService blocking = Executors.newCachedThreadPool(threads("blocking"));
    closers.push(() -> shutDown(blocking));
    int halfTheCores = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    ExecutorService bulk = bounded("bulk", halfTheCores + 1, MAX_WAITING_SCANS);
    closers.push(() -> shutDown(bulk));
    ExecutorService passwords = bounded("bcrypt", halfTheCores, MAX_WAITING_LOGINS);
    closers.push(() -> shutDown(passwords));
    ActorSystem<Void> system =
        startSystem(
            "witan",
            directory.journalConfig().withFallback(RAFT_DEFAULTS.get()),
            surroundings,
            closers);
    // With threads, timers and a selector of their own, clients cannot hold up a heartbeat.
    ActorSystem<Void> clients = startSystem("witan-edge", EDGE_CONFIG.get(), surroundings, closers);
    Duration silence =
        Collections.max(List.of(MIN_SILENCE, settings.electionTimeout().multipliedBy(2)));
    Transport transport =
        surroundings.transport(
            settings,
            () ->
                TcpTransport.bind(
                    system,
                    settings.listenPeerUrls(),
                    silence,
                    MAX_PEER_FRAME_BYTES,
                    blocking,
                    tls.peers));
    closers.push(() -> join(transport.close()));

    Member member =
        Member.start(
            system,
            clients.executionContext(),
            new Resources(
                settings,
                directory,
                transport,
                blocking,
                log,
                machines.withDeepStack(DeepStack::run),
                new Seat.Recorded()));
    closers.push(
        () -> {
          join(member.stop());
          dataUnwanted.set(member.isDataUnwanted());
        });
    tls.measure(member.metrics());
    Edge edge =
        Edge.bind(
            clients,
            member,
            settings,
            new Edge.Executors(bulk, passwords, blocking),
            new Edge.Security(tls.clients, tokens, Limits.of(Runtime.getRuntime().maxMemory())));

    MemberStatus status = member.status();
    log.info(
        "Member %s (%s) has %d committed entries in %s, on %s"
            .formatted(
                settings.name(),
                Configurations.hex(status.id()),
                status.commitIndex(),
                directory.path(),
                directory.engine()));
    log.info(
        "Serving clients on %s and peers on %s"
            .formatted(urls(settings.listenClientUrls()), urls(settings.listenPeerUrls())));
    tls.warnOfOpenPorts();
    member.begin();
    Runnable dropClients =
        surroundings.sharedSystem().isPresent()
            ? () -> join(edge.close(Duration.ZERO))
            : () -> terminate(clients);
    return new Server(
        closers, member, edge, dropClients, settings.electionTimeout().multipliedBy(2));
  }

  private static void erase(DataDirectory directory, MemberLog log) {
    try {
      directory.erase();
      log.info("Deleted the data in " + directory.path());
    } catch (StorageException e) {
      log.warn(requireNonNull(e.getMessage()));
    }
  }

  private static Config overDefaults(Config own) {
    ClassLoader loader = Server.class.getClassLoader();
    return own.withFallback(ConfigFactory.parseResources(loader, "witan-system.conf"))
        .withFallback(ConfigFactory.parseResources(loader, "reference.conf"))
        .resolve();
  }

  private static ActorSystem<Void> startSystem(
      String name, Config config, Surroundings surroundings, Deque<Runnable> closers) {
    if (surroundings.sharedSystem().isPresent()) return surroundings.sharedSystem().get();
    var setup =
        BootstrapSetup.create(
            Optional.of(OwnClasses.LOADER),
            Optional.of(config.resolve()),
            surroundings.threads(name).map(ExecutionContext::fromExecutor));
    ActorSystem<Void> system = ActorSystem.create(Behaviors.empty(), name, setup);
    closers.push(() -> terminate(system));
    return system;
  }

  private static void terminate(ActorSystem<?> system) {
    system.terminate();
    join(system.getWhenTerminated());
  }

  private static ExecutorService bounded(String job, int threads, int waiting) {
    return new ThreadPoolExecutor(
        threads, threads, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(waiting), threads(job));
  }

  private static ThreadFactory threads(String job) {
    return new ThreadFactoryBuilder().setNameFormat("witan-" + job + "-%d").setDaemon(true).build();
  }

  private static void shutDown(ExecutorService executor) {
    executor.shutdownNow();
    var unused = Uninterruptibles.awaitTerminationUninterruptibly(executor, DRAIN);
  }

  private static String urls(List<URI> urls) {
    return urls.isEmpty() ? "no port" : urls.stream().map(URI::toString).collect(joining(", "));
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }
}
