package dev.witan.member;

import dev.witan.api.Settings;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Owner;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.raft.ChangeRules;
import dev.witan.raft.Configurations;
import dev.witan.raft.DurableState;
import dev.witan.raft.Identity;
import dev.witan.raft.Raft;
import dev.witan.raft.Tuning;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Profile;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Settles who a starting member is: from its data directory if that says, else from the flags. */
final class Enrolment {
  private Enrolment() {}

  static Replica.Start resolve(Resources resources, DurableState state)
      throws MemberException, StorageException {
    Settings settings = resources.settings();
    DataDirectory directory = resources.directory();
    Optional<Owner> enrolled =
        directory.owner().filter(owner -> owner.clusterId() != 0 || state.lastIndex() > 0);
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
    if (resources.seat() instanceof Seat.Assigned seat) {
      // A setting that is older than this member's data was not meant for that data.
      Standing standing = Forcing.namesThisMember(settings) ? Standing.FORCED : Standing.MEMBER;
      directory.claim(
          new Owner(settings.name(), seat.memberId(), seat.seed().getClusterId(), standing));
      return start(resources, seat.memberId(), seat.seed());
    }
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
    var urls = new HashMap<String, List<String>>();
    settings.initialCluster().forEach((name, uris) -> urls.put(name, strings(uris)));
    long id =
        Configurations.founderId(
            strings(settings.initialAdvertisePeerUrls()), settings.initialClusterToken());
    directory.claim(new Owner(settings.name(), id, 0));
    return start(resources, id, Configurations.founders(urls, settings.initialClusterToken()));
  }

  private static void requireListed(Settings settings) throws MemberException {
    List<URI> listed = settings.initialCluster().get(settings.name());
    if (listed == null) {
      throw new MemberException(
          "--initial-cluster names %s, but not this member, %s. Add it there, or correct --name."
              .formatted(String.join(", ", settings.initialCluster().keySet()), settings.name()));
    }
    if (!Set.copyOf(listed).equals(Set.copyOf(settings.initialAdvertisePeerUrls()))) {
      throw new MemberException(
          "--initial-cluster gives member %s the peer URLs %s, but --initial-advertise-peer-urls is %s. Make them the same."
              .formatted(settings.name(), listed, settings.initialAdvertisePeerUrls()));
    }
  }

  private static Replica.Start start(Resources resources, long id, Configuration seed) {
    Settings settings = resources.settings();
    Profile profile =
        Profile.newBuilder()
            .setName(settings.name())
            .addAllClientUrls(strings(settings.advertiseClientUrls()))
            .setProtocolVersion(Raft.PROTOCOL_VERSION)
            .addAllMachines(resources.machines().versions())
            .build();
    return new Replica.Start(
        new Identity(id, resources.directory().incarnation(), profile),
        Tuning.of(settings.heartbeatInterval().toMillis(), settings.electionTimeout().toMillis()),
        new ChangeRules(
            settings.maxLearners(), settings.maxVoters(), settings.strictReconfigCheck()),
        settings.snapshotCatchupEntries(),
        settings.leaseCheckpointInterval().toMillis(),
        settings.initialElectionTickAdvance(),
        seed);
  }

  static List<String> strings(List<URI> urls) {
    return urls.stream().map(URI::toString).toList();
  }
}
