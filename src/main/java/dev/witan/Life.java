package dev.witan;

import static java.util.Objects.requireNonNull;

import dev.witan.Server.Surroundings;
import dev.witan.api.Settings;
import dev.witan.bootstrap.Joiner;
import dev.witan.bootstrap.Passage;
import dev.witan.bootstrap.Pilot;
import dev.witan.bootstrap.Verdict;
import dev.witan.edge.ClientPortException;
import dev.witan.edge.DirectCalls;
import dev.witan.edge.Edge;
import dev.witan.edge.Limits;
import dev.witan.edge.Tokens;
import dev.witan.engine.StoreFiles;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.member.DeepStack;
import dev.witan.member.Ending;
import dev.witan.member.FounderGuard;
import dev.witan.member.Member;
import dev.witan.member.MemberException;
import dev.witan.member.MemberLog;
import dev.witan.member.MemberStatus;
import dev.witan.member.Resources;
import dev.witan.member.Seat;
import dev.witan.memory.HeapShares;
import dev.witan.net.Loop;
import dev.witan.net.Loops;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.TcpTransport;
import dev.witan.peer.Transport;
import dev.witan.raft.Configurations;
import dev.witan.raft.Remedies;
import dev.witan.store.MachineCatalog;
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
final class Life {
  /** What all the lives of a server share. */
  record Makings(
      Settings settings,
      MachineCatalog machines,
      Surroundings surroundings,
      TlsSetup tls,
      MemberLog log,
      Optional<Pilot> pilot) {}

  private static final Duration DRAIN = Duration.ofSeconds(2);

  /** Enough to answer a probe that is under way. */
  private static final Duration BRIEF_DRAIN = Duration.ofMillis(250);

  private static final Duration MIN_SILENCE = Duration.ofSeconds(2);

  /** Above the largest request that any member may be set to take. */
  private static final int MAX_PEER_FRAME_BYTES = 40 << 20;

  private static final int MAX_WAITING_SCANS = 1 << 16;
  private static final int MAX_WAITING_LOGINS = 1024;
  private static final int MAX_WAITING_HANDSHAKES = 1 << 16;
  private static final int MAX_CLIENT_LOOPS = 8;

  private final Makings makings;

  /** What has been opened, the latest first. */
  private final Deque<Runnable> closers;

  private final Passage passage;
  private final Member member;
  private final Edge edge;
  private final DirectCalls directCalls;

  private volatile boolean served;
  private boolean setAside;

  /** Blocks until the data is recovered and the ports are open. A failure leaves nothing open. */
  static Life open(Makings makings, Seat seat) throws StartupException {
    var closers = new ArrayDeque<Runnable>();
    try {
      return new Life(makings, seat, closers);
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

  private Life(Makings makings, Seat seat, Deque<Runnable> closers)
      throws StartupException,
          StorageException,
          PeerPortException,
          MemberException,
          ClientPortException,
          TlsException {
    this.makings = makings;
    this.closers = closers;
    Settings settings = makings.settings();
    Surroundings surroundings = makings.surroundings();
    TlsSetup tls = makings.tls();
    MemberLog log = makings.log();
    Tokens tokens = Tokens.of(settings.security(), InstantSource.system());
    DataDirectory directory = openDirectory(makings);
    closers.push(directory::close);
    closers.push(() -> dispose(directory));

    HeapShares heap = surroundings.heap();

    var threads = new Threads(surroundings, closers);
    ExecutorService blocking = threads.unbounded("blocking");
    int halfTheCores = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    ExecutorService bulk = threads.bounded("bulk", halfTheCores + 1, MAX_WAITING_SCANS);
    ExecutorService reads =
        threads.bounded("read", Math.max(4, 2 * halfTheCores), MAX_WAITING_SCANS);
    var files = new StoreFiles(directory, heap);
    // Ahead of those threads, whose long work in the engine only this cuts short.
    closers.push(files::close);
    ExecutorService queries = threads.bounded("query", halfTheCores + 1, MAX_WAITING_SCANS);
    ExecutorService passwords = threads.bounded("bcrypt", halfTheCores, MAX_WAITING_LOGINS);
    ExecutorService handshakes = threads.bounded("tls", halfTheCores, MAX_WAITING_HANDSHAKES);
    Loops peerLoops = threads.raftLoop();
    Loop raftLoop = peerLoops.next();
    Loops clientLoops = threads.clientLoops(Math.min(halfTheCores, MAX_CLIENT_LOOPS));
    ActorSystem<Void> system = threads.forRaft(directory.journalConfig(), raftLoop);
    ActorSystem<Void> clients = threads.forClients(clientLoops);
    Duration silence =
        Collections.max(List.of(MIN_SILENCE, settings.electionTimeout().multipliedBy(2)));
    Transport bound =
        surroundings.transport(
            settings,
            () ->
                TcpTransport.bind(
                    peerLoops,
                    settings.listenPeerUrls(),
                    silence,
                    MAX_PEER_FRAME_BYTES,
                    blocking,
                    tls.peers));
    var transport = new FounderGuard(bound, settings, directory, blocking, log);
    closers.push(() -> join(transport.close()));
    passage =
        makings
            .pilot()
            .map(pilot -> pilot.passage(transport))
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
                passage.transport(),
                blocking,
                raftLoop::schedule,
                log,
                makings.machines().withDeepStack(DeepStack::run),
                seat));
    closers.push(() -> join(member.stop()));
    // Before the client port opens. A dial that hangs is given up after that silence, and repeated
    // within a second.
    transport.watch(member, surroundings.mayBeOnRecord() ? silence.plusSeconds(1) : Duration.ZERO);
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
    passage.board(member);
    member.begin();
  }

  Member member() {
    return member;
  }

  DirectCalls directCalls() {
    return directCalls;
  }

  /** Blocks until this life is to end for the reason returned, or needs no more steering. */
  Optional<Verdict> steer() {
    return passage.steer(member);
  }

  /** Whether the member has had a leader. */
  boolean hasServed() {
    return served;
  }

  /** Whether another life may follow before any call to this one could be served. */
  boolean isProvisional() {
    if (member.ending().equals(Optional.of(Ending.RELOAD))) return true;
    return makings.pilot().isPresent() ? !served : member.status().isBlank();
  }

  /** Hands over the lead, lets the calls under way end, then stops. */
  void close() {
    if (closers.isEmpty()) return;
    join(member.handOver(makings.settings().electionTimeout().multipliedBy(2)));
    // Without a leader no call can end well, and the next life is waited for.
    join(edge.close(isProvisional() ? BRIEF_DRAIN : DRAIN));
    release();
  }

  /** Closes, and leaves the directory blank for the next life. */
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
    String name = makings.settings().name();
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
  private static DataDirectory openDirectory(Makings makings)
      throws StorageException, StartupException {
    DataDirectory directory = DataDirectory.open(makings.settings().dataDir());
    Standing standing =
        directory.owner().map(DataDirectory.Owner::standing).orElse(Standing.MEMBER);
    if (standing != Standing.DISCARDED && standing != Standing.REMOVED) return directory;
    try (directory) {
      if (standing == Standing.DISCARDED) directory.erase();
      if (makings.pilot().isEmpty())
        throw new StartupException(Remedies.removed(directory.owner().orElseThrow().memberId()));
      setAside(directory, makings.log());
    }
    return DataDirectory.open(makings.settings().dataDir());
  }

  private static void setAside(DataDirectory directory, MemberLog log) throws StorageException {
    DataDirectory.Owner owner = directory.owner().orElseThrow();
    Path kept = directory.setAside();
    log.warn(
        "Member %s is out of its cluster. Its data is set aside in %s, and it joins anew."
            .formatted(Configurations.hex(owner.memberId()), kept));
  }

  private void dispose(DataDirectory directory) {
    MemberLog log = makings.log();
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
