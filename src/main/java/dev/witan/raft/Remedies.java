package dev.witan.raft;

import static dev.witan.raft.Configurations.describe;
import static dev.witan.raft.Configurations.hex;

/** What the operator is told when a member and its peers disagree about who it is. */
final class Remedies {
  private Remedies() {}

  static String wiped(Node node) {
    return "The cluster knows member %s by another data directory, so this one cannot take its place. "
            .formatted(hex(node.id()))
        + "Put the member's own directory back. If that is lost, "
        + replace(node);
  }

  static String rolledBack(Node node, long acknowledged) {
    return ("This member acknowledged entry %d, but its log ends at %d: its data directory is an older copy. "
                + "Put the current one back. If that is lost, ")
            .formatted(acknowledged, node.log.lastIndex())
        + replace(node);
  }

  static String otherFounders(Node node, long peer) {
    return ("Founder %s was started with another --initial-cluster or --initial-cluster-token. "
            + "Give every founder the same values.")
        .formatted(describe(node.configuration(), peer));
  }

  static String otherCluster(Node node, long peer, long clusterId) {
    return ("The peer URL of %s is answered by cluster %s, to which this member does not belong. "
            + "Check the peer URLs and both data directories. To join that cluster, run 'etcdctl member add' "
            + "there, then start on an empty directory with --initial-cluster-state existing.")
        .formatted(describe(node.configuration(), peer), hex(clusterId));
  }

  private static String replace(Node node) {
    return ("run 'etcdctl member remove %s' and 'etcdctl member add', then start on an empty directory "
            + "with --initial-cluster-state existing.")
        .formatted(hex(node.id()));
  }
}
