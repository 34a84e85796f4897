package dev.witan;

import static java.util.Objects.requireNonNull;

import dev.witan.api.ClientSettings;
import dev.witan.api.DiscoverySettings;
import dev.witan.api.Failed;
import dev.witan.api.Machine;
import dev.witan.api.Settings;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.client.LeaveTargets;
import dev.witan.client.grpc.Backend;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.RemoteCluster;
import dev.witan.edge.Edge;
import dev.witan.server.LocalBackend;
import dev.witan.server.Server;
import dev.witan.server.StartupException;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.tls.TlsException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.pekko.Done;
import org.apache.pekko.actor.Cancellable;
import org.apache.pekko.actor.CoordinatedShutdown;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Extension;
import org.apache.pekko.actor.typed.ExtensionId;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Ties a member or a connection to the life of its host. Not public API. */
public final class HostAttachment {
  /** The members that run in one host. */
  private static final class Started implements Extension {
    static final ExtensionId<Started> ID =
        new ExtensionId<>() {
          @Override
          public Started createExtension(ActorSystem<?> system) {
            return new Started();
          }
        };

    final Map<HostAttachment, Settings> members = new ConcurrentHashMap<>();
  }

  private final Client client;

  /** Null once stopping. The host keeps this attachment for good, but must not keep its store. */
  private final AtomicReference<@Nullable Callable<Server.Exit>> closer = new AtomicReference<>();

  private final CompletableFuture<Done> stopped = new CompletableFuture<>();
  private final CompletionStage<Done> ready;

  private HostAttachment(ActorSystem<?> host, Backend backend, Callable<Server.Exit> close) {
    closer.set(close);
    client = new Client(host, backend);
    // Why the member stopped says more than that it did.
    ready =
        client
            .ready()
            .exceptionallyCompose(
                failure ->
                    closer.get() == null
                        ? stopped.thenCompose(done -> CompletableFuture.failedStage(failure))
                        : CompletableFuture.failedStage(failure));
    // Singletons and shards release their leases in earlier phases.
    Cancellable task =
        CoordinatedShutdown.get(host)
            .addCancellableTask(
                CoordinatedShutdown.PhaseBeforeActorSystemTerminate(),
                "stop-witan",
                () -> stop().exceptionally(fault -> Done.done()));
    var unused = stopped.whenComplete((done, fault) -> task.cancel());
    host.classicSystem().registerOnTermination(this::beginStop);
  }

  public static HostAttachment start(
      ActorSystem<?> host, Settings settings, List<? extends Machine> machines) {
    Settings given = withGivenPortsOnly(settings);
    try {
      HostAttachment attachment =
          of(host, Server.start(given, new MachineCatalog(machines)), given);
      Map<HostAttachment, Settings> members = Started.ID.apply(host).members;
      members.put(attachment, given);
      var unused = attachment.stopped.whenComplete((done, fault) -> members.remove(attachment));
      return attachment;
    } catch (StartupException | IllegalArgumentException e) {
      throw new WitanException(Failed.Reason.INVALID, requireNonNull(e.getMessage()));
    }
  }

  /** Takes over a running member, which then stops with the attachment. */
  public static HostAttachment of(ActorSystem<?> host, Server server, Settings settings) {
    try {
      var attachment =
          new HostAttachment(
              host,
              new LocalBackend(host, server, Edge.requestTimeout(settings), new LeaveTargets()),
              () -> {
                server.close();
                return server.exited().toCompletableFuture().join();
              });
      var unused = server.exited().thenRun(attachment::beginStop);
      if (settings.discovery().flatMap(DiscoverySettings::statefulSet).isPresent()) {
        // The host gives each phase of its shutdown a few seconds, and a scale-down may take more.
        Cancellable hook =
            CoordinatedShutdown.get(host).addCancellableJvmShutdownHook(server::awaitRelease);
        var unusedHook = server.exited().thenRun(hook::cancel);
      }
      return attachment;
    } catch (RuntimeException hostHasStopped) {
      server.close();
      throw hostHasStopped;
    }
  }

  public static HostAttachment connect(ActorSystem<?> host, ClientSettings settings) {
    try {
      var connections = Connections.in(host, settings);
      return new HostAttachment(
          host,
          new RemoteCluster(connections),
          () -> {
            connections.close();
            return new Server.Exit(false, "");
          });
    } catch (TlsException e) {
      throw new WitanException(Failed.Reason.INVALID, requireNonNull(e.getMessage()));
    }
  }

  /** The members that run in the host, with their settings. */
  public static Map<HostAttachment, Settings> membersOf(ActorSystem<?> host) {
    return Map.copyOf(Started.ID.apply(host).members);
  }

  public static Client clientOf(Witan witan) {
    return witan.attachment.client();
  }

  public Witan witan() {
    return new Witan(this);
  }

  public Client client() {
    return client;
  }

  CompletionStage<Done> ready() {
    return ready;
  }

  CompletionStage<Done> stop() {
    beginStop();
    return stopped();
  }

  CompletionStage<Done> stopped() {
    return stopped.copy();
  }

  private void beginStop() {
    // Closing blocks, which no thread of the host's should.
    Callable<Server.Exit> last = closer.getAndSet(null);
    if (last != null) new Thread(() -> close(last), "witan-stop").start();
  }

  private void close(Callable<Server.Exit> last) {
    try {
      client.close();
      Server.Exit exit = last.call();
      if (exit.failed()) throw new WitanException(Failed.Reason.STOPPED, exit.message());
      if (!exit.message().isEmpty())
        LoggerFactory.getLogger("dev.witan").warn("{}", exit.message());
      stopped.complete(Done.done());
    } catch (Exception fault) {
      LoggerFactory.getLogger("dev.witan").error("{}", fault.getMessage());
      stopped.completeExceptionally(fault);
    }
  }

  /** A server's default ports would be a surprise in another program. */
  private static Settings withGivenPortsOnly(Settings settings) {
    Settings given =
        settings.isSet("listen-client-urls")
            ? settings
            : settings.with("listen-client-urls", "none");
    if (given.isSet("listen-peer-urls") || given.discovery().isPresent()) return given;
    boolean advertised =
        given.isSet("initial-cluster") || given.isSet("initial-advertise-peer-urls");
    return given.with("listen-peer-urls", advertised ? given.initialAdvertisePeerUrls() : "none");
  }
}
