package dev.witan.bootstrap.pekko;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.collect.Maps;
import com.google.common.collect.Sets;
import com.google.common.hash.Hashing;
import com.google.common.net.InetAddresses;
import com.google.common.reflect.Reflection;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.DiscoverySettings;
import dev.witan.api.Settings;
import dev.witan.bootstrap.pekko.PeerDirectory.Announcement;
import dev.witan.net.Address;
import dev.witan.net.OwnClasses;
import dev.witan.tls.Tls;
import java.io.IOException;
import java.lang.reflect.InvocationTargetException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSession;
import org.apache.pekko.actor.ActorSystem;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.http.javadsl.ConnectionContext;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.management.cluster.bootstrap.ClusterBootstrap;
import org.apache.pekko.management.javadsl.PekkoManagement;
import org.apache.pekko.remote.artery.tcp.SSLEngineProvider;
import org.apache.pekko.remote.artery.tcp.SSLEngineProviderSetup;
import scala.Option;

/** Sets up the actor system in which processes meet, and its two ports. */
final class ClusterSystemFactory {
  private static final String ROUTES = "pekko.management.http.routes";

  private final DiscoverySettings discovery;
  private final Announcement announcement;
  private final Optional<Tls> tls;
  private final ClassLoader loader;
  private final Config defaults;

  /**
   * Names the actor system and prefixes the contact point's route. Pekko joins only systems of one
   * name, so processes with different tokens stay apart.
   */
  private final String name;

  ClusterSystemFactory(
      Settings settings,
      Announcement announcement,
      Tls peerTls,
      ClassLoader loader,
      Config overrides) {
    this.announcement = announcement;
    this.loader = loader;
    discovery = settings.discovery().orElseThrow();
    boolean https = settings.listenPeerUrls().stream().anyMatch(Address::isTls);
    tls = https ? Optional.of(peerTls) : Optional.empty();
    String token = Hashing.sha256().hashString(settings.initialClusterToken(), UTF_8).toString();
    name = "witan-meeting-" + token.substring(0, 16);
    Config all =
        overrides
            .withFallback(ConfigFactory.parseResources(loader, "witan-discovery.conf"))
            .withFallback(ConfigFactory.parseResources(loader, "witan-system.conf"))
            .withFallback(OwnClasses.REFERENCE)
            .resolve();
    // Any library on a host's class path may have registered a route.
    Map<String, String> noOtherRoutes =
        Maps.toMap(
            Sets.difference(all.getObject(ROUTES).keySet(), Set.of("cluster-bootstrap")),
            route -> "");
    defaults = ConfigValueFactory.fromMap(noOtherRoutes).atPath(ROUTES).withFallback(all);
  }

  DiscoverySettings discovery() {
    return discovery;
  }

  boolean usesTls() {
    return tls.isPresent();
  }

  String seedNodesUrl(ContactPoint contact) {
    return "%s://%s/%s/bootstrap/seed-nodes".formatted(usesTls() ? "https" : "http", contact, name);
  }

  /** This process's contact point. Trying both ports is far cheaper than a system that fails. */
  ContactPoint claim() throws IOException {
    InetAddress address;
    try {
      address = InetAddress.getByName(discovery.address());
    } catch (UnknownHostException e) {
      throw new IOException(
          "Cannot resolve --discovery-address %s. Give this process's own IP address."
              .formatted(discovery.address()),
          e);
    }
    tryPort(address, discovery.port(), "--discovery-port");
    tryPort(address, discovery.clusterPort(), "--discovery-cluster-port");
    return ContactPoint.of(address, discovery.port());
  }

  private static void tryPort(InetAddress address, int port, String flag) throws IOException {
    try (var trial = new ServerSocket()) {
      trial.bind(new InetSocketAddress(address, port));
    } catch (IOException e) {
      throw new IOException(
          "Cannot listen for discovery on %s: %s. Free the port, or change %s or --discovery-address."
              .formatted(ContactPoint.of(address, port), e.getMessage(), flag),
          e);
    }
  }

  /** Blocks until the cluster port is open. */
  ActorSystem startSystem(ContactPoint self, SeedSelector seeds) {
    Config own =
        ConfigFactory.parseMap(
            Map.of(
                "pekko.cluster.roles", new AnnouncedRoles(announcement, self).roles(),
                "pekko.remote.artery.transport", usesTls() ? "tls-tcp" : "tcp",
                "pekko.remote.artery.canonical.hostname", InetAddresses.toUriString(self.address()),
                "pekko.remote.artery.canonical.port", discovery.clusterPort(),
                "pekko.management.http.hostname", self.ip(),
                "pekko.management.http.port", self.port(),
                "pekko.management.http.base-path", name));
    Config config =
        own.withFallback(ContactLookups.config(discovery.source())).withFallback(defaults);
    var setup =
        BootstrapSetup.create(Optional.of(loader), Optional.of(sealed(config)), Optional.empty())
            .and(seeds);
    if (tls.isPresent())
      setup = setup.and(SSLEngineProviderSetup.create(system -> new Engines(tls.get())));
    return ActorSystem.create(name, setup);
  }

  /**
   * Pekko lays a system's settings over the JVM's system properties, and checks them against those.
   * A host's {@code -Dpekko.cluster.seed-nodes.0} is no list, and would fail that check.
   */
  private static Config sealed(Config config) {
    return Reflection.newProxy(
        Config.class,
        (proxy, method, arguments) -> {
          if (method.getName().equals("checkValid")) return null;
          if (method.getName().equals("withFallback")) return proxy;
          try {
            return method.invoke(config, arguments);
          } catch (InvocationTargetException e) {
            throw e.getTargetException();
          }
        });
  }

  /** Blocks until the contact point is open, and lets Bootstrap begin. */
  void startBootstrap(ActorSystem system) {
    var management = PekkoManagement.get(system);
    if (tls.isPresent()) {
      Http.get(system)
          .setDefaultClientHttpsContext(ConnectionContext.httpsClient(tls.get()::engineForAnyName));
      var https = ConnectionContext.httpsServer(() -> tls.get().acceptingEngine(List.of()));
      management
          .start(routes -> routes.withHttpsConnectionContext(https))
          .toCompletableFuture()
          .join();
    } else {
      management.start().toCompletableFuture().join();
    }
    ClusterBootstrap.get(system).start();
  }

  /**
   * Artery asks once for each connection, so certificates reload. The handshake does the checks.
   */
  private record Engines(Tls tls) implements SSLEngineProvider {
    @Override
    public SSLEngine createServerSSLEngine(String host, int port) {
      return tls.acceptingEngine(List.of());
    }

    @Override
    public SSLEngine createClientSSLEngine(String host, int port) {
      return tls.engineForAnyName(host, port);
    }

    @Override
    public Option<Throwable> verifyClientSession(String host, SSLSession session) {
      return Option.empty();
    }

    @Override
    public Option<Throwable> verifyServerSession(String host, SSLSession session) {
      return Option.empty();
    }
  }
}
