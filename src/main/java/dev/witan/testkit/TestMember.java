package dev.witan.testkit;

import static java.util.Objects.requireNonNull;

import com.google.common.base.Suppliers;
import com.google.common.collect.Maps;
import dev.witan.Attachment;
import dev.witan.Server;
import dev.witan.StartupException;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed;
import dev.witan.api.MemberInfo;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Settings;
import dev.witan.api.StateMachine;
import dev.witan.api.WitanException;
import dev.witan.member.Member;
import dev.witan.member.MemberStatus;
import dev.witan.net.Loop;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.Transport;
import dev.witan.store.MachineCatalog;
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

  private final Site site;
  private final String name;
  private final String endpoint;
  private final String peerUrl;
  private final Processor processor = new Processor();
  private volatile Settings settings;
  private volatile long givenId;
  private volatile boolean removed;
  private volatile @Nullable Run run;
  private List<StateMachine<?, ?, ?>> machines;
  private @Nullable TestBridge bridge;
  private boolean closed;

  TestMember(Site site, String name, Settings common, List<StateMachine<?, ?, ?>> machines) {
    this.site = site;
    this.name = name;
    this.machines = machines;
    endpoint = site.newUrl(common.security().clientTls());
    peerUrl = site.newUrl(common.security().peerTls());
    Map<String, Object> own =
        Map.of(
            "name", name,
            "data-dir", site.directory().resolve(name),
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
    return site.clients().sharedFor(List.of(endpoint));
  }

  /** For a client that knows only this member. */
  public ClientSettings clientSettings() {
    return site.clients().settingsFor(List.of(endpoint));
  }

  /** Only clients that are given the bridge's endpoint go over it. */
  public synchronized TestBridge bridge() {
    requireOpen();
    if (bridge == null)
      bridge = new TestBridge(site.clients(), URI.create(endpoint), site.ports().reserve());
    return bridge;
  }

  /** True while it is paused, too. */
  public boolean isRunning() {
    return hasStarted() && exit().isEmpty();
  }

  public boolean isPaused() {
    return processor.isPaused();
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
        Watchman.poll(
            site.watchman().patience(),
            () -> {
              last.set(await(change.toString(), attempt.get()));
              return Optional.ofNullable(last.get()).filter(TestMember::isFinal);
            });
    if (outcome.orElse(null) instanceof MembershipOutcome.Ok ok) return ok;
    throw site.watchman().failure("%s at %s ended as %s.".formatted(change, name, last.get()));
  }

  /** Stops as on SIGTERM: a leader hands over, and calls under way may end. */
  public synchronized void stop() {
    processor.resume();
    if (hasStarted()) server().close();
  }

  /** Stops as on SIGKILL, with no hand-over and no answer to a client. Its files stay whole. */
  public synchronized void crash() {
    site.network().deafen(this);
    // It is told to stop before it can act again.
    if (isPaused()) server().member().stop();
    processor.resume();
    if (hasStarted()) server().crash();
  }

  /** Stops and deletes its data, as when its machine is lost. The others still count it. */
  public synchronized void terminate() {
    crash();
    Site.delete(settings.dataDir());
  }

  /** Freezes it as SIGSTOP does: its connections stay open, its timers wait, and time goes on. */
  public synchronized void pause() {
    if (!isRunning()) throw new IllegalStateException(name + " is not running. Restart it first.");
    processor.pause();
  }

  public void resume() {
    processor.resume();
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
  public synchronized void restartWith(StateMachine<?, ?, ?>... machines) {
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
    site.watchman().awaitTrue(what + " at " + name, result::isDone);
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
          site.watchman()
              .await(
                  "a leader at " + name,
                  () -> Optional.of(status().leader()).filter(known -> known != 0));
      return () -> server().member().helm().stepDown(leader);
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
      Server server = Server.start(given, new MachineCatalog(machines), new Surroundings());
      if (given.discovery().isPresent()) removed = false;
      run =
          new Run(
              server,
              Suppliers.memoize(
                  () -> Attachment.of(site.clients().system(), server, given).witan()));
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

  private final class Surroundings implements Server.Surroundings {
    @Override
    public Transport transport(Settings given, Tcp tcp) throws PeerPortException {
      return site.network().attach(TestMember.this, given, tcp);
    }

    @Override
    public boolean mayBeOnRecord() {
      return hasStarted() && site.all().stream().anyMatch(TestMember::isRunning);
    }

    @Override
    public void started(Loop loop) {
      processor.add(loop);
    }
  }
}
