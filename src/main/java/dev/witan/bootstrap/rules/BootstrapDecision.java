package dev.witan.bootstrap.rules;

import static dev.witan.raft.config.Configurations.hex;
import static java.util.stream.Collectors.joining;

import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Report;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;

/**
 * Decides what one process does, from its own report and those of the others. It has no clock or
 * socket, so the discovery loop and the simulation drive the same code. It lasts as long as the
 * process.
 */
public final class BootstrapDecision {
  /** In election timeouts: how long founders try, and how long a member is without a leader. */
  private static final int FOUNDING_PATIENCE = 30;

  private static final int SILENCE_BEFORE_ADVICE = 5;
  private static final int SILENCE_BEFORE_FORCING = 10;
  private static final int LONGEST_RESTART = 45;

  private final FoundingRule founding;
  private final long electionMillis;

  private long knownCluster;
  private long wantedCluster;
  private boolean mayForce;

  /** When this run began, or last found its cluster alive. */
  private long since;

  /** Until when members that do not answer may only be restarting, or not yet discovered. */
  private long expectedBackUntil;

  public BootstrapDecision(
      IntFunction<List<String>> foundersFrom, String token, long electionMillis) {
    founding = new FoundingRule(foundersFrom, token, electionMillis);
    this.electionMillis = electionMillis;
  }

  /** A run begins. It may force if the settings name this member, and have not acted yet. */
  public void begin(boolean mayForce, long now) {
    this.mayForce = mayForce;
    since = now;
    expectedBackUntil = now + LONGEST_RESTART * electionMillis;
    wantedCluster = 0;
    founding.forget();
  }

  /** A cluster exists, or did. From now on this process founds none. */
  public void heardOf(long clusterId) {
    if (clusterId != 0) knownCluster = clusterId;
  }

  public long knownCluster() {
    return knownCluster;
  }

  /** The cluster that this process asks to be added to, or 0. */
  public long wantedCluster() {
    return wantedCluster;
  }

  public BootstrapAction judge(Report own, ReportRound round, long now) {
    heardOf(own.getKnownClusterId());
    heardOf(own.getClusterId());
    if (own.getClusterId() != 0) return asMember(own, round.reports(), now);
    List<Report> members =
        round.reports().stream()
            .filter(report -> report.getToken() == own.getToken() && report.getClusterId() != 0)
            .toList();
    // A cluster that names this directory is the one that it is founding, or was added to.
    if (members.stream().noneMatch(member -> placeOf(own, member.getConfiguration()).isPresent()))
      members.forEach(member -> heardOf(member.getClusterId()));
    if (own.getMemberId() != 0) return asFounder(now);
    wantedCluster = 0;
    if (!members.isEmpty() && own.getRestoredFrom() != 0) return asRestored(own, members);
    if (!members.isEmpty()) {
      expectedBackUntil = now + LONGEST_RESTART * electionMillis;
      return asNewcomer(own, members, round.reports(), now);
    }
    if (knownCluster == 0) return founding.judge(own, round, now);
    // The recovery itself restarts the only survivor, which is no time to speak of beginning anew.
    return now < expectedBackUntil
        ? new BootstrapAction.Wait(
            "Looking for a member of cluster %s".formatted(hex(knownCluster)))
        : new BootstrapAction.Wait(Advice.noMemberAnswers(knownCluster, round.doubts()));
  }

  /** Advice that costs data is held back while the others may only be starting. */
  private BootstrapAction advise(String advice, long now) {
    return now - since < SILENCE_BEFORE_ADVICE * electionMillis
        ? new BootstrapAction.Stay()
        : new BootstrapAction.Wait(advice);
  }

  private BootstrapAction asFounder(long now) {
    if (knownCluster != 0)
      return new BootstrapAction.Retreat("cluster " + hex(knownCluster) + " exists");
    return now - since < FOUNDING_PATIENCE * electionMillis
        ? new BootstrapAction.Stay()
        : new BootstrapAction.Retreat("not every founder took part in the first election");
  }

  /** The backup counts as entry 1, so it fits no log but that of a cluster founded from it. */
  private static BootstrapAction asRestored(Report own, List<Report> members) {
    for (Report member : members) {
      Configuration cluster = member.getConfiguration();
      if (cluster.getClusterId() == member.getClusterId()
          && Configurations.find(cluster, own.getVotedAs())
              .filter(self -> self.getIncarnation() == own.getIncarnation())
              .isPresent()) return new BootstrapAction.Join(cluster, own.getVotedAs());
    }
    return new BootstrapAction.Wait(Advice.restoredBeside(members.get(0).getClusterId()));
  }

  private BootstrapAction asNewcomer(Report own, List<Report> members, List<Report> all, long now) {
    List<Long> clusters =
        members.stream()
            .map(Report::getClusterId)
            .filter(id -> members.stream().noneMatch(other -> supersedes(other, id)))
            .distinct()
            .sorted()
            .toList();
    if (clusters.size() != 1)
      return new BootstrapAction.Wait(
          "Waiting, because discovery finds the clusters %s. Stop the members of all but one, or give each cluster its own --initial-cluster-token."
              .formatted(clusters.stream().map(Configurations::hex).collect(joining(" and "))));
    wantedCluster = clusters.get(0);
    Optional<Report> best =
        members.stream()
            .filter(member -> member.getClusterId() == wantedCluster && Reports.holdsData(member))
            .max(Comparator.comparing(Reports::leads).thenComparing(Reports.BY_LOG));
    if (best.isEmpty()) return advise(Advice.noMemberAnswers(wantedCluster, List.of()), now);
    Configuration cluster = best.get().getConfiguration();
    Optional<Peer> place = placeOf(own, cluster);
    if (place.isPresent()) return new BootstrapAction.Join(cluster, place.get().getId());
    if (Reports.leads(best.get()) && !best.get().getObstacle().isEmpty())
      return new BootstrapAction.Wait(
          "Waiting to join cluster %s: %s".formatted(hex(wantedCluster), best.get().getObstacle()));
    Configuration inEffect = Reports.inEffect(best.get());
    return isAlive(inEffect, all)
        ? new BootstrapAction.Wait(
            "Asking cluster %s to add this member".formatted(hex(wantedCluster)))
        : advise(Advice.quorumLost(inEffect, members), now);
  }

  private BootstrapAction asMember(Report own, List<Report> others, long now) {
    if (own.getLeader() != 0) {
      since = now;
      mayForce = false;
      return new BootstrapAction.Stay();
    }
    // Raft finds these out too, but only from a peer whose address it knows.
    for (Report other : others) {
      Configuration theirs = other.getConfiguration();
      if (supersedes(other, own.getClusterId())) return new BootstrapAction.SetAside(false);
      if (theirs.getClusterId() == own.getClusterId()
          && theirs.getRemovedList().contains(own.getMemberId()))
        return new BootstrapAction.SetAside(true);
    }
    List<Report> all = Reports.with(own, others);
    Configuration cluster = Reports.inEffect(own);
    if (!Reports.holdsData(own) || isAlive(cluster, all)) {
      // Or else a single round without answers could force a living cluster.
      since = now;
      return new BootstrapAction.Stay();
    }
    if (!mayForce) return advise(Advice.quorumLost(cluster, all), now);
    return now - since < SILENCE_BEFORE_FORCING * electionMillis
        ? new BootstrapAction.Stay()
        : new BootstrapAction.Force();
  }

  /** Whether the cluster has a leader, or enough voters answer to elect one. */
  private static boolean isAlive(Configuration cluster, List<Report> reports) {
    List<Report> members = Reports.of(cluster, reports);
    return members.stream().anyMatch(member -> member.getLeader() != 0)
        || Configurations.isQuorum(
            cluster, id -> members.stream().anyMatch(member -> member.getMemberId() == id));
  }

  /** A member that was added by hand has only its URLs on record. */
  public static Optional<Peer> placeOf(Report process, Configuration cluster) {
    return cluster.getMembersList().stream()
        .filter(
            member ->
                member.getIncarnation() == 0
                    ? Reports.hasPeerUrlsOf(process, member)
                    : member.getIncarnation() == process.getIncarnation()
                        && member.getProfile().getName().equals(process.getName()))
        .findAny();
  }

  private static boolean supersedes(Report report, long clusterId) {
    return report.getConfiguration().getFormerClusterIdsList().contains(clusterId);
  }
}
