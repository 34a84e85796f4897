package dev.witan.edge;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.edge.auth.AccessControl;
import dev.witan.edge.auth.Passwords;
import dev.witan.edge.auth.Tokens;
import dev.witan.edge.auth.WatchAdmission;
import dev.witan.edge.http.ClientConnection;
import dev.witan.edge.http.ClientPort;
import dev.witan.edge.http.ConnectionLimits;
import dev.witan.edge.http.ResponseBudget;
import dev.witan.edge.limits.Budget;
import dev.witan.edge.limits.Limits;
import dev.witan.edge.limits.RequestBudgets;
import dev.witan.edge.method.AnswerReader;
import dev.witan.edge.method.CallContext;
import dev.witan.edge.method.DirectCalls;
import dev.witan.edge.method.FairExecutor;
import dev.witan.edge.method.Method;
import dev.witan.edge.method.Page;
import dev.witan.edge.rpc.BrowserGuard;
import dev.witan.edge.rpc.Calls;
import dev.witan.edge.rpc.HttpCall;
import dev.witan.edge.rpc.OpenStreams;
import dev.witan.edge.rpc.RecentTraffic;
import dev.witan.edge.rpc.Router;
import dev.witan.edge.service.AuthService;
import dev.witan.edge.service.BackupStreams;
import dev.witan.edge.service.ClusterService;
import dev.witan.edge.service.KvService;
import dev.witan.edge.service.LeaseService;
import dev.witan.edge.service.LockAndElectionService;
import dev.witan.edge.service.MachineService;
import dev.witan.edge.service.MaintenanceService;
import dev.witan.edge.service.MembershipService;
import dev.witan.edge.service.StandardServices;
import dev.witan.edge.service.WatchService;
import dev.witan.edge.status.HealthChecks;
import dev.witan.edge.status.StatusFeed;
import dev.witan.edge.status.StatusPage;
import dev.witan.member.local.LocalMember;
import dev.witan.net.Address;
import dev.witan.net.Loop;
import dev.witan.net.Loops;
import dev.witan.net.Port;
import dev.witan.net.Resolver;
import dev.witan.tls.Tls;
import dev.witan.watch.WatchStream;
import java.io.IOException;
import java.net.SocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.stream.Stream;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.SystemMaterializer;

/** A member's open client ports. */
public final class Edge {
  /**
   * Where work runs.
   *
   * @param loops serve the connections, and should run the actor system too
   * @param bulk takes work that grows with the store; calls that it rejects are refused as overload
   * @param reads waits for the store's disk, and refuses likewise
   * @param queries runs state machines' queries, and refuses likewise
   * @param passwords takes bcrypt, likewise
   * @param handshakes takes those of TLS, likewise
   * @param blocking gives a thread to each task
   */
  public record Executors(
      Loops loops,
      Executor bulk,
      Executor reads,
      Executor queries,
      Executor passwords,
      Executor handshakes,
      Executor blocking) {}

  /** What decides who gets in, and how much they may take. */
  public record Security(Tls tls, Tokens tokens, Limits limits) {}

  private final List<Port> ports = new ArrayList<>();
  private final RecentTraffic traffic = new RecentTraffic(System::nanoTime);
  private final ActorSystem<?> system;
  private final LocalMember member;
  private final Settings settings;
  private final Executors executors;
  private final Security security;
  private final AccessControl admission;
  private final OpenStreams streams;
  private final ResponseBudget answers;
  private final FairExecutor bulk;
  private final AnswerReader reader;
  private final List<Method<?>> methods;
  private final List<Page> monitoring;
  private final StatusFeed feed;

  private Edge(
      ActorSystem<?> system,
      LocalMember member,
      Settings settings,
      Executors executors,
      Security security) {
    this.system = system;
    this.member = member;
    this.settings = settings;
    this.executors = executors;
    this.security = security;
    admission =
        new AccessControl(
            member, security.tokens(), settings.security().clientTls().clientCertAuth());
    streams = new OpenStreams(member, settings.electionTimeout(), security.limits().streamBytes());
    answers = new ResponseBudget(system, security.limits().answerBytes());
    bulk = new FairExecutor(executors.bulk());
    reader = new AnswerReader(member, bulk, new FairExecutor(executors.reads()));
    methods = allMethods();
    feed = new StatusFeed(member, traffic, System::nanoTime);
    monitoring =
        Stream.concat(
                new HealthChecks(member, requestTimeout(settings)).pages().stream(),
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
    // Its first use waits for an actor, which a loop must not do.
    SystemMaterializer.get(system).materializer();
    var edge = new Edge(system, member, settings, executors, security);
    var requests = RequestBudgets.of(security.limits().requestBytes());
    var connections = new ConnectionLimits(security.limits());
    Budget.measure(
        member.metrics(),
        Map.of(
            "requests",
            requests::usedRatio,
            "answers",
            edge.answers.budget::usedRatio,
            "streams",
            edge.streams.budget::usedRatio,
            "calls",
            connections.calls::usedRatio,
            "unread",
            connections.unread::usedRatio,
            "connections",
            connections::usedRatio));
    var bounds =
        new Calls.Bounds(edge.admission, requests, edge.answers, edge.reader, edge.streams);
    var calls =
        new Calls(system, member, requestTimeout(settings), edge.bulk, bounds, edge.traffic);
    try {
      edge.open(
          "--listen-client-urls",
          settings.listenClientUrls(),
          connections,
          bounds,
          edge.router(edge.methods, edge.pages(), calls));
      edge.open(
          "--listen-metrics-urls",
          settings.listenMetricsUrls(),
          // Of its own, so that clients cannot crowd out the health checks.
          new ConnectionLimits(security.limits()),
          bounds,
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
    return closePorts().thenCompose(closed -> drain(grace));
  }

  /** Stops listening and resets every connection, without a word to any client. */
  public CompletionStage<Void> drop() {
    return closePorts()
        .thenCompose(
            closed -> {
              answers.connections().forEach(ClientConnection::reset);
              return drain(Duration.ZERO);
            });
  }

  private CompletableFuture<Void> closePorts() {
    return allOf(ports.stream().map(Port::close));
  }

  private CompletableFuture<Void> drain(Duration grace) {
    List<ClientConnection> open = answers.connections();
    Loop.Timer deadline =
        executors.loops().next().schedule(grace, () -> open.forEach(ClientConnection::reset));
    return allOf(open.stream().map(ClientConnection::drain)).thenRun(deadline::cancel);
  }

  private static CompletableFuture<Void> allOf(Stream<CompletableFuture<Void>> steps) {
    return CompletableFuture.allOf(steps.toArray(CompletableFuture<?>[]::new));
  }

  List<SocketAddress> addresses() {
    return ports.stream().map(Port::address).toList();
  }

  /** The longest that a call may take, whatever its own deadline. */
  public static Duration requestTimeout(Settings settings) {
    return Duration.ofSeconds(5).plus(settings.electionTimeout().multipliedBy(2));
  }

  public DirectCalls directCalls() {
    return new DirectCalls(member, methods, reader);
  }

  private WatchStream.Admission admissionOf(CallContext call) {
    return call instanceof HttpCall remote
        ? new WatchAdmission(remote, admission, streams, answers)
        : new WatchAdmission.Local(call);
  }

  public List<Method<?>> methods() {
    return methods;
  }

  public List<Page> pages() {
    return Stream.of(monitoring, List.of(Page.version()), StatusPage.pages(feed))
        .flatMap(List::stream)
        .toList();
  }

  private Router router(List<Method<?>> served, List<Page> pages, Calls calls) {
    return new Router(
        system,
        served,
        pages,
        calls,
        new BrowserGuard(settings.security().corsOrigins(), settings.security().hostWhitelist()),
        settings.maxRequestBytes());
  }

  private List<Method<?>> allMethods() {

    var kv = new KvService(member, settings, reader);
    var leases = new LeaseService(member, settings, bulk);
    return StandardServices.around(
        Stream.of(
                kv.methods(),
                WatchService.methods(member, settings, this::admissionOf),
                leases.methods(),
                new LockAndElectionService(member, kv, reader, leases, settings).methods(),
                new ClusterService(member).methods(),
                new MachineService(member, settings, new FairExecutor(executors.queries()))
                    .methods(),
                new AuthService(
                        member,
                        security.tokens(),
                        new Passwords(settings.security().bcryptCost()),
                        new FairExecutor(executors.passwords()))
                    .methods(),
                new MembershipService(member).methods(),
                new MaintenanceService(member, bulk, new BackupStreams(executors.blocking()))
                    .methods())
            .flatMap(List::stream)
            .toList());
  }

  private void open(
      String flag, List<URI> urls, ConnectionLimits limits, Calls.Bounds bounds, Router router)
      throws ClientPortException {
    // Two URLs, such as localhost and 127.0.0.1, may name one socket. Under two schemes it is bound
    // twice, and so refused as in use.
    var seen = new HashSet<List<Object>>();
    for (URI url : urls) {
      var port =
          new ClientPort(
              executors.handshakes(),
              security.tls(),
              Address.isTls(url),
              limits,
              bounds.requests(),
              answers,
              streams.budget,
              settings.security(),
              router::route);
      try {
        SocketAddress address = Resolver.SYSTEM.addressesOf(url).get(0);
        if (seen.add(List.of(address, url.getScheme())))
          ports.add(
              Port.open(
                  executors.loops(),
                  address,
                  socket -> port.accept(socket, ProtocolDetector::new)));
      } catch (IOException e) {
        throw new ClientPortException(flag, url, e);
      }
    }
  }
}
