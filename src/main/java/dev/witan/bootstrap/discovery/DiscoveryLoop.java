package dev.witan.bootstrap.discovery;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.api.DiscoverySettings;
import dev.witan.api.Settings;
import dev.witan.bootstrap.DiscoveryTransport;
import dev.witan.bootstrap.JoinStrategy;
import dev.witan.bootstrap.RepeatedWarnings;
import dev.witan.bootstrap.kubernetes.KubernetesClient;
import dev.witan.bootstrap.kubernetes.StatefulSets;
import dev.witan.bootstrap.pekko.PeerDirectory;
import dev.witan.bootstrap.rules.BootstrapAction;
import dev.witan.bootstrap.rules.BootstrapDecision;
import dev.witan.bootstrap.rules.Replicas;
import dev.witan.bootstrap.rules.ReportRound;
import dev.witan.bootstrap.rules.Reports;
import dev.witan.member.DiscoveryHandle;
import dev.witan.member.Member;
import dev.witan.member.observe.MemberLog;
import dev.witan.peer.Transport;
import dev.witan.wire.peer.Report;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Steers one process under discovery, round by round, through all its runs. */
public final class DiscoveryLoop implements AutoCloseable {
  private static final Duration LONGEST_ROUND = Duration.ofMillis(500);

  private final Settings settings;
  private final PeerDirectory directory;
  private final RepeatedWarnings notices;
  private final BootstrapDecision decision;
  private final Optional<StatefulSets> statefulSets;
  private final Duration interval;
  private final AtomicLong heardCluster = new AtomicLong();

  /** Closes the directory with itself. */
  public DiscoveryLoop(Settings settings, PeerDirectory directory, MemberLog log) {
    DiscoverySettings discovery = settings.discovery().orElseThrow();
    this.settings = settings;
    this.directory = directory;
    notices = new RepeatedWarnings(log);
    long electionMillis = settings.electionTimeout().toMillis();
    decision =
        new BootstrapDecision(
            discovery::foundersFrom, settings.initialClusterToken(), electionMillis);
    interval = Duration.ofMillis(Math.min(electionMillis / 2, LONGEST_ROUND.toMillis()));
    statefulSets = statefulSetsOf(discovery);
  }

  private static Optional<StatefulSets> statefulSetsOf(DiscoverySettings discovery) {
    if (!(discovery.source() instanceof DiscoverySettings.KubernetesApi api))
      return Optional.empty();
    var client = new KubernetesClient(api.accountDir(), System.getenv());
    return discovery.statefulSet().map(name -> new StatefulSets(client, name));
  }

  public JoinStrategy joinStrategy(Transport transport) {
    return new DiscoveryRun(transport);
  }

  /** One run of the process, as the discovery loop takes part in it. */
  private final class DiscoveryRun implements JoinStrategy {
    private final DiscoveryTransport transport;
    private @Nullable EnquiryResponder responder;

    private DiscoveryRun(Transport inner) {
      transport = new DiscoveryTransport(inner);
    }

    @Override
    public Transport transport() {
      return transport;
    }

    @Override
    public void attach(Member member) {
      responder = new EnquiryResponder(member, heardCluster, transport::seen);
      transport.open(responder);
    }

    /** Blocks until the run is to end for the reason returned, or the member has stopped. */
    @Override
    public Optional<BootstrapAction> steer(Member member) {
      var ended = new CountDownLatch(1);
      var unused = member.ended().thenRun(ended::countDown);
      DiscoveryHandle handle = member.discovery();
      var collector = new ReportCollector(directory, transport);
      var changer = new MembershipChanger(member, requireNonNull(responder), notices);
      decision.begin(handle.mayForce(), now());
      boolean busy = true;
      while (!Uninterruptibles.awaitUninterruptibly(ended, busy ? Duration.ZERO : interval)) {
        busy = false;
        Report own = handle.report().toCompletableFuture().join().orElse(null);
        // A removed member still owes its callers their outcomes, and then stops by itself.
        if (own == null || member.status().isRemoved()) continue;
        ReportRound round =
            own.getLeader() == 0 ? collect(collector, own) : new ReportRound(List.of(), List.of());
        decision.heardOf(heardCluster.get());
        BootstrapAction action = decision.judge(own, round, now());
        heardCluster.compareAndSet(0, decision.knownCluster());
        if (action instanceof BootstrapAction.Wait wait) notices.info(wait.reason());
        else if (!(action instanceof BootstrapAction.Stay)) return Optional.of(action);
        if (own.getLeader() == 0) continue;
        if (handle.mayForce()) {
          handle.forgoForcing();
          notices.warn(
              "Ignoring --force-new-cluster-from, because the cluster has a leader. Remove it: it acts again only after a start without it.");
        }
        changer.recordAddress(own);
        if (own.getLeader() == own.getMemberId()) {
          Optional<Replicas> replicas = replicas(new ArrayList<>());
          // Anew, since the API may have been slow and a member have died meanwhile.
          Optional<Report> fresh = handle.report().toCompletableFuture().join();
          busy = fresh.filter(Reports::leads).isPresent() && changer.lead(fresh.get(), replicas);
        }
      }
      return Optional.empty();
    }

    private ReportRound collect(ReportCollector collector, Report own) {
      ReportRound round = collector.collect(own, decision.wantedCluster());
      round.reports().forEach(report -> transport.seen(own, report));
      if (own.getMemberId() != 0 || decision.knownCluster() != 0) return round;
      var unreadable = new ArrayList<String>();
      Optional<Replicas> wanted = replicas(unreadable);
      var doubts = new ArrayList<>(round.doubts());
      doubts.addAll(unreadable);
      if (!unreadable.isEmpty())
        return new ReportRound(round.reports(), doubts, OptionalInt.empty());
      int first = wanted.map(Replicas::start).orElse(0);
      // Discovery lists only running pods, and one that is yet to start may hold a member's data.
      var absent = new ArrayList<>(wanted.map(Replicas::names).orElse(List.of()));
      Reports.with(own, round.reports()).forEach(report -> absent.remove(report.getName()));
      absent.removeAll(settings.discovery().orElseThrow().foundersFrom(first));
      if (!absent.isEmpty())
        doubts.add("The StatefulSet also has %s.".formatted(String.join(", ", absent)));
      return new ReportRound(round.reports(), doubts, OptionalInt.of(first));
    }
  }

  /** Whether a StatefulSet says who the members are, so that a removed pod asks to rejoin. */
  public boolean followsStatefulSet() {
    return statefulSets.isPresent();
  }

  /** Blocks while the member, told to stop, is still needed for its own removal. */
  public void awaitRelease(Supplier<Member> member) {
    statefulSets.ifPresent(sets -> new ScaleDownWait(settings, sets, member, notices).await());
  }

  @Override
  public void close() {
    directory.close();
  }

  private Optional<Replicas> replicas(List<String> doubts) {
    try {
      return statefulSets.isPresent() ? statefulSets.get().read() : Optional.empty();
    } catch (IOException e) {
      doubts.add(String.valueOf(e.getMessage()));
      notices.warn(e.getMessage() + " Until that works, no cluster is founded or scaled down.");
      return Optional.empty();
    }
  }

  private static long now() {
    return System.nanoTime() / 1_000_000;
  }
}
