package dev.witan.server;

import static java.util.Objects.requireNonNull;

import dev.witan.api.Settings;
import dev.witan.bootstrap.JoinStrategy;
import dev.witan.bootstrap.discovery.DiscoveryLoop;
import dev.witan.bootstrap.join.Joiner;
import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.edge.ClientPortException;
import dev.witan.edge.Edge;
import dev.witan.edge.auth.Tokens;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.method.DirectCalls;
import dev.witan.engine.StoreFiles;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.member.Ending;
import dev.witan.member.FounderGuard;
import dev.witan.member.Member;
import dev.witan.member.apply.DeepStack;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.start.MemberException;
import dev.witan.member.start.Resources;
import dev.witan.member.start.StartIdentity;
import dev.witan.memory.HeapShares;
import dev.witan.net.Loop;
import dev.witan.net.Loops;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.TcpTransport;
import dev.witan.peer.Transport;
import dev.witan.raft.IdentityRemedies;
import dev.witan.raft.config.Configurations;
import dev.witan.server.Server.TestHooks;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.tls.TlsException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ExecutorService;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * One run of a member, with its ports, threads and data directory. A process that joins or uses
 * discovery has several: who a member is gets settled as it starts, and never changes while it
 * runs.
 */
final class MemberRun {
  /** What all the runs of a server share. */
  record Dependencies(
      Settings settings,
      MachineCatalog machines,
      TestHooks hooks,
      TlsSetup tls,
      MemberLog log,
      Optional<DiscoveryLoop> discovery) {}

  private static final Duration DRAIN = Duration.ofSeconds(2);

  /** Enough to answer a probe that is under way. */
  private static final Duration BRIEF_DRAIN = Duration.ofMillis(250);

  private static final Duration MIN_SILENCE = Duration.ofSeconds(2);

  /** What a frame may hold beside the largest request. */
  private static final int PEER_FRAME_SLACK_BYTES = 8 << 20;

  private static final int MAX_WAITING_SCANS = 1 << 16;
  private static final int MAX_WAITING_LOGINS = 1024;
  private static final int MAX_WAITING_HANDSHAKES = 1 << 16;
  private static final int MAX_CLIENT_LOOPS = 8;

  private final Dependencies dependencies;

  /** What has been opened, the latest first. */
  private final Deque<Runnable> closers;

  private final JoinStrategy joining;
  private final Member member;
  private final Edge edge;
  private final DirectCalls directCalls;

  private volatile boolean served;
  private boolean setAside;

  /** Blocks until the data is recovered and the ports are open. A failure leaves nothing open. */
  static MemberRun open(Dependencies dependencies, StartIdentity identity) throws StartupException {
    var closers = new ArrayDeque<Runnable>();
    try {
      return new MemberRun(dependencies, identity, closers);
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

  private MemberRun(Dependencies dependencies, StartIdentity identity, Deque<Runnable> closers)
      throws StartupException,
          StorageException,
          PeerPortException,
          MemberException,
          ClientPortException,
          TlsException {
    this.dependencies = dependencies;
    this.closers = closers;
    Settings settings = dependencies.settings();
    TestHooks hooks = dependencies.hooks();
    TlsSetup tls = dependencies.tls();
    MemberLog log = dependencies.log();
    Tokens tokens = Tokens.of(settings.security(), InstantSource.system());
    DataDirectory directory = openDirectory(dependencies);
    closers.push(directory::close);
    closers.push(() -> dispose(directory));

    HeapShares heap = hooks.heap();

    var threads = new MemberThreads(hooks, closers);
    ExecutorService blocking = threads.unbounded("blocking");
    int halfTheCores = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    ExecutorService bulk = threads.bounded("bulk", halfTheCores + 1, MAX_WAITING_SCANS);
    ExecutorService reads =
        threads.bounded("read", Math.max(4, 2 * halfTheCores), MAX_WAITING_SCANS);
    ExecutorService queries = threads.bounded("query", halfTheCores + 1, MAX_WAITING_SCANS);
    ExecutorService passwords = threads.bounded("bcrypt", halfTheCores, MAX_WAITING_LOGINS);
    ExecutorService handshakes = threads.bounded("tls", halfTheCores, MAX_WAITING_HANDSHAKES);
    Loops peerLoops = threads.raftLoop();
    Loop raftLoop = peerLoops.next();
    Loops clientLoops = threads.clientLoops(Math.min(halfTheCores, MAX_CLIENT_LOOPS));
    // Ahead of the engine and the actor systems, since a lone founder's wait for a dial counts from
    // here.
    Duration silence =
        Collections.max(List.of(MIN_SILENCE, settings.electionTimeout().multipliedBy(2)));
    Transport bound =
        hooks.transport(
            settings,
            () ->
                TcpTransport.bind(
                    peerLoops,
                    settings.listenPeerUrls(),
                    silence,
                    // By the heap, since a lowered setting must not keep out what is in the log.
                    Math.max(Configurations.COMMON_REQUEST_BYTES, heap.largestRequest())
                        + PEER_FRAME_SLACK_BYTES,
                    blocking,
                    tls.peers));
    long boundAt = System.nanoTime();
    var transport = new FounderGuard(bound, settings, directory, blocking, log);
    closers.push(() -> join(transport.close()));
    var files = new StoreFiles(directory, heap);
    // Ahead of the pools, whose long work in the engine only this cuts short.
    closers.push(files::close);
    ActorSystem<Void> system = threads.forRaft(directory.journalConfig(), raftLoop);
    ActorSystem<Void> clients = threads.forClients(clientLoops);
    // Again, so that peers learn of a stop before the systems have wound down.
    closers.push(() -> join(transport.close()));
    joining =
        dependencies
            .discovery()
            .map(discovery -> discovery.joinStrategy(transport))
            .orElseGet(() -> new Joiner(settings, transport, tls.clients, log));

    member =
        Member.start(
            system,
            clientLoops,
            new Resources(
                settings,
                directory,
                files,
                heap,
                joining.transport(),
                blocking,
                raftLoop::schedule,
                log,
                dependencies.machines().withDeepStack(DeepStack::run),
                identity));
    closers.push(() -> join(member.stop()));
    // Before the client port opens. A dial that hangs is given up after that silence, and repeated
    // within a second.
    transport.watch(
        member,
        hooks.mayBeOnRecord() ? silence.plusSeconds(1) : Duration.ZERO,
        Duration.ofNanos(System.nanoTime() - boundAt));
    var unused = member.ready().thenRun(() -> served = true);
    tls.measure(member.metrics());
    edge =
        Edge.bind(
            clients,
            member,
            settings,
            new Edge.Executors(clientLoops, bulk, reads, queries, passwords, handshakes, blocking),
            new Edge.Security(
                tls.clients, tokens, Limits.of(heap, settings.security().maxClientConnections())));

    directCalls = edge.directCalls();
    log.info(introduction(member.status(), directory));
    joining.attach(member);
    member.begin();
  }

  Member member() {
    return member;
  }

  DirectCalls directCalls() {
    return directCalls;
  }

  /** Blocks until this run is to end for the reason returned, or needs no more steering. */
  Optional<BootstrapAction> steer() {
    return joining.steer(member);
  }

  /** Whether the member has had a leader. */
  boolean hasServed() {
    return served;
  }

  /** Whether another run may follow before any call to this one could be served. */
  boolean isProvisional() {
    if (member.ending().equals(Optional.of(Ending.RELOAD))) return true;
    return dependencies.discovery().isPresent() ? !served : member.status().isBlank();
  }

  /** Hands over the lead, lets the calls under way end, then stops. */
  void close() {
    if (closers.isEmpty()) return;
    join(member.handOver(dependencies.settings().electionTimeout().multipliedBy(2)));
    // Without a leader no call can end well, and the next run is waited for.
    join(edge.close(isProvisional() ? BRIEF_DRAIN : DRAIN));
    release();
  }

  /** Closes, and leaves the directory blank for the next run. */
  void closeAndSetAside() {
    setAside = true;
    close();
  }

  void crash() {
    if (closers.isEmpty()) return;
    join(edge.drop());
    release();
  }

  private void release() {
    for (Runnable closer; (closer = closers.poll()) != null; ) closer.run();
  }

  private String introduction(MemberStatus status, DataDirectory directory) {
    String name = dependencies.settings().name();
    return status.isBlank()
        ? "Member %s has %s in %s, and looks for a cluster"
            .formatted(
                name, status.commitIndex() == 0 ? "no data" : "a restored backup", directory.path())
        : "Member %s (%s) has %d committed entries in %s, on %s"
            .formatted(
                name,
                Configurations.hex(status.id()),
                status.commitIndex(),
                directory.path(),
                directory.engine());
  }

  /** A removed member's directory is refused, or under discovery made blank. */
  private static DataDirectory openDirectory(Dependencies dependencies)
      throws StorageException, StartupException {
    Settings settings = dependencies.settings();
    DataDirectory directory = DataDirectory.open(settings.dataDir(), settings.walDir());
    Standing standing =
        directory.owner().map(DataDirectory.Owner::standing).orElse(Standing.MEMBER);
    if (standing != Standing.DISCARDED && standing != Standing.REMOVED) return directory;
    try (directory) {
      if (standing == Standing.DISCARDED) directory.erase();
      if (dependencies.discovery().isEmpty())
        throw new StartupException(
            IdentityRemedies.removed(directory.owner().orElseThrow().memberId()),
            /* removed= */ true);
      setAside(directory, dependencies.log());
    }
    return DataDirectory.open(settings.dataDir(), settings.walDir());
  }

  private static void setAside(DataDirectory directory, MemberLog log) throws StorageException {
    DataDirectory.Owner owner = directory.owner().orElseThrow();
    Path kept = directory.setAside();
    log.warn(
        "Member %s is out of its cluster. Its data is set aside in %s, and it joins anew."
            .formatted(Configurations.hex(owner.memberId()), kept));
  }

  private void dispose(DataDirectory directory) {
    MemberLog log = dependencies.log();
    try {
      if (member != null && member.isDataUnwanted()) {
        directory.erase();
        log.info("Deleted the data in " + directory.path());
      }
      if (setAside) {
        long cluster = member.status().configuration().getClusterId();
        // A founder may stop before its directory has the id.
        directory.amend(owner -> owner.clusterId() == 0 ? owner.inCluster(cluster) : owner);
        setAside(directory, log);
      }
    } catch (StorageException e) {
      log.warn(requireNonNull(e.getMessage()));
    }
  }

  private static <T> T join(CompletionStage<T> stage) {
    return stage.toCompletableFuture().join();
  }
}
