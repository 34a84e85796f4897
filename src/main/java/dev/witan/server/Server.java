package dev.witan.server;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.witan.api.Settings;
import dev.witan.bootstrap.discovery.DiscoveryLoop;
import dev.witan.bootstrap.pekko.PeerDirectory;
import dev.witan.bootstrap.pekko.PekkoPeerDirectory;
import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.member.Ending;
import dev.witan.member.Member;
import dev.witan.member.observe.MemberLog;
import dev.witan.member.start.StartIdentity;
import dev.witan.memory.HeapShares;
import dev.witan.net.Loop;
import dev.witan.net.OwnClasses;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.Transport;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.tls.TlsException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.slf4j.LoggerFactory;

/** One member from its start to its exit. Not public API. */
public final class Server implements AutoCloseable {
  /** Why the server stopped. The message is empty after {@link #close}. */
  public record Exit(boolean failed, String message) {}

  /** What the test kit puts between a member and the machine. */
  public interface TestHooks {
    /** Opens the peer ports. */
    interface Tcp {
      Transport bind() throws PeerPortException;
    }

    default Transport transport(Settings settings, Tcp tcp) throws PeerPortException {
      return tcp.bind();
    }

    /** False if no running member can have this one on record, so it need not wait for any. */
    default boolean mayBeOnRecord() {
      return true;
    }

    /** Less than the JVM's, if members share it. */
    default HeapShares heap() {
      return HeapShares.ofThisJvm();
    }

    /** Is told of each event loop on which the member works, so that it can make that wait. */
    default void started(Loop loop) {}
  }

  private final MemberRun.Dependencies dependencies;
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final CompletableFuture<Exit> exited = new CompletableFuture<>();
  private volatile MemberRun run;

  private Server(MemberRun.Dependencies dependencies, MemberRun first) {
    this.dependencies = dependencies;
    run = first;
  }

  /** Blocks until the data is recovered and the ports are open. A failure leaves nothing open. */
  public static Server start(Settings settings) throws StartupException {
    return start(settings, MachineCatalog.EMPTY);
  }

  /** The same, with state machines. */
  public static Server start(Settings settings, MachineCatalog machines) throws StartupException {
    return start(settings, machines, new TestHooks() {});
  }

  public static Server start(Settings given, MachineCatalog machines, TestHooks hooks)
      throws StartupException {
    var log = new MemberLog(given.name());
    Settings settings = withinHeap(given, hooks.heap(), log);
    MachineCatalog all = MachineJars.addTo(machines, settings.machineJars());
    TlsSetup tls;
    try {
      tls = new TlsSetup(settings, log);
    } catch (TlsException e) {
      throw new StartupException(e);
    }
    Optional<DiscoveryLoop> discovery = discovery(settings, tls, log);
    var dependencies = new MemberRun.Dependencies(settings, all, hooks, tls, log, discovery);
    Server server;
    try {
      server = new Server(dependencies, MemberRun.open(dependencies, new StartIdentity.Recorded()));
    } catch (StartupException | RuntimeException e) {
      discovery.ifPresent(DiscoveryLoop::close);
      throw e;
    }
    log.info(
        "Serving clients on %s and peers on %s"
            .formatted(urls(settings.listenClientUrls()), urls(settings.listenPeerUrls())));
    tls.warnOfOpenPorts();
    server.follow();
    return server;
  }

  /** Completes once the member has a leader, and fails if it exits before. */
  public CompletionStage<Void> ready() {
    return ready.minimalCompletionStage();
  }

  /**
   * Completes once everything is closed, whether by {@link #close} or because the member stopped.
   */
  public CompletionStage<Exit> exited() {
    return exited.minimalCompletionStage();
  }

  /** Another one after it has founded, joined or rejoined a cluster. */
  public Member member() {
    return run.member();
  }

  /** Empty while the member may yet be replaced, which would fail the calls given to it. */
  Optional<MemberRun> serving() {
    MemberRun present = run;
    return !present.isProvisional() || exited.isDone() ? Optional.of(present) : Optional.empty();
  }

  /** Blocks while a pod that is scaled away has yet to be removed. */
  public void awaitRelease() {
    dependencies.discovery().ifPresent(discovery -> discovery.awaitRelease(this::member));
  }

  /** Hands over the lead, lets the calls under way end, then stops. */
  @Override
  public void close() {
    awaitRelease();
    end(MemberRun::close);
  }

  /** Stops as a killed process does: clients lose their connections, and nobody is told. */
  public void crash() {
    end(MemberRun::crash);
  }

  private static Settings withinHeap(Settings settings, HeapShares heap, MemberLog log) {
    if (settings.maxRequestBytes() <= heap.largestRequest()) return settings;
    log.warn(
        "--max-request-bytes is lowered to %d, since a request may take a sixteenth of the heap, up to 1 GiB. To take more, raise -Xmx at every member."
            .formatted(heap.largestRequest()));
    return settings.with("max-request-bytes", heap.largestRequest());
  }

  private static Optional<DiscoveryLoop> discovery(Settings settings, TlsSetup tls, MemberLog log)
      throws StartupException {
    if (settings.discovery().isEmpty()) return Optional.empty();
    try {
      PeerDirectory directory =
          PekkoPeerDirectory.open(settings, tls.peers, OwnClasses.LOADER, log);
      return Optional.of(new DiscoveryLoop(settings, directory, log));
    } catch (IllegalStateException librariesMissing) {
      throw new StartupException(librariesMissing);
    }
  }

  private void follow() {
    noteReadiness(run);
    if (dependencies.discovery().isPresent() || !dependencies.settings().join().isEmpty())
      new Thread(this::steer, "witan-discovery").start();
    else closeOnceEnded();
  }

  private void closeOnceEnded() {
    // Closing waits for the actor system, so none of its threads can do it.
    var unused =
        member()
            .ended()
            .thenAccept(
                ending ->
                    new Thread(
                            ending.equals(Ending.RELOAD) ? this::reload : this::close,
                            "witan-close")
                        .start());
  }

  private void reload() {
    try {
      proceed(Optional.empty());
      if (!exited.isDone()) closeOnceEnded();
    } catch (StartupException e) {
      exit(new Exit(true, requireNonNull(e.getMessage())));
    } catch (RuntimeException e) {
      failOn("Restarting failed", e);
    }
  }

  private void noteReadiness(MemberRun begun) {
    var unused = begun.member().ready().thenRun(() -> ready.complete(null));
  }

  private void steer() {
    try {
      while (!exited.isDone()) {
        Optional<BootstrapAction> verdict = run.steer();
        if (verdict.isEmpty() && dependencies.discovery().isEmpty()) {
          closeOnceEnded();
          return;
        }
        proceed(verdict);
      }
    } catch (StartupException e) {
      exit(new Exit(true, requireNonNull(e.getMessage())));
    } catch (RuntimeException e) {
      failOn("Looking for the cluster failed", e);
    }
  }

  private void failOn(String what, RuntimeException fault) {
    LoggerFactory.getLogger("dev.witan").error(what, fault);
    synchronized (this) {
      run.close();
    }
    exit(
        new Exit(
            true,
            "The member stopped on an internal fault, logged above. Start the member again, and report the fault."));
  }

  private synchronized void proceed(Optional<BootstrapAction> verdict) throws StartupException {
    if (exited.isDone()) return;
    MemberRestarter.Next next = MemberRestarter.after(run, verdict, dependencies);
    if (next instanceof MemberRestarter.Over over) {
      exit(over.exit());
    } else {
      run = ((MemberRestarter.Begun) next).run();
      noteReadiness(run);
    }
  }

  private synchronized void end(Consumer<MemberRun> how) {
    if (exited.isDone()) return;
    how.accept(run);
    Ending ending = member().ended().toCompletableFuture().join();
    exit(new Exit(ending.failed(), ending.message()));
  }

  private synchronized void exit(Exit exit) {
    dependencies.discovery().ifPresent(DiscoveryLoop::close);
    ready.completeExceptionally(new StartupException(exit.message(), !exit.failed()));
    exited.complete(exit);
  }

  private static String urls(List<URI> urls) {
    return urls.isEmpty() ? "no port" : urls.stream().map(URI::toString).collect(joining(", "));
  }
}
