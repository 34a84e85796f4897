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
import dev.witan.edge.service.MachineAdminService;
import dev.witan.edge.service.MachineService;
import dev.witan.edge.service.MaintenanceService;
import dev.witan.edge.service.MembershipService;
import dev.witan.edge.service.PersistenceService;
import dev.witan.edge.service.StandardServices;
import dev.witan.edge.service.TopicService;
import dev.witan.edge.service.WatchService;
import dev.witan.edge.status.HealthChecks;
import dev.witan.edge.status.StatusFeed;
import dev.witan.edge.status.StatusPage;
import dev.witan.member.local.LocalMember;
import dev.witan.member.observe.SlowCalls;
import dev.witan.net.Address;
import dev.witan.net.ListeningPorts;
import dev.witan.net.Loop;
import dev.witan.net.Loops;
import dev.witan.net.Resolver;
import dev.witan.net.Socket;
import dev.witan.tls.Tls;
import dev.witan.watch.WatchStream;
import java.net.SocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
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

  private final ListeningPorts ports = new ListeningPorts();
  private final RecentTraffic traffic = new RecentTraffic(System::nanoTime);
  private final LocalMember member;
  private final Settings settings;
  private final Executors executors;
  private final Security security;
  private final AccessControl admission;
  private final OpenStreams streams;
  private final RequestBudgets requests;
  private final ResponseBudget answers;
  private final FairExecutor bulk;
  private final FairExecutor reads;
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
    this.member = member;
    this.settings = settings;
    this.executors = executors;
    this.security = security;
    admission =
        new AccessControl(
            member, security.tokens(), settings.security().clientTls().clientCertAuth());
    streams = new OpenStreams(member, settings.electionTimeout(), security.limits().streamBytes());
    requests = RequestBudgets.of(security.limits().requestBytes());
    answers = new ResponseBudget(system, security.limits().answerBytes());
    bulk = new FairExecutor(executors.bulk());
    reads = new FairExecutor(executors.reads());
    reader = new AnswerReader(member, bulk, reads);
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
    try {
      edge.listen(system);
    } catch (ClientPortException e) {
      edge.close(Duration.ZERO).toCompletableFuture().join();
      throw e;
    }
    return edge;
  }

  private void listen(ActorSystem<?> system) throws ClientPortException {
    var connections = new ConnectionLimits(security.limits());
    Budget.measure(
        member.metrics(),
        Map.ofEntries(
            Map.entry("requests", requests::usedRatio),
            Map.entry("answers", answers.budget::usedRatio),
            Map.entry("streams", streams.budget::usedRatio),
            Map.entry("calls", connections.calls::usedRatio),
            Map.entry("unread", connections.unread::usedRatio),
            Map.entry("connections", connections::usedRatio)));
    var bounds = new Calls.Bounds(admission, answers, reader, streams);
    var calls =
        new Calls(
            system,
            member,
            requestTimeout(settings),
            bulk,
            bounds,
            traffic,
            new SlowCalls(settings));
    List<Method<?>> json = settings.grpcGateway() ? methods : List.of();
    open(
        "--listen-client-urls",
        settings.listenClientUrls(),
        connections,
        settings.listenClientHttpUrls().isEmpty()
            ? router(methods, json, pages(), calls)
            : router(methods, List.of(), List.of(), calls));
    open(
        "--listen-client-http-urls",
        settings.listenClientHttpUrls(),
        connections,
        router(List.of(), json, pages(), calls));
    open(
        "--listen-metrics-urls",
        settings.listenMetricsUrls(),
        // Of its own, so that clients cannot crowd out the health checks.
        new ConnectionLimits(security.limits()),
        router(List.of(), List.of(), monitoring, calls));
  }

  /**
   * Stops listening, ends the streams, sends GOAWAY, and gives other calls {@code grace} to end.
   */
  public CompletionStage<Void> close(Duration grace) {
    streams.endAll();
    return ports.close().thenCompose(closed -> drain(grace));
  }

  /** Stops listening and resets every connection, without a word to any client. */
  public CompletionStage<Void> drop() {
    return ports
        .close()
        .thenCompose(
            closed -> {
              answers.connections().forEach(ClientConnection::reset);
              return drain(Duration.ZERO);
            });
  }

  private CompletableFuture<Void> drain(Duration grace) {
    List<ClientConnection> open = answers.connections();
    Loop.Timer deadline =
        executors.loops().next().schedule(grace, () -> open.forEach(ClientConnection::reset));
    var drained = open.stream().map(ClientConnection::drain).toArray(CompletableFuture<?>[]::new);
    return CompletableFuture.allOf(drained).thenRun(deadline::cancel);
  }

  List<SocketAddress> addresses() {
    return ports.addresses();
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

  private Router router(List<Method<?>> grpc, List<Method<?>> json, List<Page> pages, Calls calls) {
    var browsers =
        new BrowserGuard(settings.security().corsOrigins(), settings.security().hostWhitelist());
    return new Router(
        grpc, json, pages, calls, browsers, settings.maxRequestBytes(), member.heap());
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
                new TopicService(member, reads).methods(),
                new PersistenceService(member, settings, reads).methods(),
                new MachineAdminService(member, reads).methods(),
                new MembershipService(member).methods(),
                new MaintenanceService(member, bulk, new BackupStreams(executors.blocking()))
                    .methods())
            .flatMap(List::stream)
            .toList());
  }

  private void open(String flag, List<URI> urls, ConnectionLimits limits, Router router)
      throws ClientPortException {
    ports.open(
        executors.loops(),
        urls,
        Resolver.SYSTEM,
        url -> acceptor(url, limits, router),
        (url, failure) -> new ClientPortException(flag, url, failure));
  }

  private Consumer<Socket> acceptor(URI url, ConnectionLimits limits, Router router) {
    var port =
        new ClientPort(
            executors.handshakes(),
            security.tls(),
            Address.isTls(url),
            limits,
            requests,
            answers,
            streams.budget,
            settings.security(),
            router::route);
    return socket -> port.accept(socket, ProtocolDetector::new);
  }
}
