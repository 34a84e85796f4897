package dev.witan.member.replica;

import dev.witan.api.MemberInfo;
import dev.witan.raft.Contact;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Position;
import java.util.List;

/**
 * One member's picture of the cluster.
 *
 * @param leader 0 if none is known
 * @param configuration the latest one known to be committed
 * @param lastEntry the end of its log, committed or not
 */
public record MemberStatus(
    long id,
    long term,
    long leader,
    long commitIndex,
    long appliedIndex,
    Configuration configuration,
    Position lastEntry,
    Contact contact) {
  public static final MemberStatus UNKNOWN =
      new MemberStatus(
          0,
          0,
          0,
          0,
          0,
          Configuration.getDefaultInstance(),
          Position.getDefaultInstance(),
          Contact.NONE);

  /** A member's name, or its id while it has none. */
  public static String nameIn(Configuration configuration, long id) {
    return Configurations.find(configuration, id)
        .map(member -> member.getProfile().getName())
        .filter(name -> !name.isEmpty())
        .orElse(Configurations.hex(id));
  }

  /** Under discovery, before it has founded or joined a cluster. Its id then means nothing. */
  public boolean isBlank() {
    return configuration.getClusterId() == 0 && configuration.getMembersCount() == 0;
  }

  public boolean isRemoved() {
    return configuration.getRemovedList().contains(id);
  }

  /** A member that was added as a voter serves everything from the start, as its clients expect. */
  public boolean isPlainLearner() {
    for (Peer peer : configuration.getMembersList()) {
      if (peer.getId() == id) return !peer.getVoter() && !peer.getPromoteWhenReady();
    }
    return false;
  }

  public List<MemberInfo> members() {
    return MembershipRequests.members(configuration);
  }

  public boolean leads() {
    return leader != 0 && leader == id;
  }
}
