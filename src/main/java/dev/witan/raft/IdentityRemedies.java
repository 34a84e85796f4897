package dev.witan.raft;

import static dev.witan.raft.config.Configurations.describe;
import static dev.witan.raft.config.Configurations.hex;

import dev.witan.raft.config.ProtocolVersion;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.peer.Envelope;

/** What the operator is told when a member and its peers disagree about who it is. */
public final class IdentityRemedies {
  private static final String REJOIN =
      "start on an empty --data-dir, with --join and a member's URL in place of --initial-cluster.";

  private IdentityRemedies() {}

  public static String removed(long id) {
    return "Member %s was removed from its cluster. To rejoin, %s".formatted(hex(id), REJOIN);
  }

  static String superseded(Configuration forced) {
    return ("This member's cluster was replaced by cluster %s through --force-new-cluster. "
            + "The data here is untouched. To join the new cluster, %s")
        .formatted(hex(forced.getClusterId()), REJOIN);
  }

  public static String wiped(long id) {
    return "The cluster knows member %s by another data directory, so this one cannot take its place. "
            .formatted(hex(id))
        + "Put the member's own directory back. If that is lost, "
        + replace(id);
  }

  public static String foundedTwice(long otherCluster, long id) {
    return ("Cluster %s has this member on record with another data directory, so serving alone from this one would split that cluster. "
                + "Put the member's own directory back. If that is lost, in that cluster ")
            .formatted(hex(otherCluster))
        + replace(id)
        + " If that cluster has no quorum without this member, start a survivor with --force-new-cluster in place of the removal.";
  }

  static String claimedBy(long otherCluster, long id) {
    return "Cluster %s takes this member for one of its own, but the data here is another cluster's. "
            .formatted(hex(otherCluster))
        + "If this member lost its data, stop it, and in that cluster "
        + replace(id);
  }

  static String rolledBack(RaftState node, long acknowledged) {
    return ("This member acknowledged entry %d, but its log ends at %d: its data directory is an older copy. "
                + "Put the current one back. If that is lost, ")
            .formatted(acknowledged, node.log.lastIndex())
        + replace(node.id());
  }

  static String otherFounders(RaftState node, long peer) {
    return ("Founder %s was started with another --initial-cluster or --initial-cluster-token, or restored from another backup. "
            + "Give every founder the same values, and restore all from one file or none.")
        .formatted(describe(node.configuration(), peer));
  }

  static String copies(RaftState node, long original, long copy) {
    return "Not counting %s, whose data directory is a copy of that of %s. Give it one of its own, empty or freshly restored."
        .formatted(describe(node.configuration(), copy), describe(node.configuration(), original));
  }

  static String otherCluster(RaftState node, long peer, long clusterId) {
    return ("The peer URL of %s is answered by cluster %s, to which this member does not belong. "
            + "Check the peer URLs and both data directories. To join that cluster, %s")
        .formatted(describe(node.configuration(), peer), hex(clusterId), REJOIN);
  }

  static String ownProgramTooOld(RaftState node, Configuration cluster) {
    return "This member's cluster uses protocol version %d, and this program knows only %d. The data is intact: run the version of Witan that the other members run."
        .formatted(ProtocolVersion.inEffect(cluster), ProtocolVersion.of(node.self.profile()));
  }

  static String programTooOld(Configuration cluster, Envelope sent) {
    return "Refusing %s, whose program knows only protocol version %d, while this cluster uses %d. Upgrade Witan there."
        .formatted(
            describe(cluster, sent.getFrom()),
            ProtocolVersion.of(sent),
            ProtocolVersion.inEffect(cluster));
  }

  private static String replace(long id) {
    return "run 'witan member remove %s', then %s".formatted(hex(id), REJOIN);
  }
}
