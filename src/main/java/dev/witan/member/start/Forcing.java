package dev.witan.member.start;

import com.google.common.collect.Maps;
import dev.witan.api.DiscoverySettings;
import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.member.replica.Replica;
import dev.witan.net.Clocks;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.log.DurableState;
import dev.witan.raft.log.ForcedCluster;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.MembersReply;
import java.net.URI;
import java.security.SecureRandom;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Decides whether a start forces a new cluster. */
public final class Forcing {

  private static final String ALREADY_FORCED =
      "Ignoring %s, which has done its work. Remove it: it acts again only after a start without it.";

  private Forcing() {}

  public static boolean namesThisMember(Settings settings) {
    return settings
        .discovery()
        .flatMap(DiscoverySettings::forceNewClusterFrom)
        .equals(Optional.of(settings.name()));
  }

  /** The write that forces, if this start does. {@link #done} follows once it is durable. */
  public static Optional<LogWrite> plan(
      Resources resources, Replica.Start start, DurableState state)
      throws MemberException, StorageException {
    DataDirectory directory = resources.directory();
    if (!resources.settings().forceNewCluster()
        && !(resources.identity() instanceof StartIdentity.Survivor)) {
      Standing standing =
          directory.owner().map(DataDirectory.Owner::standing).orElse(Standing.MEMBER);
      if (standing == Standing.FORCED && namesThisMember(resources.settings()))
        resources.log().warn(ALREADY_FORCED.formatted("--force-new-cluster-from"));
      else if (standing == Standing.FORCED) directory.amend(owner -> owner.as(Standing.MEMBER));
      return Optional.empty();
    }
    if (directory.owner().orElseThrow().standing() == Standing.FORCED) {
      resources.log().warn(ALREADY_FORCED.formatted("--force-new-cluster"));
      return Optional.empty();
    }
    if (!state.isFounded()) throw nothingToKeep(directory);

    Configuration former = ForcedCluster.former(state);
    // A joiner's log may not yet have reached the cluster that it joined.
    long joinedId = directory.owner().orElseThrow().clusterId();
    requireQuorumLost(resources, former, joinedId, start.self().id());
    List<String> peerUrls =
        Configurations.find(former, start.self().id())
            .<List<String>>map(Peer::getPeerUrlsList)
            .orElse(Enrolment.strings(resources.settings().initialAdvertisePeerUrls()));
    Peer survivor =
        Peer.newBuilder()
            .setId(start.self().id())
            .setIncarnation(start.self().incarnation())
            .addAllPeerUrls(peerUrls)
            .setVoter(true)
            .setProfile(start.self().profile())
            .build();
    long clusterId = new SecureRandom().nextLong() | 1;
    return Optional.of(
        ForcedCluster.write(state, survivor, joinedId, clusterId, Clocks.epochMicros()));
  }

  /**
   * A crash before this forces once more at the next start, which is harmless: nothing was served.
   */
  public static void done(Resources resources) throws StorageException {
    resources.directory().amend(owner -> owner.as(Standing.FORCED));
    resources.log().warn("Forced a new cluster with this member as its only voter");
  }

  static MemberException nothingToKeep(DataDirectory directory) {
    return new MemberException(
        "--force-new-cluster needs a survivor's data, but %s holds none. Point --data-dir at that, or leave the flag out."
            .formatted(directory.path()));
  }

  private static void requireQuorumLost(
      Resources resources, Configuration former, long joinedId, long self) throws MemberException {
    var urls =
        former.getMembersList().stream()
            .filter(member -> member.getId() != self)
            .flatMap(member -> member.getPeerUrlsList().stream())
            .map(URI::create);
    PeerSurvey survey = PeerSurvey.of(resources, urls);
    if (!survey.tlsFailures().isEmpty())
      throw new MemberException(
          "Cannot force a new cluster while a member runs and cannot be asked, as the old one may live. Mend the certificates, or stop that member. "
              + survey.tlsFailures().get(0));
    var ours = List.of(former.getClusterId(), joinedId);
    Map<Long, MembersReply> related =
        Maps.filterValues(
            survey.answers(),
            reply ->
                ours.contains(reply.getConfiguration().getClusterId())
                    || !Collections.disjoint(
                        ours, reply.getConfiguration().getFormerClusterIdsList()));
    for (MembersReply reply : related.values()) {
      Configuration theirs = reply.getConfiguration();
      if (reply.getLeader() != 0)
        throw stillAlive(
            "%s leads cluster %s"
                .formatted(
                    Configurations.describe(theirs, reply.getLeader()),
                    Configurations.hex(theirs.getClusterId())));
    }
    // They may be between leaders, and hold writes that this member lacks.
    if (!related.isEmpty()
        && Configurations.isQuorum(former, id -> id == self || related.containsKey(id)))
      throw stillAlive("a quorum of the old one answers");
  }

  private static MemberException stillAlive(String evidence) {
    return new MemberException(
        ("Cannot force a new cluster while %s: the two would diverge. Start without --force-new-cluster, "
                + "and remove dead members with 'witan member remove'.")
            .formatted(evidence));
  }
}
