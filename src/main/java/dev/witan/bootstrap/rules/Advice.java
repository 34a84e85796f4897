package dev.witan.bootstrap.rules;

import static dev.witan.raft.config.Configurations.hex;
import static java.util.stream.Collectors.joining;

import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Report;
import java.util.List;

/** What the owner is told when waiting alone may not help. */
final class Advice {
  private Advice() {}

  /** At least one of the reports is from a member that holds data. */
  static String quorumLost(Configuration cluster, List<Report> reports) {
    List<Report> members = Reports.of(cluster, reports);
    String missing =
        Configurations.voters(cluster).stream()
            .filter(voter -> members.stream().noneMatch(up -> up.getMemberId() == voter.getId()))
            .map(voter -> voter.getProfile().getName())
            .sorted()
            .collect(joining(", "));
    Report furthest =
        members.stream()
            .filter(Reports::holdsData)
            .min(Reports.BY_LOG.reversed().thenComparing(Report::getName))
            .orElseThrow();
    return ("Waiting for a quorum of cluster %s, which lacks %s. Start those with their data. "
            + "If that is lost for good, restart %s, the furthest of the survivors, with --force-new-cluster-from=%3$s. "
            + "For a pod, docs/kubernetes.md shows how.")
        .formatted(hex(cluster.getClusterId()), missing, furthest.getName());
  }

  /** Votes are recorded by incarnation, so two members must never share one. */
  static String copies(String one, String other) {
    return "%s and %s have copies of one data directory. Empty that of the one which is no member."
        .formatted(one, other);
  }

  static String majorityLost(String voter) {
    return ("Not founding a cluster, because %s voted to found one with data directories that are gone. Put those back. "
            + "To begin anew with no data, stop every member and empty every data directory.")
        .formatted(voter);
  }

  static String restoredBeside(long cluster) {
    return ("Not founding a cluster from the restored backup, because cluster %s exists. To replace that, stop every member and empty the others' data directories. "
            + "To join it, empty this one.")
        .formatted(hex(cluster));
  }

  static String noMemberAnswers(long cluster, List<String> doubts) {
    return ("Waiting for a member of cluster %s to answer, and founding no other. "
            + "To begin anew with no data, stop every member and empty every data directory. %s")
        .formatted(hex(cluster), String.join(" ", doubts))
        .strip();
  }
}
