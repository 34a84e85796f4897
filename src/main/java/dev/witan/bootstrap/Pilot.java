package dev.witan.bootstrap;

import static java.util.Objects.requireNonNull;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.witan.api.DiscoverySettings;
import dev.witan.api.Settings;
import dev.witan.member.Helm;
import dev.witan.member.Member;
import dev.witan.member.MemberLog;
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

/** Steers one process under discovery, round by round, through all its lives. */
public final class Pilot implements AutoCloseable {
  private static final Duration LONGEST_ROUND = Duration.ofMillis(500);

  private final Settings settings;
  private final Meeting meeting;
  private final Notices notices;
  private final Bearings bearings;
  private final Optional<StatefulSets> statefulSets;
  private final Duration round;
  private final AtomicLong heardCluster = new AtomicLong();

  /** Closes the meeting with itself. */
  public Pilot(Settings settings, Meeting meeting, MemberLog log) {
    DiscoverySettings discovery = settings.discovery().orElseThrow();
    this.settings = settings;
    this.meeting = meeting;
    notices = new Notices(log);
    long electionMillis = settings.electionTimeout().toMillis();
    bearings =
        new Bearings(discovery::foundersFrom, settings.initialClusterToken(), electionMillis);
    round = Duration.ofMillis(Math.min(electionMillis / 2, LONGEST_ROUND.toMillis()));
    statefulSets =
        discovery.source() instanceof DiscoverySettings.KubernetesApi api
            ? discovery
                .statefulSet()
                .map(
                    name ->
                        new StatefulSets(
                            new KubernetesClient(api.accountDir(), System.getenv()), name))
            : Optional.empty();
  }

  public Passage passage(Transport transport) {
    return new Leg(transport);
  }

  /** One life of the process, as the pilot takes part in it. */
  private final class Leg implements Passage {
    private final Door door;
    private @Nullable Reception reception;

    private Leg(Transport transport) {
      door = new Door(transport);
    }

    @Override
    public Transport transport() {
      return door;
    }

    @Override
    public void board(Member member) {
      reception = new Reception(member, heardCluster, door::seen);
      door.open(reception);
    }

    /** Blocks until the life is to end for the reason returned, or the member has stopped. */
    @Override
    public Optional<Verdict> steer(Member member) {
      var ended = new CountDownLatch(1);
      var unused = member.ended().thenRun(ended::countDown);
      Helm helm = member.helm();
      var scout = new Scout(meeting, door);
      var housekeeping = new Housekeeping(member, requireNonNull(reception), notices);
      bearings.begin(helm.mayForce(), now());
      boolean busy = true;
      while (!Uninterruptibles.awaitUninterruptibly(ended, busy ? Duration.ZERO : round)) {
        busy = false;
        Report own = helm.report().toCompletableFuture().join().orElse(null);
        // A removed member still owes its callers their outcomes, and then stops by itself.
        if (own == null || member.status().isRemoved()) continue;
        Sighting sighting =
            own.getLeader() == 0 ? look(scout, own) : new Sighting(List.of(), List.of());
        bearings.heardOf(heardCluster.get());
        Verdict verdict = bearings.judge(own, sighting, now());
        heardCluster.compareAndSet(0, bearings.knownCluster());
        if (verdict instanceof Verdict.Wait wait) notices.info(wait.reason());
        else if (!(verdict instanceof Verdict.Stay)) return Optional.of(verdict);
        if (own.getLeader() == 0) continue;
        if (helm.mayForce()) {
          helm.forgoForcing();
          notices.warn(
              "Ignoring --force-new-cluster-from, because the cluster has a leader. Remove it: it acts again only after a start without it.");
        }
        housekeeping.recordAddress(own);
        if (own.getLeader() == own.getMemberId()) {
          Optional<Replicas> replicas = replicas(new ArrayList<>());
          // Anew, since the API may have been slow and a member have died meanwhile.
          busy =
              helm.report()
                  .toCompletableFuture()
                  .join()
                  .filter(fresh -> fresh.getLeader() == fresh.getMemberId())
                  .filter(fresh -> housekeeping.lead(fresh, replicas))
                  .isPresent();
        }
      }
      return Optional.empty();
    }

    private Sighting look(Scout scout, Report own) {
      Sighting sighting = scout.look(own, bearings.wantedCluster());
      sighting.reports().forEach(report -> door.seen(own, report));
      if (own.getMemberId() != 0 || bearings.knownCluster() != 0) return sighting;
      var unreadable = new ArrayList<String>();
      Optional<Replicas> wanted = replicas(unreadable);
      var doubts = new ArrayList<>(sighting.doubts());
      doubts.addAll(unreadable);
      if (!unreadable.isEmpty())
        return new Sighting(sighting.reports(), doubts, OptionalInt.empty());
      int first = wanted.map(Replicas::start).orElse(0);
      // Discovery lists only running pods, and one that is yet to start may hold a member's data.
      var absent = new ArrayList<>(wanted.map(Replicas::names).orElse(List.of()));
      Reports.with(own, sighting.reports()).forEach(report -> absent.remove(report.getName()));
      absent.removeAll(settings.discovery().orElseThrow().foundersFrom(first));
      if (!absent.isEmpty())
        doubts.add("The StatefulSet also has %s.".formatted(String.join(", ", absent)));
      return new Sighting(sighting.reports(), doubts, OptionalInt.of(first));
    }
  }

  /** Whether a StatefulSet says who the members are, so that a removed pod asks to rejoin. */
  public boolean followsStatefulSet() {
    return statefulSets.isPresent();
  }

  /** Blocks while the member, told to stop, is still needed for its own removal. */
  public void awaitRelease(Supplier<Member> member) {
    statefulSets.ifPresent(sets -> new Departure(settings, sets, member, notices).await());
  }

  @Override
  public void close() {
    meeting.close();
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
