package dev.witan.testkit;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import dev.witan.HostAttachment;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed;
import dev.witan.api.Machine;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Settings;
import dev.witan.api.WitanException;
import dev.witan.member.Member;
import dev.witan.member.replica.MemberStatus;
import dev.witan.net.Loop;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.Transport;
import dev.witan.server.Server;
import dev.witan.server.StartupException;
import dev.witan.store.machine.MachineCatalog;
import java.net.URI;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.apache.pekko.stream.javadsl.Tcp;
import org.jspecify.annotations.Nullable;

/** One member of a {@link TestCluster}. It keeps its name, ports and data through restarts. */
public final class TestMember {
  /** From one start to the next. */
  private record Run(Server server, Supplier<Witan> embedded) {}

  private final ClusterResources resources;
  private final ClusterObserver observer;
  private final String name;
  private final String endpoint;
  private final String peerUrl;
  private final LoopPauser pauser = new LoopPauser();
  private volatile Settings settings;
  private volatile long givenId;
  private volatile boolean removed;
  private volatile @Nullable Run run;
  private List<Machine> machines;
  private @Nullable TestBridge bridge;
  private boolean closed;

  TestMember(ClusterResources resources, String name, Settings common, List<Machine> machines) {
    this.resources = resources;
    this.name = name;
    this.machines = machines;
    observer = resources.observer();
    endpoint = resources.newUrl(common.security().clientTls());
    peerUrl = resources.newUrl(common.security().peerTls());
    Map<String, Object> own =
        Map.of(
            "name", name,
            "data-dir", resources.directory().resolve(name),
            "listen-client-urls", endpoint,
            "listen-peer-urls", peerUrl);
    settings = Overrides.apply(common, Maps.filterKeys(own, key -> !common.isSet(key)));
  }

  /** {@code m0} for the first member, and so on. */
  public String name() {
    return name;
  }

  /**
   * Its id in the cluster. Under discovery it is 0 until it joins, and new each time it rejoins.
   */
  public long id() {
    if (!hasStarted()) return givenId;
    MemberStatus status = status();
    return status.isBlank() ? 0 : status.id();
  }

  /** The client URL. */
  public String endpoint() {
    return endpoint;
  }

  /**
   * Something listens there only on a {@linkplain TestCluster.Builder#realNetwork real network}.
   */
  public String peerUrl() {
    return peerUrl;
  }

  /** Those of its latest start. */
  public Settings settings() {
    return settings;
  }

  /** What {@link Witan#start} gives. It stops with the member, so ask again after a restart. */
  public Witan embedded() {
    return run().embedded().get();
  }

  /** A client that knows only this member. It outlives restarts, and stops with the cluster. */
  public Witan client() {
    return resources.clients().sharedFor(List.of(endpoint));
  }

  /** For a client that knows only this member. */
  public ClientSettings clientSettings() {
    return resources.clients().settingsFor(List.of(endpoint));
  }

  /** Only clients that are given the bridge's endpoint go over it. */
  public synchronized TestBridge bridge() {
    requireOpen();
    if (bridge == null)
      bridge =
          new TestBridge(resources.clients(), URI.create(endpoint), resources.ports().reserve());
    return bridge;
  }

  /** True while it is paused, too. */
  public boolean isRunning() {
    return hasStarted() && exit().isEmpty();
  }

  public boolean isPaused() {
    return pauser.isPaused();
  }

  /** Whether it believes so, which one that is cut off may for a while. */
  public boolean isLeader() {
    return isRunning() && status().leads();
  }

  /** The cluster's members as this one knows them. */
  public List<MemberInfo> knownMembers() {
    return status().members();
  }

  /** Cause and remedy, if its latest run ended on a fault. */
  public Optional<String> fault() {
    return exit().filter(Server.Exit::failed).map(Server.Exit::message);
  }

  /** Like {@link #metric(String, Map)}, over all labels. */
  public double metric(String name) {
    return metric(name, Map.of());
  }

  /**
   * The sum of the samples on {@code /metrics} that have this name and these labels.
   *
   * @throws IllegalArgumentException if there is no such metric or label
   */
  public double metric(String name, Map<String, String> labels) {
    return new Scrape(server().member().metrics()).sum(name, labels);
  }

  /**
   * How many calls have come to its client port since its latest start, by method, such as {@code
   * etcdserverpb.KV/Put}.
   */
  public Map<String, Long> requests() {
    return new Scrape(server().member().metrics()).requests();
  }

  /**
   * Asks this member for a change, and repeats that while waiting can help.
   *
   * @throws AssertionError if it is refused for good, or still undecided when patience ends
   */
  public MembershipOutcome.Ok change(MembershipChange change) {
    Supplier<CompletionStage<MembershipOutcome>> attempt = repeatable(change);
    var last = new AtomicReference<@Nullable MembershipOutcome>();
    Optional<MembershipOutcome> outcome =
        ClusterObserver.poll(
            observer.patience(),
            () -> {
              last.set(await(change.toString(), attempt.get()));
              return Optional.ofNullable(last.get()).filter(TestMember::isFinal);
            });
    if (outcome.orElse(null) instanceof MembershipOutcome.Ok ok) return ok;
    throw observer.failure("%s at %s ended as %s.".formatted(change, name, last.get()));
  }

  /** Stops as on SIGTERM: a leader hands over, and calls under way may end. */
  public synchronized void stop() {
    pauser.resume();
    if (hasStarted()) server().close();
  }

  /** Stops as on SIGKILL, with no hand-over and no answer to a client. Its files stay whole. */
  public synchronized void crash() {
    resources.network().stopReceiving(this);
    // It is told to stop before it can act again.
    if (isPaused()) server().member().stop();
    pauser.resume();
    if (hasStarted()) server().crash();
  }

  /** Stops and deletes its data, as when its machine is lost. The others still count it. */
  public synchronized void terminate() {
    crash();
    ClusterResources.delete(settings.dataDir());
  }

  /** Freezes it as SIGSTOP does: its connections stay open, its timers wait, and time goes on. */
  public synchronized void pause() {
    if (!isRunning()) throw new IllegalStateException(name + " is not running. Restart it first.");
    pauser.pause();
  }

  public void resume() {
    pauser.resume();
  }

  /**
   * Stops it if it runs, and starts it. This returns once it has read its data, without waiting for
   * a leader.
   *
   * @throws WitanException if it cannot start, as {@link Witan#start} would
   */
  public synchronized void restart() {
    start(settings);
  }

  /** Restarts with these state machines in place of all that it had. Later restarts keep them. */
  public synchronized void restartWith(Machine... machines) {
    this.machines = List.of(machines);
    restart();
  }

  /** Restarts with changed settings, which later restarts keep. */
  public synchronized void restartWith(UnaryOperator<Settings> change) {
    settings = change.apply(settings);
    restart();
  }

  /** The same, with values as {@link TestCluster.Builder#setting} takes them. */
  public void restartWith(Map<String, ?> changes) {
    restartWith(before -> Overrides.apply(before, changes));
  }

  @Override
  public String toString() {
    return name;
  }

  Server server() {
    return run().server();
  }

  MemberStatus status() {
    return server().member().status();
  }

  Member.Progress progress() {
    return server().member().progress();
  }

  /** 0 until it knows one. */
  long clusterId() {
    return status().configuration().getClusterId();
  }

  List<Long> knownIds() {
    return knownMembers().stream().map(MemberInfo::id).toList();
  }

  boolean hasStarted() {
    return run != null;
  }

  boolean isRemoved() {
    return removed || (hasStarted() && status().isRemoved());
  }

  void noteRemoval() {
    removed = true;
  }

  void noteId(long given) {
    givenId = given;
  }

  <T> T await(String what, CompletionStage<T> stage) {
    CompletableFuture<T> result = stage.toCompletableFuture();
    observer.awaitTrue(what + " at " + name, result::isDone);
    return result.join();
  }

  synchronized void close() {
    closed = true;
    if (bridge != null) bridge.close();
    crash();
  }

  static boolean isFinal(MembershipOutcome outcome) {
    return outcome instanceof MembershipOutcome.Ok
        || (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refusal
            && !refusal.retryable());
  }

  /** Founders must all vote for the same one, which goes quickest if only one is in a hurry. */
  synchronized void found(String founders, boolean standsFirst) {
    settings = settings.with("initial-cluster", founders);
    start(standsFirst ? settings : settings.with("initial-election-tick-advance", false));
  }

  /** Fixes the target first, since the leader, and under discovery this member's id, may change. */
  private Supplier<CompletionStage<MembershipOutcome>> repeatable(MembershipChange change) {
    if (change instanceof MembershipChange.TransferLeadership transfer
        && transfer.memberId().isEmpty()) {
      long leader =
          observer.await(
              "a leader at " + name,
              () -> Optional.of(status().leader()).filter(known -> known != 0));
      return () -> server().member().discovery().stepDown(leader);
    }
    MembershipChange named =
        change instanceof MembershipChange.Leave leave
            ? new MembershipChange.LeaveById(id(), leave.deleteData())
            : change;
    var request = MembershipRequest.of(named).withRequestId(UUID.randomUUID().toString());
    return () -> server().member().changeMembership(request, false);
  }

  private void start(Settings given) {
    requireOpen();
    stop();
    try {
      Server server = Server.start(given, new MachineCatalog(machines), new TestHooks());
      if (given.discovery().isPresent()) removed = false;
      Supplier<Witan> embedded =
          Suppliers.memoize(
              () -> HostAttachment.of(resources.clients().system(), server, given).witan());
      run = new Run(server, embedded);
    } catch (StartupException | IllegalArgumentException e) {
      throw new WitanException(Failed.Reason.INVALID, name + " did not start: " + e.getMessage());
    }
  }

  private Run run() {
    return requireNonNull(run, () -> name + " has never been started");
  }

  private Optional<Server.Exit> exit() {
    return Optional.ofNullable(run)
        .map(latest -> latest.server().exited().toCompletableFuture())
        .filter(CompletableFuture::isDone)
        .map(CompletableFuture::join);
  }

  private void requireOpen() {
    if (closed) throw new IllegalStateException("The cluster has been closed.");
  }

  private final class TestHooks implements Server.TestHooks {
    @Override
    public Transport transport(Settings given, Tcp tcp) throws PeerPortException {
      return resources.network().attach(TestMember.this, given, tcp);
    }

    @Override
    public boolean mayBeOnRecord() {
      return hasStarted() && resources.all().stream().anyMatch(TestMember::isRunning);
    }

    @Override
    public void started(Loop loop) {
      pauser.add(loop);
    }
  }
}
