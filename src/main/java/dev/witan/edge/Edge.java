package dev.witan.edge;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.member.LocalMember;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.http.javadsl.ServerBinding;

/** A member's open client ports. */
public final class Edge {
  /**
   * Where work runs that must stay off the dispatcher.
   *
   * @param bulk takes work that grows with the store; calls that it rejects are refused as overload
   * @param blocking gives a thread to each task
   */
  public record Executors(Executor bulk, Executor blocking) {}

  private final List<ServerBinding> bindings = new ArrayList<>();
  private final OpenStreams streams;

  private Edge(OpenStreams streams) {
    this.streams = streams;
  }

  /** The settings that the actor system given to {@link #bind} must have. */
  public static Config config() {
    return ConfigFactory.parseResources(Edge.class.getClassLoader(), "witan-edge.conf");
  }

  /** Opens every listen URL or none, and blocks until that is done. */
  public static Edge bind(
      ActorSystem<?> system, LocalMember member, Settings settings, Executors executors)
      throws ClientPortException {
    var edge = new Edge(new OpenStreams(member, settings.electionTimeout()));
    var calls = new Calls(system, member, requestTimeout(settings), executors.bulk(), edge.streams);
    var pages = new ArrayList<>(new Health(member, requestTimeout(settings)).pages());
    pages.add(Page.metrics(member.metrics()));
    var monitoring = new Router(system, List.of(), pages, calls, settings.maxRequestBytes());
    pages.add(Page.version());
    var everything =
        new Router(
            system, methods(member, settings, executors), pages, calls, settings.maxRequestBytes());
    try {
      edge.open(system, "--listen-client-urls", settings.listenClientUrls(), everything);
      edge.open(system, "--listen-metrics-urls", settings.listenMetricsUrls(), monitoring);
    } catch (ClientPortException e) {
      edge.close(Duration.ZERO).toCompletableFuture().join();
      throw e;
    }
    return edge;
  }

  /**
   * Stops listening, ends the streams, sends GOAWAY, and gives other calls {@code grace} to end.
   */
  public CompletionStage<Void> close(Duration grace) {
    streams.endAll();
    // Pekko refuses a deadline of zero.
    Duration deadline = Duration.ofMillis(Math.max(1, grace.toMillis()));
    return CompletableFuture.allOf(
        bindings.stream()
            .map(binding -> binding.terminate(deadline).toCompletableFuture())
            .toArray(CompletableFuture<?>[]::new));
  }

  List<InetSocketAddress> addresses() {
    return bindings.stream().map(ServerBinding::localAddress).toList();
  }

  /** The longest that a call may take, whatever its own deadline. */
  static Duration requestTimeout(Settings settings) {
    return Duration.ofSeconds(5).plus(settings.electionTimeout().multipliedBy(2));
  }

  static List<Method<?>> methods(LocalMember member, Settings settings, Executors executors) {
    var bulk = new Bulk(executors.bulk());
    var kv = new KvService(member, settings, bulk);
    var leases = new LeaseService(member, settings, bulk);
    return StandardServices.around(
        Stream.of(
                kv.methods(),
                WatchService.methods(member, settings),
                leases.methods(),
                new ContestService(member, kv, leases, settings).methods(),
                new ClusterService(member).methods(),
                new MembershipService(member).methods(),
                new MaintenanceService(member, bulk, new Backups(executors.blocking())).methods())
            .flatMap(List::stream)
            .toList());
  }

  private void open(ActorSystem<?> system, String flag, List<URI> urls, Router router)
      throws ClientPortException {
    // Two URLs, such as localhost and 127.0.0.1, may name one socket.
    var addresses = new LinkedHashMap<InetSocketAddress, ListenAddress>();
    for (URI url : urls) {
      var address = ListenAddress.resolve(flag, url);
      addresses.putIfAbsent(address.socket(), address);
    }
    for (ListenAddress address : addresses.values()) {
      address.requireBindable();
      try {
        bindings.add(
            Http.get(system)
                .newServerAt(
                    address.socket().getAddress().getHostAddress(), address.socket().getPort())
                .bind(router::route)
                .toCompletableFuture()
                .join());
      } catch (CompletionException e) {
        throw address.explain(e);
      }
    }
  }
}
