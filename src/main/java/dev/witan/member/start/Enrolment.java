package dev.witan.member.start;

import static java.util.stream.Collectors.joining;

import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Owner;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.member.replica.Replica;
import dev.witan.memory.HeapShares;
import dev.witan.raft.MemberIdentity;
import dev.witan.raft.Tuning;
import dev.witan.raft.config.ChangeRules;
import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.raft.log.DurableState;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.log.Restoration;
import java.net.URI;
import java.util.List;
import java.util.Optional;

/** Settles who a starting member is: from its data directory if that says, else from the flags. */
public final class Enrolment {
  private Enrolment() {}

  public static Replica.Start resolve(Resources resources, DurableState state)
      throws MemberException, StorageException {
    Settings settings = resources.settings();
    DataDirectory directory = resources.directory();
    Optional<Owner> enrolled =
        directory.owner().filter(owner -> owner.clusterId() != 0 || state.isFounded());
    if (enrolled.isPresent()) {
      Owner owner = enrolled.get();
      if (!owner.name().equals(settings.name())) {
        throw new MemberException(
            ("Cannot start member %s: the data in %s belongs to member %s. "
                    + "Start with --name %3$s, or give this member its own --data-dir.")
                .formatted(settings.name(), directory.path(), owner.name()));
      }
      return start(
          resources,
          owner.memberId(),
          Configuration.newBuilder().setClusterId(owner.clusterId()).build());
    }
    if (resources.identity() instanceof StartIdentity.Assigned identity) {
      // A setting that is older than this member's data was not meant for that data.
      Standing standing = Forcing.namesThisMember(settings) ? Standing.FORCED : Standing.MEMBER;
      directory.claim(
          new Owner(
              settings.name(), identity.memberId(), identity.seed().getClusterId(), standing));
      return start(resources, identity.memberId(), identity.seed());
    }
    if (state.snapshot().hasRestoration() && settings.discovery().isEmpty())
      return restored(resources, state.snapshot().getRestoration());
    if (settings.forceNewCluster()) throw Forcing.nothingToKeep(directory);
    // With no peers and no vote it does nothing, but its ports answer.
    if (settings.discovery().isPresent() || !settings.join().isEmpty())
      return start(resources, directory.incarnation(), Configuration.getDefaultInstance());
    requireListed(settings);
    if (settings.joinsExistingCluster()) {
      Configuration cluster = Joining.findCluster(resources);
      long id = Joining.ownEntry(settings, cluster).orElseThrow().getId();
      directory.claim(new Owner(settings.name(), id, cluster.getClusterId()));
      return start(resources, id, cluster);
    }

    long id =
        Configurations.founderId(
            strings(settings.initialAdvertisePeerUrls()), settings.initialClusterToken());
    directory.claim(new Owner(settings.name(), id, 0));
    return start(
        resources,
        id,
        Configurations.founders(InitialCluster.peerUrls(settings), settings.initialClusterToken()));
  }

  /**
   * Restored data can only found, even if the flags say "existing": no other cluster's log begins
   * with it.
   */
  private static Replica.Start restored(Resources resources, Restoration restoration)
      throws MemberException, StorageException {
    Settings settings = resources.settings();
    if (settings.forceNewCluster() || !settings.join().isEmpty()) {
      throw new MemberException(
          "%s holds a restored backup. To found a cluster from it, leave out %s. To join one, start on an empty --data-dir."
              .formatted(
                  resources.directory().path(),
                  settings.forceNewCluster() ? "--force-new-cluster" : "--join"));
    }
    if (!restoration.hasFounders()) requireListed(settings);
    Configuration founders =
        restoration.hasFounders()
            ? restoration.getFounders()
            : Configurations.restoredFounders(
                InitialCluster.peerUrls(settings), restoration.getDigest());
    Optional<Peer> self = Configurations.named(founders, settings.name());
    if (self.isEmpty()) {
      throw new MemberException(
          "Cannot start member %s: the data in %s was restored for %s. Start with such a --name, or restore anew with this one."
              .formatted(
                  settings.name(),
                  resources.directory().path(),
                  founders.getMembersList().stream()
                      .map(each -> each.getProfile().getName())
                      .sorted()
                      .collect(joining(", "))));
    }
    resources.directory().claim(new Owner(settings.name(), self.get().getId(), 0));
    return start(resources, self.get().getId(), founders);
  }

  private static void requireListed(Settings settings) throws MemberException {
    Optional<String> fault = InitialCluster.fault(settings);
    if (fault.isPresent()) throw new MemberException(fault.get());
  }

  private static Replica.Start start(Resources resources, long id, Configuration seed) {
    Settings settings = resources.settings();
    Profile profile =
        Profile.newBuilder()
            .setName(settings.name())
            .addAllClientUrls(strings(settings.advertiseClientUrls()))
            .setProtocolVersion(ProtocolVersion.LATEST)
            .setLargestRequest(
                settings.maxRequestBytes() > Configurations.COMMON_REQUEST_BYTES
                    ? settings.maxRequestBytes()
                    : 0)
            .addAllMachines(resources.machines().versions())
            .build();
    return new Replica.Start(
        new MemberIdentity(id, resources.directory().incarnation(), profile),
        Tuning.of(
            settings.heartbeatInterval().toMillis(),
            settings.electionTimeout().toMillis(),
            resources.heap().of(HeapShares.Share.LOG_BACKLOG)),
        new ChangeRules(
            settings.maxLearners(), settings.maxVoters(), settings.strictReconfigCheck()),
        settings.snapshotCatchupEntries(),
        resources.heap().of(HeapShares.Share.LOG_TAIL),
        settings.leaseCheckpointInterval().toMillis(),
        settings.initialElectionTickAdvance(),
        seed);
  }

  public static List<String> strings(List<URI> urls) {
    return urls.stream().map(URI::toString).toList();
  }
}
