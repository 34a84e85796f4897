package dev.witan.edge;

import com.google.common.collect.Lists;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.member.LocalMember;
import dev.witan.member.WatchStream;
import dev.witan.tls.Tls;
import dev.witan.wire.Result;
import java.net.InetSocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.http.javadsl.Http;
import org.apache.pekko.http.javadsl.ServerBinding;
import org.apache.pekko.http.javadsl.settings.ServerSettings;

/** A member's open client ports. */
public final class Edge {
  /**
   * Where work runs that must stay off the dispatcher.
   *
   * @param bulk takes work that grows with the store; calls that it rejects are refused as overload
   * @param passwords takes bcrypt, likewise
   * @param blocking gives a thread to each task
   */
  public record Executors(Executor bulk, Executor passwords, Executor blocking) {}

  /** What decides who gets in, and how much they may take. */
  public record Security(Tls tls, Tokens tokens, Limits limits) {}

  private final List<ServerBinding> bindings = new ArrayList<>();
  private final ActorSystem<?> system;
  private final LocalMember member;
  private final Settings settings;
  private final Security security;
  private final Gatekeeper gate;
  private final OpenStreams streams;
  private final Answers answers;
  private final List<Method<?>> methods;
  private final List<Page> monitoring;

  private Edge(
      ActorSystem<?> system,
      LocalMember member,
      Settings settings,
      Executors executors,
      Security security) {
    this.system = system;
    this.member = member;
    this.settings = settings;
    this.security = security;
    gate =
        new Gatekeeper(member, security.tokens(), settings.security().clientTls().clientCertAuth());
    streams = new OpenStreams(member, settings.electionTimeout(), security.limits().streamBytes());
    answers = new Answers(system, security.limits().answerBytes());
    methods = methodsOn(executors);
    monitoring =
        Stream.concat(
                new Health(member, requestTimeout(settings)).pages().stream(),
                Stream.of(Page.metrics(member.metrics())))
            .toList();
  }

  /** The settings that the actor system given to {@link #bind} must have. */
  public static Config config() {
    return ConfigFactory.parseResources(Edge.class.getClassLoader(), "witan-edge.conf");
  }

  /** Opens every listen URL or none, and blocks until that is done. */
  public static Edge bind(
      ActorSystem<?> system,
      LocalMember member,
      Settings settings,
      Executors executors,
      Security security)
      throws ClientPortException {
    var edge = new Edge(system, member, settings, executors, security);
    var requests = new Budget(security.limits().requestBytes());
    var crowd = new Crowd(security.limits());
    Budget.measure(
        member.metrics(),
        Map.of(
            "requests",
            requests,
            "answers",
            edge.answers.budget,
            "streams",
            edge.streams.budget,
            "calls",
            crowd.calls,
            "unread",
            crowd.unread,
            "connections",
            crowd.connections()));
    var calls =
        new Calls(
            system,
            member,
            requestTimeout(settings),
            executors.bulk(),
            new Calls.Bounds(edge.gate, requests, edge.answers, edge.streams));
    try {
      edge.open(
          "--listen-client-urls",
          settings.listenClientUrls(),
          crowd,
          edge.router(edge.methods, edge.pages(), calls));
      edge.open(
          "--listen-metrics-urls",
          settings.listenMetricsUrls(),
          // Of its own, so that clients cannot crowd out the health checks.
          new Crowd(security.limits()),
          edge.router(List.of(), edge.monitoring, calls));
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
  public static Duration requestTimeout(Settings settings) {
    return Duration.ofSeconds(5).plus(settings.electionTimeout().multipliedBy(2));
  }

  public DirectCalls directCalls() {
    return new DirectCalls(member, methods);
  }

  private WatchStream.Sponsor sponsorOf(Call call) {
    return call instanceof HttpCall remote
        ? new WatchSponsor(remote, gate, streams, answers)
        : now -> Result.ok(call.permit().caller());
  }

  List<Method<?>> methods() {
    return methods;
  }

  List<Page> pages() {
    return Stream.concat(monitoring.stream(), Stream.of(Page.version())).toList();
  }

  private Router router(List<Method<?>> served, List<Page> pages, Calls calls) {
    return new Router(
        system,
        served,
        pages,
        calls,
        new Browsers(settings.security().corsOrigins(), settings.security().hostWhitelist()),
        settings.maxRequestBytes());
  }

  private List<Method<?>> methodsOn(Executors executors) {
    var bulk = new Bulk(executors.bulk());
    var kv = new KvService(member, settings, bulk);
    var leases = new LeaseService(member, settings, bulk);
    return StandardServices.around(
        Stream.of(
                kv.methods(),
                WatchService.methods(member, settings, this::sponsorOf),
                leases.methods(),
                new ContestService(member, kv, leases, settings).methods(),
                new ClusterService(member).methods(),
                new MachineService(member, settings, bulk).methods(),
                new AuthService(
                        member,
                        security.tokens(),
                        new Passwords(settings.security().bcryptCost()),
                        new Bulk(executors.passwords()))
                    .methods(),
                new MembershipService(member).methods(),
                new MaintenanceService(member, bulk, new Backups(executors.blocking())).methods())
            .flatMap(List::stream)
            .toList());
  }

  private void open(String flag, List<URI> urls, Crowd crowd, Router router)
      throws ClientPortException {
    // Two URLs, such as localhost and 127.0.0.1, may name one socket. Under two schemes it is bound
    // twice, and so refused as in use.
    var addresses = new LinkedHashMap<List<Object>, ListenAddress>();
    for (URI url : urls) {
      var address = ListenAddress.resolve(flag, url);
      addresses.putIfAbsent(List.of(address.socket(), url.getScheme()), address);
    }

    for (ListenAddress address : addresses.values()) {
      address.requireBindable();
      try {
        var doorway =
            new Doorway(
                system,
                security.tls(),
                address.url().getScheme().equals("https"),
                crowd,
                security.limits(),
                answers,
                settings.security());
        var server =
            Http.get(system)
                .newServerAt(
                    address.socket().getAddress().getHostAddress(), address.socket().getPort())
                .adaptSettings(this::adapt);
        bindings.add(
            ConnectionHooks.binding(doorway, () -> server.bind(router::route))
                .toCompletableFuture()
                .join());
      } catch (CompletionException e) {
        throw address.explain(e);
      }
    }
  }

  private ServerSettings adapt(ServerSettings given) {
    var options = Lists.newArrayList(given.getSocketOptions());
    options.add(new KeepAlive(settings.security()));
    return given
        .withSocketOptions(options)
        .withHttp2Settings(
            given
                .getHttp2Settings()
                .withMaxConcurrentStreams(settings.security().maxConcurrentStreams()));
  }
}
