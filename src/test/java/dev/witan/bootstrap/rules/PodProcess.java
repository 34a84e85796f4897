package dev.witan.bootstrap.rules;

import static dev.witan.bootstrap.rules.PodSet.ELECTION;
import static dev.witan.raft.config.Configurations.hex;

import com.google.common.reflect.Reflection;
import dev.witan.bootstrap.discovery.ReportCollector;
import dev.witan.bootstrap.pekko.PeerDirectory;
import dev.witan.peer.Transport;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.ForcedCluster;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;

/**
 * A simulated process, from a start to a crash. The product's {@link ReportCollector}, {@link
 * BootstrapDecision} and {@link MembershipReconciler} decide. What the pilot, the reception and the
 * server do between them is modelled.
 */
final class PodProcess implements PeerDirectory {
  private static final int ROUND = ELECTION / 2;
  private static final int ANSWER_TIMEOUT = 2000;
  private static final int ASKER_FRESH = 3000;

  private record Asker(Report report, long at) {}

  /** Null between lives, while the ports are closed. */
  PodLife life;

  /** The reason of the latest verdict, if that was to wait. */
  String waitsFor = "";

  private final PodSet set;
  private final Pod pod;
  private final BootstrapDecision bearings;
  private final Map<String, Asker> askers = new TreeMap<>();
  private ReportCollector scout;
  private long heard;
  private long slowestAnswer;

  PodProcess(PodSet set, Pod pod) {
    this.set = set;
    this.pod = pod;
    bearings =
        new BootstrapDecision(
            first -> PodSet.names(first, set.founders.size()), pod.token, ELECTION);
  }

  /** As the volume says. */
  void begin() {
    begin(Configuration.newBuilder().setClusterId(pod.volume.clusterId).build());
  }

  void endLife() {
    if (life != null) life.end();
    life = null;
  }

  void hear(long cluster) {
    if (cluster != 0 && set.bug != PodSet.Bug.CALLS_ARE_NOT_HEARD) heard = cluster;
  }

  /** Raft has learnt that the cluster goes on without this member. */
  void disown() {
    if (life.clusterId() == 0) retreat();
    else setAside();
  }

  @Override
  public KnownPeers knownPeers() {
    return set.knownPeersAt(pod);
  }

  @Override
  public void close() {}

  @Override
  public String toString() {
    if (life == null) return "between lives";
    Report own = life.report();
    return "member %s of %s, commit %d, leader %s, members %s. %s"
        .formatted(
            hex(own.getMemberId()),
            hex(own.getClusterId()),
            own.getCommit(),
            hex(own.getLeader()),
            own.getConfiguration().getMembersList().stream()
                .map(
                    peer ->
                        Configurations.describe(own.getConfiguration(), peer.getId())
                            + (peer.getVoter() ? "" : " learning"))
                .toList(),
            waitsFor);
  }

  private void begin(Configuration seed) {
    life = new PodLife(set, pod, seed);
    askers.clear();
    waitsFor = "";
    // A scout only ever asks.
    scout =
        new ReportCollector(
            this,
            Reflection.newProxy(
                Transport.class,
                (self, method, given) -> ask(given[0].toString(), (Envelope) given[1])));
    bearings.begin(pod.toldToForce, set.time.now());
    life.later(0, this::look);
  }

  /** The answers are as of the round's start, and are judged once the slowest is in. */
  private void look() {
    Report own = life.report();
    slowestAnswer = 0;
    ReportRound seen =
        own.getLeader() == 0
            ? scout.collect(own, bearings.wantedCluster())
            : new ReportRound(List.of(), List.of());
    List<String> doubts = set.bug == PodSet.Bug.DOUBTS_ARE_DROPPED ? List.of() : seen.doubts();
    var sighting = new ReportRound(seen.reports(), doubts, OptionalInt.of(set.firstOrdinal));
    life.later(Math.min(slowestAnswer, ANSWER_TIMEOUT), () -> judge(own, sighting));
  }

  private CompletableFuture<Envelope> ask(String url, Envelope question) {
    Pod other = set.at(url).orElseThrow();
    if (!set.gets(pod, other)) return lost(ANSWER_TIMEOUT);
    if (!other.isUp() || other.process.life == null) return lost(1);
    Report report = other.process.answer(question.getEnquiry());
    long delay = set.delay(pod, other) + set.delay(other, pod);
    if (!set.gets(other, pod) || delay > ANSWER_TIMEOUT) return lost(ANSWER_TIMEOUT);
    slowestAnswer = Math.max(slowestAnswer, delay);
    return CompletableFuture.completedFuture(Envelope.newBuilder().setReport(report).build());
  }

  private CompletableFuture<Envelope> lost(long after) {
    slowestAnswer = Math.max(slowestAnswer, after);
    return CompletableFuture.failedFuture(new IOException("no answer"));
  }

  private Report answer(Enquiry enquiry) {
    Report own = life.report();
    Report asker = enquiry.getAsker();
    if (asker.getToken() == own.getToken()) {
      hear(asker.getClusterId());
      if (asker.getMemberId() != 0) askers.remove(asker.getName());
      else if (own.getClusterId() != 0 && enquiry.getWantedClusterId() == own.getClusterId())
        askers.put(asker.getName(), new Asker(asker, set.time.now()));
    }
    return heard == 0 ? own : own.toBuilder().setKnownClusterId(heard).build();
  }

  private void judge(Report own, ReportRound sighting) {
    bearings.heardOf(heard);
    BootstrapAction verdict = bearings.judge(own, sighting, set.time.now());
    if (heard == 0) heard = bearings.knownCluster();
    String reason = verdict instanceof BootstrapAction.Wait wait ? wait.reason() : "";
    if (!reason.isEmpty() && !reason.equals(waitsFor)) set.time.note(pod + ": " + reason);
    waitsFor = reason;
    if (verdict instanceof BootstrapAction.Wait || verdict instanceof BootstrapAction.Stay) {
      if (life.leads()) lead();
      life.later(ROUND, this::look);
    } else {
      set.time.note(pod + " is to " + verdict.getClass().getSimpleName());
      obey(verdict);
    }
  }

  private void obey(BootstrapAction verdict) {
    if (verdict instanceof BootstrapAction.Found found) {
      set.checker.decidesToFound(pod);
      pod.volume.memberId =
          found.founders().getMembersList().stream()
              .filter(founder -> founder.getProfile().getName().equals(pod.name))
              .findAny()
              .orElseThrow()
              .getId();
      reopen(() -> begin(found.founders()));
      set.onStep.accept(pod, PodSet.Step.DECIDED_TO_FOUND);
    } else if (verdict instanceof BootstrapAction.Join join) {
      if (pod.volume.clusterId != 0) throw set.failure(pod + " joins over a member's data");
      pod.volume.memberId = join.memberId();
      pod.volume.clusterId = join.cluster().getClusterId();
      reopen(() -> begin(join.cluster()));
      set.onStep.accept(pod, PodSet.Step.JOINED);
    } else if (verdict instanceof BootstrapAction.Retreat) {
      retreat();
    } else if (verdict instanceof BootstrapAction.SetAside) {
      setAside();
    } else if (verdict instanceof BootstrapAction.Force) {
      force();
    } else {
      throw new AssertionError("Unhandled verdict: " + verdict);
    }
  }

  private void retreat() {
    set.checker.reached.add(FoundingChecker.Situation.A_FOUNDER_RETREATED);
    reopen(this::begin);
  }

  private void setAside() {
    pod.volume = new Volume(set.time.random.nextLong(), life.clusterId());
    reopen(this::begin);
    set.onStep.accept(pod, PodSet.Step.SET_ASIDE);
  }

  private void force() {
    Volume volume = pod.volume;
    pod.toldToForce = false;
    if (volume.recover().lastIndex() == 0) throw set.failure(pod + " forces with no data");
    Peer survivor =
        Peer.newBuilder()
            .setId(volume.memberId)
            .setIncarnation(volume.incarnation)
            .addAllPeerUrls(pod.urls())
            .setVoter(true)
            .setProfile(Profile.newBuilder().setName(pod.name))
            .build();
    long forced = set.time.random.nextLong();
    volume.journal.add(
        ForcedCluster.write(volume.recover(), survivor, volume.clusterId, forced, set.time.now()));
    volume.clusterId = forced;
    reopen(this::begin);
  }

  private void reopen(Runnable next) {
    endLife();
    set.time.after(
        50L + set.time.random.nextInt(ELECTION),
        () -> {
          if (pod.process == this) next.run();
        });
  }

  private void lead() {
    var steward =
        new MembershipReconciler(
            life.report(), Optional.of(new Replicas("witan", set.firstOrdinal, set.replicas)));
    askers.values().removeIf(asker -> set.time.now() - asker.at() > ASKER_FRESH);
    steward.shrink().ifPresent(this::perform);
    for (Asker asker : List.copyOf(askers.values()))
      steward.receive(asker.report()).ifPresent(this::perform);
  }

  private void perform(MembershipReconciler.Task task) {
    var change = Change.newBuilder();
    if (task instanceof MembershipReconciler.Remove remove) {
      life.change(change.setKind(Change.Kind.REMOVE).setTarget(remove.member().getId()));
    } else if (task instanceof MembershipReconciler.HandOver handOver) {
      life.change(change.setKind(Change.Kind.TRANSFER).setTarget(handOver.successor().getId()));
    } else if (task instanceof MembershipReconciler.Admit admit) {
      life.change(
          change
              .setKind(Change.Kind.ADD_VOTER)
              .setTarget(set.time.random.nextLong())
              .addAllPeerUrls(admit.newcomer().getPeerUrlsList())
              .setName(admit.newcomer().getName())
              .setIncarnation(admit.newcomer().getIncarnation()));
    }
  }
}
