package dev.witan.bootstrap.rules;

import static dev.witan.bootstrap.rules.PodSet.ELECTION;
import static dev.witan.bootstrap.rules.PodSet.TICK;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Fails a founding while a founder's volume belongs to a cluster, has set one aside or helped to
 * found one that committed, or while a member is reachable.
 *
 * <p>A running member is reachable if, all through the four seconds before a founder decides,
 * either that founder's discovery lists it, whatever the network does; or it calls on the founder
 * over a sound link. It calls on those whose address it has on record, while it leads or has no
 * leader. Nothing tells a founder of any other member.
 */
final class FoundingChecker {
  /** Not taken from the product, where a fault could shorten both. */
  private static final long WINDOW = 3 * ELECTION + 1000;

  enum Situation {
    MOST_FOUNDERS_BLANK_AND_THE_OTHERS_GONE,
    ONLY_AN_ASIDE_FOLDER_TELLS,
    ONLY_A_CALL_TELLS,
    ONLY_A_DOUBT_TELLS,
    A_FOUNDER_RETREATED,
    CRASHED_IN_THE_FIRST_ELECTION,
    FOUNDED_AGAIN_WITH_NOTHING_TO_TELL,
    FOUNDED_AFTER_HEALING,
    JOINED_AFTER_HEALING,
    FORCED_AS_ADVISED
  }

  private record Sign(Pod member, Pod founder, boolean listed) {}

  private record Term(long cluster, long term) {}

  final Set<Situation> reached = EnumSet.noneOf(Situation.class);

  /** Those that were founded, and not forced. */
  final Set<Long> clusters = new HashSet<>();

  private final PodSet set;
  private final Map<Sign, Long> since = new HashMap<>();
  private final Map<Pod, List<Pod>> overlooked = new HashMap<>();
  private final Map<Long, Long> foundedByIncarnation = new HashMap<>();
  private final Set<Long> committed = new HashSet<>();
  private final Map<Term, Volume> leaders = new HashMap<>();

  FoundingChecker(PodSet set) {
    this.set = set;
    set.time.after(0, this::watch);
  }

  void decidesToFound(Pod founder) {
    sample();
    overlooked.put(
        founder,
        set.pods.stream()
            .filter(member -> lasted(member, founder, true) || lasted(member, founder, false))
            .toList());
  }

  void leads(Pod leader, Configuration configuration, long term) {
    long cluster = configuration.getClusterId();
    if (leaders.computeIfAbsent(new Term(cluster, term), first -> leader.volume) != leader.volume)
      throw set.failure("Term " + term + " has two leaders");
    if (configuration.getFormerClusterIdsCount() > 0 || !clusters.add(cluster)) return;
    set.time.note(leader + " founds cluster " + Long.toHexString(cluster));
    for (Pod founder : set.founders) {
      if (founder.volume.trace() != 0
          || committed.contains(foundedByIncarnation.get(founder.volume.incarnation)))
        throw set.failure(
            "A second cluster was founded while the volume of " + founder + " survived");
      List<Pod> reachable = overlooked.getOrDefault(founder, List.of());
      if (!reachable.isEmpty())
        throw set.failure(
            "A second cluster was founded while " + founder + " could reach " + reachable);
    }
    configuration
        .getMembersList()
        .forEach(founder -> foundedByIncarnation.put(founder.getIncarnation(), cluster));
    if (clusters.size() > 1) reached.add(Situation.FOUNDED_AGAIN_WITH_NOTHING_TO_TELL);
  }

  void commits(long cluster) {
    committed.add(cluster);
  }

  /** To be called after each fault too, so that a short one is not missed. */
  void sample() {
    for (Pod founder : set.founders) {
      for (Pod member : set.pods) {
        boolean runs = member != founder && member.cluster() != 0;
        note(new Sign(member, founder, true), runs && founder.lists(member));
        note(new Sign(member, founder, false), runs && calls(member, founder));
      }
    }
  }

  private void watch() {
    sample();
    if (!clusters.isEmpty()) noteTemptations();
    set.time.after(2L * TICK, this::watch);
  }

  private void note(Sign sign, boolean holds) {
    if (holds) since.putIfAbsent(sign, set.time.now());
    else since.remove(sign);
  }

  private boolean lasted(Pod member, Pod founder, boolean listed) {
    Long start = since.get(new Sign(member, founder, listed));
    return start != null && set.time.now() - start >= WINDOW;
  }

  private static boolean calls(Pod member, Pod founder) {
    PodLife life = member.process.life;
    if (member.linkTo(founder) != Pod.Link.SOUND || (life.leader() != 0 && !life.leads()))
      return false;
    for (Peer peer : life.settled().getMembersList()) {
      if (peer.getPeerUrls(0).equals(founder.url.toString())) return true;
    }
    return false;
  }

  private void noteTemptations() {
    List<Pod> blank =
        set.founders.stream().filter(pod -> pod.isUp() && pod.volume.clusterId == 0).toList();
    if (2 * blank.size() <= set.founders.size()) return;
    boolean called = false;
    boolean listed = false;
    boolean answers = false;
    for (Pod founder : blank) {
      for (Pod member : set.pods) {
        called |= lasted(member, founder, false);
        if (!lasted(member, founder, true)) continue;
        listed = true;
        answers |= member.linkTo(founder) != Pod.Link.CUT && founder.linkTo(member) != Pod.Link.CUT;
      }
    }
    boolean aside = blank.stream().anyMatch(pod -> pod.volume.aside != 0);
    if (blank.size() < set.founders.size()) {
      if (!called && !listed && !aside)
        reached.add(Situation.MOST_FOUNDERS_BLANK_AND_THE_OTHERS_GONE);
    } else if (aside) {
      if (!called && !listed) reached.add(Situation.ONLY_AN_ASIDE_FOLDER_TELLS);
    } else if (called && !listed) {
      reached.add(Situation.ONLY_A_CALL_TELLS);
    } else if (listed && !called && !answers) {
      reached.add(Situation.ONLY_A_DOUBT_TELLS);
    }
  }
}
