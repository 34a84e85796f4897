package dev.witan.bootstrap.rules;

import static dev.witan.bootstrap.rules.PodSet.ELECTION;

import dev.witan.bootstrap.rules.FoundingChecker.Situation;
import dev.witan.support.Timeline;
import dev.witan.wire.peer.Change;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * One seeded run: faults from the first start on, then healing, after which all must be members.
 */
final class FoundingStorm {
  private static final Pattern SURVIVOR = Pattern.compile("--force-new-cluster-from=witan-(\\d+)");

  final PodSet set;
  private final Timeline time;
  private final FoundingChecker checker;

  FoundingStorm(long seed, Consumer<String> trace) {
    time = new Timeline(seed, trace);
    int founders = 1 + (int) (seed % 5);
    // From 8, the names do not sort as their ordinals do.
    int firstOrdinal = List.of(0, 1, 8).get((int) (seed % 3));
    set = new PodSet(time, firstOrdinal, founders, founders + 1 + time.random.nextInt(2));
    checker = set.checker;
  }

  void run() {
    double fragility = time.pick(List.of(0.0, 0.1, 0.3));
    set.onStep =
        (pod, step) -> {
          if (time.chance(fragility)) time.after(time.random.nextInt(30), () -> fell(pod));
        };
    set.stranger.start();
    set.wanted().forEach(this::startSoon);
    if (time.chance(0.6)) time.runUntil(set::isWhole, 30L * ELECTION);
    for (int left = time.random.nextInt(12); left > 0 && checker.clusters.size() < 2; left--) {
      strike();
      checker.sample();
      time.run(time.random.nextInt(time.chance(0.5) ? ELECTION : 12 * ELECTION));
    }
    set.onStep = (pod, step) -> {};
    heal();
  }

  private void strike() {
    Pod pod = time.pick(set.pods);
    switch (time.random.nextInt(13)) {
      case 0 -> crashAWhile(pod);
      case 1 -> wipe(pod);
      case 2 -> set.partition(some());
      case 3 -> set.link(some(), some(), Pod.Link.CUT);
      case 4 -> set.link(some(), set.pods, Pod.Link.POOR);
      case 5 -> omit(some(), some());
      case 6 -> {
        Pod listed = time.chance(0.3) ? set.stranger : pod;
        List<Pod> viewers = some();
        time.note(viewers + " go on listing " + listed);
        viewers.forEach(viewer -> viewer.lingering.add(listed));
      }
      case 7 -> set.mendLinks();
      case 8 -> set.mendDiscovery();
      case 9 -> scale(time.random.nextInt(set.pods.size() + 1));
      case 10 -> remove(pod);
      default -> tempt();
    }
  }

  /** The founders start together with little or nothing left to tell them of their cluster. */
  private void tempt() {
    Pod spared = time.chance(0.5) ? time.pick(set.founders) : null;
    if (spared != null && time.chance(0.5)) {
      remove(spared);
      time.runUntil(() -> spared.volume.aside != 0, 3L * ELECTION);
    }
    set.mendLinks();
    set.mendDiscovery();
    List<Pod> blank =
        set.founders.stream().filter(pod -> pod != spared || pod.volume.clusterId == 0).toList();
    List<Pod> others = set.without(blank);
    if (time.chance(0.7)) omit(blank, others);
    if (time.chance(0.7)) set.link(blank, others, Pod.Link.CUT);
    if (time.chance(0.5)) set.link(others, blank, Pod.Link.CUT);
    for (Pod pod : blank) {
      if (pod == spared) pod.crash();
      else pod.wipe();
    }
    checker.sample();
    set.wanted().stream().filter(blank::contains).forEach(Pod::start);
    time.run(time.random.nextInt(10 * ELECTION));
  }

  private void fell(Pod pod) {
    if (!pod.isUp()) return;
    if (pod.volume.memberId != 0 && pod.volume.clusterId == 0)
      checker.reached.add(Situation.CRASHED_IN_THE_FIRST_ELECTION);
    if (time.chance(0.3)) wipe(pod);
    else crashAWhile(pod);
    checker.sample();
  }

  private void crashAWhile(Pod pod) {
    pod.crash();
    startSoon(pod);
  }

  private void wipe(Pod pod) {
    pod.wipe();
    startSoon(pod);
  }

  private void startSoon(Pod pod) {
    time.after(
        time.random.nextInt(time.chance(0.8) ? ELECTION : 15 * ELECTION),
        () -> {
          if (set.wanted().contains(pod)) pod.start();
        });
  }

  private void omit(List<Pod> viewers, List<Pod> pods) {
    time.note(viewers + " no longer list " + pods);
    viewers.forEach(viewer -> viewer.omitted.addAll(pods));
  }

  /** By hand, as with etcdctl. */
  private void remove(Pod member) {
    time.note("remove " + member);
    for (Pod pod : set.pods) {
      if (pod.cluster() != 0 && pod.process.life.leads())
        pod.process.life.change(
            Change.newBuilder().setKind(Change.Kind.REMOVE).setTarget(member.volume.memberId));
    }
  }

  /** A pod that is scaled away may be killed before it is removed. */
  private void scale(int replicas) {
    time.note("scale to " + replicas);
    set.replicas = replicas;
    set.wanted().forEach(this::startSoon);
    for (Pod pod : set.without(set.wanted())) {
      time.after(
          time.random.nextInt(10 * ELECTION),
          () -> {
            if (!set.wanted().contains(pod)) pod.crash();
          });
    }
  }

  private List<Pod> some() {
    return set.pods.stream().filter(pod -> time.chance(0.5)).toList();
  }

  private void heal() {
    set.mendLinks();
    set.mendDiscovery();
    set.stranger.crash();
    set.replicas = set.pods.size();
    set.pods.forEach(Pod::start);
    int before = checker.clusters.size();
    boolean wasWhole = set.isWhole();
    time.runUntil(() -> set.isWhole() || checker.clusters.size() > 1, 60L * ELECTION);
    // Two clusters are for the owner to sort out.
    if (checker.clusters.size() > 1) return;
    if (set.isWhole()) {
      if (before == 0) checker.reached.add(Situation.FOUNDED_AFTER_HEALING);
      else if (!wasWhole) checker.reached.add(Situation.JOINED_AFTER_HEALING);
      return;
    }
    boolean witnessed =
        set.pods.stream().anyMatch(pod -> pod.process.waitsFor.contains("voted to found"));
    if (before == 0 && checker.clusters.isEmpty() && !witnessed)
      throw set.failure("A blank group founded nothing");
    followAdvice();
  }

  /** The quorum is lost, so the logs must name a way out, and that must work. */
  private void followAdvice() {
    for (int tries = 0; tries < set.pods.size() && advisedSurvivor().isPresent(); tries++) {
      Pod survivor = advisedSurvivor().orElseThrow();
      time.note("force from " + survivor);
      survivor.toldToForce = true;
      survivor.restart();
      time.runUntil(() -> survivor.cluster() != 0 && survivor.process.life.leads(), 20L * ELECTION);
      if (!survivor.toldToForce) {
        set.runUntil("the forced cluster", set::isWhole);
        checker.reached.add(Situation.FORCED_AS_ADVISED);
        return;
      }
      survivor.toldToForce = false;
    }
    boolean dataLeft = set.pods.stream().anyMatch(pod -> pod.volume.recover().lastIndex() > 0);
    if (dataLeft || set.pods.stream().noneMatch(pod -> pod.process.waitsFor.contains("begin anew")))
      throw set.failure("The cluster does not heal, and no advice helps");
    set.pods.forEach(Pod::wipe);
    checker.sample();
    set.pods.forEach(Pod::start);
    set.runUntil("a new cluster", set::isWhole);
  }

  private Optional<Pod> advisedSurvivor() {
    return set.pods.stream()
        .map(pod -> SURVIVOR.matcher(pod.process.waitsFor))
        .filter(Matcher::find)
        .map(advice -> set.pods.get(Integer.parseInt(advice.group(1)) - set.firstOrdinal))
        .findFirst();
  }
}
