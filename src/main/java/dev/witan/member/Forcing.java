package dev.witan.member;

import com.google.protobuf.ByteString;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.raft.Configurations;
import dev.witan.raft.DurableState;
import dev.witan.raft.ForcedCluster;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.store.Command;
import java.net.URI;
import java.security.SecureRandom;
import java.util.Optional;

/** Decides whether a start forces a new cluster. */
final class Forcing {
  /** More than the lost members can have written beyond this one, so that revisions keep rising. */
  static final long REVISION_BUMP = 1_000_000_000;

  private Forcing() {}

  /** The write that forces, if this start does. {@link #done} follows once it is durable. */
  static Optional<LogWrite> plan(Resources resources, Replica.Start start, DurableState state)
      throws MemberException, StorageException {
    DataDirectory directory = resources.directory();
    if (!resources.settings().forceNewCluster()) {
      directory.amend(owner -> owner.as(Standing.MEMBER));
      return Optional.empty();
    }
    if (directory.owner().orElseThrow().standing() == Standing.FORCED) {
      resources
          .log()
          .warn(
              "Ignoring --force-new-cluster, which has done its work. Remove it: it acts again only after a start without it.");
      return Optional.empty();
    }
    if (state.lastIndex() == 0) throw nothingToKeep(directory);

    Configuration former = ForcedCluster.former(state);
    long formerId = former.getClusterId();
    var peers =
        former.getMembersList().stream()
            .flatMap(member -> member.getPeerUrlsList().stream())
            .map(URI::create);
    for (MembersReply reply : Survey.of(resources, peers)) {
      Configuration theirs = reply.getConfiguration();
      boolean related =
          theirs.getClusterId() == formerId || theirs.getFormerClusterIdsList().contains(formerId);
      if (related && reply.getLeader() != 0) {
        throw new MemberException(
            ("Cannot force a new cluster while %s leads cluster %s: the two would diverge. Start without --force-new-cluster, "
                    + "and remove dead members with 'etcdctl member remove'.")
                .formatted(
                    Configurations.describe(theirs, reply.getLeader()),
                    Configurations.hex(theirs.getClusterId())));
      }
    }
    Peer survivor =
        Peer.newBuilder()
            .setId(start.self().id())
            .setIncarnation(start.self().incarnation())
            .addAllPeerUrls(Enrolment.strings(resources.settings().initialAdvertisePeerUrls()))
            .setVoter(true)
            .setProfile(start.self().profile())
            .build();
    ByteString bump = Command.newBuilder().setBumpRevision(REVISION_BUMP).build().toByteString();
    return Optional.of(
        ForcedCluster.write(state, survivor, formerId, new SecureRandom().nextLong() | 1, bump));
  }

  /**
   * A crash before this forces once more at the next start, which is harmless: nothing was served.
   */
  static void done(Resources resources) throws StorageException {
    resources.directory().amend(owner -> owner.as(Standing.FORCED));
    resources
        .log()
        .warn(
            "Forced a new cluster with this member as its only voter. History is compacted, and the revision is raised by "
                + REVISION_BUMP);
  }

  static MemberException nothingToKeep(DataDirectory directory) {
    return new MemberException(
        "--force-new-cluster needs a survivor's data, but %s holds none. Point --data-dir at that, or leave the flag out."
            .formatted(directory.path()));
  }
}
