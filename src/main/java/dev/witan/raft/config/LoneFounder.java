package dev.witan.raft.config;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import java.util.Collections;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * A member that founded its cluster alone, and that nobody has joined. Such a founder needs no
 * vote, so only word from outside can show that it is the wiped member of another cluster.
 */
public record LoneFounder(long clusterId, Peer self, boolean restored) {
  /**
   * Empty once the cluster has had a second member, or was forced. Somebody meant that one to
   * exist, so the stale members of another must not be able to stop it.
   */
  public static Optional<LoneFounder> in(Configuration configuration, long id) {
    boolean established =
        configuration.getRemovedCount() > 0
            || configuration.getFormerClusterIdsCount() > 0
            || configuration.getMembersList().stream()
                .anyMatch(
                    other ->
                        other.getId() != id && (other.getVoter() || other.getIncarnation() != 0));
    return Configurations.find(configuration, id)
        .filter(self -> !established && self.getVoter())
        .map(
            self ->
                new LoneFounder(
                    configuration.getClusterId(), self, configuration.getFoundedAtMicros() != 0));
  }

  public boolean isFromOtherCluster(Envelope envelope) {
    return envelope.getClusterId() != 0 && envelope.getClusterId() != clusterId;
  }

  /** The id under which the sender's cluster has this member on record, with another directory. */
  public OptionalLong formerSelfIn(Envelope envelope) {
    if (!isFromOtherCluster(envelope)) return OptionalLong.empty();
    // A backup is restored because the old cluster lost its quorum. Its remnants split nothing.
    if (restored && envelope.getMembersReply().getLeader() == 0) return OptionalLong.empty();
    if (envelope.getTo() == self.getId() && isOtherDirectory(envelope.getToIncarnation()))
      return OptionalLong.of(self.getId());
    return envelope.getMembersReply().getConfiguration().getMembersList().stream()
        .filter(member -> isOtherDirectory(member.getIncarnation()) && isSameMember(member))
        .mapToLong(Peer::getId)
        .findAny();
  }

  /** A member that was only ever added has none, and may be somebody's mistyped URL. */
  private boolean isOtherDirectory(long incarnation) {
    return incarnation != 0 && incarnation != self.getIncarnation();
  }

  /** The id differs if the former self was restored from a backup, or changed its peer URL. */
  private boolean isSameMember(Peer other) {
    return other.getId() == self.getId()
        || (other.getProfile().getName().equals(self.getProfile().getName())
            && !Collections.disjoint(other.getPeerUrlsList(), self.getPeerUrlsList()));
  }
}
