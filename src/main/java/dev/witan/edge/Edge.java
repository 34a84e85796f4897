package dev.witan.edge;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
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
   * What the operator chose.
   *
   * @param maxRequestBytes the largest write, as its client encodes it
   * @param requestTimeout the longest a call may take, whatever its own deadline
   */
  public record Options(
      List<URI> listenUrls,
      int maxRequestBytes,
      int maxTxnOps,
      Duration requestTimeout,
      Duration electionTimeout) {
    public Options {
      listenUrls = List.copyOf(listenUrls);
    }
  }

  private final List<ServerBinding> bindings;
  private final OpenStreams streams;

  private Edge(List<ServerBinding> bindings, OpenStreams streams) {
    this.streams = streams;
    this.bindings = List.copyOf(bindings);
  }

  /** The settings that the actor system given to {@link #bind} must have. */
  public static Config config() {
    return ConfigFactory.parseResources(Edge.class.getClassLoader(), "witan-edge.conf");
  }

  /**
   * Opens every listen URL or none, and blocks until that is done.
   *
   * @param bulk runs work that grows with the store; calls that it rejects are refused as overload
   */
  public static Edge bind(ActorSystem<?> system, LocalMember member, Options options, Executor bulk)
      throws ClientPortException {
    // Two URLs, such as localhost and 127.0.0.1, may name one socket.
    var addresses = new LinkedHashMap<InetSocketAddress, ListenAddress>();
    for (URI url : options.listenUrls()) {
      var address = ListenAddress.resolve(url);
      addresses.putIfAbsent(address.socket(), address);
    }

    var streams = new OpenStreams(member, options.electionTimeout());
    var calls = new Calls(system, member, options, bulk, streams);
    var router =
        new Router(system, methods(member, options, bulk), calls, options.maxRequestBytes());
    var bindings = new ArrayList<ServerBinding>();
    try {
      for (ListenAddress address : addresses.values()) {
        bindings.add(open(system, address, router));
      }
    } catch (ClientPortException e) {
      new Edge(bindings, streams).close(Duration.ZERO).toCompletableFuture().join();
      throw e;
    }
    return new Edge(bindings, streams);
  }

  /** Stops listening, sends GOAWAY, and gives the calls under way {@code grace} to end. */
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

  private static List<Method<?>> methods(LocalMember member, Options options, Executor bulk) {
    return Stream.of(
            new KvService(member, options, bulk).methods(),
            new ClusterService(member).methods(),
            new MembershipService(member).methods(),
            new MaintenanceService(member).methods())
        .flatMap(List::stream)
        .toList();
  }

  private static ServerBinding open(ActorSystem<?> system, ListenAddress address, Router router)
      throws ClientPortException {
    address.requireBindable();
    try {
      return Http.get(system)
          .newServerAt(address.socket().getAddress().getHostAddress(), address.socket().getPort())
          .bind(router::route)
          .toCompletableFuture()
          .join();
    } catch (CompletionException e) {
      throw address.explain(e);
    }
  }
}
