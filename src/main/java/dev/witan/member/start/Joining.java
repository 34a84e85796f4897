package dev.witan.member.start;

import dev.witan.api.Settings;
import dev.witan.net.Clocks;
import dev.witan.raft.IdentityRemedies;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.MembersReply;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;

/** Finds the cluster that a blank member was added to, and its id there. */
final class Joining {
  /** Peers may be restarting, or may not have heard of the addition yet. */
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private static final Duration PAUSE = Duration.ofMillis(100);

  private Joining() {}

  /** Blocks. The configuration returned has an entry for this member that is free to take. */
  static Configuration findCluster(Resources resources) throws MemberException {
    Settings settings = resources.settings();
    long deadline = Clocks.millis() + TIMEOUT.toMillis();
    while (true) {
      PeerSurvey survey =
          PeerSurvey.of(
              resources, settings.initialCluster().values().stream().flatMap(List::stream));
      Optional<Configuration> cluster =
          survey.answers().values().stream()
              .max(Comparator.comparingLong(MembersReply::getCommit))
              .map(MembersReply::getConfiguration);
      Optional<Peer> own = cluster.flatMap(found -> ownEntry(settings, found));
      // A founder that voted, and stopped before it got entry 1, is on record with this directory.
      long recorded = own.map(Peer::getIncarnation).orElse(0L);
      if (own.isPresent() && (recorded == 0 || recorded == resources.directory().incarnation()))
        return cluster.orElseThrow();
      boolean late = Clocks.millis() >= deadline;
      List<String> tls = survey.tlsFailures();
      if (cluster.isEmpty() && !tls.isEmpty() && (late || tls.size() == survey.failures().size()))
        throw new MemberException(
            "Cannot join: check the members' --peer-cert-file and --peer-trusted-ca-file. "
                + tls.get(0));
      if (late) {
        throw new MemberException(
            own.map(taken -> IdentityRemedies.wiped(taken.getId()))
                .orElseGet(() -> notFound(settings, cluster)));
      }
      LockSupport.parkNanos(PAUSE.toNanos());
    }
  }

  static Optional<Peer> ownEntry(Settings settings, Configuration cluster) {
    Set<String> urls = Set.copyOf(Enrolment.strings(settings.initialAdvertisePeerUrls()));
    return cluster.getMembersList().stream()
        .filter(member -> Set.copyOf(member.getPeerUrlsList()).equals(urls))
        .findAny();
  }

  private static String notFound(Settings settings, Optional<Configuration> cluster) {
    if (cluster.isEmpty()) {
      return "Cannot join: no other member in --initial-cluster answers for a cluster. Check those peer URLs and their schemes, "
          + "and that the members run. To found a cluster, use --initial-cluster-state new.";
    }
    return ("Cannot join: cluster %s has no member with the peer URLs %s. "
            + "Run 'witan member add %s --peer-urls=%2$s' first, or correct --initial-advertise-peer-urls.")
        .formatted(
            Configurations.hex(cluster.get().getClusterId()),
            String.join(",", Enrolment.strings(settings.initialAdvertisePeerUrls())),
            settings.name());
  }
}
