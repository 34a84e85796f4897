package dev.witan.member;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.member.replica.MemberStatus;
import dev.witan.member.replica.MembershipCall;
import dev.witan.member.start.Enrolment;
import dev.witan.member.start.Forcing;
import dev.witan.member.start.Resources;
import dev.witan.net.Clocks;
import dev.witan.raft.Raft;
import dev.witan.raft.config.Configurations;
import dev.witan.store.auth.Access;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Report;
import java.nio.charset.StandardCharsets;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorRef;

/** What discovery and the test kit may see of a member, and do to it. */
public final class DiscoveryHandle {
  private final ActorRef<MemberProtocol.Command> actor;
  private final MemberAsks asks;
  private final Resources resources;

  public DiscoveryHandle(
      ActorRef<MemberProtocol.Command> actor, MemberAsks asks, Resources resources) {
    this.actor = actor;
    this.asks = asks;
    this.resources = resources;
  }

  /** Empty if the member has stopped, or is overloaded. */
  public CompletionStage<Optional<Report>> report() {
    return asks.report();
  }

  /** Adds a process under its name and data directory, so that no other can take its place. */
  public CompletionStage<MembershipOutcome> admit(Report newcomer) {
    return change(
        new MembershipChange.AddVoter(newcomer.getPeerUrlsList()),
        true,
        Change.newBuilder().setName(newcomer.getName()).setIncarnation(newcomer.getIncarnation()));
  }

  /** Whether the settings name this member to force a new cluster, and have yet to act. */
  public boolean mayForce() {
    return Forcing.namesThisMember(resources.settings())
        && resources
            .directory()
            .owner()
            .filter(owner -> owner.standing() == Standing.MEMBER)
            .isPresent();
  }

  /** Keeps a setting that is left in place from acting after some later restart. */
  public void forgoForcing() {
    try {
      resources
          .directory()
          .amend(owner -> owner.standing() == Standing.MEMBER ? owner.as(Standing.FORCED) : owner);
    } catch (StorageException e) {
      fail(String.valueOf(e.getMessage()));
    }
  }

  /** Stops the member. The message names cause and remedy. */
  void fail(String message) {
    actor.tell(new MemberProtocol.Internal.Fail(message));
  }

  /**
   * Has another voter take the lead from this one. Unlike a transfer to nobody in particular, a
   * repeat moves nothing once that is done.
   */
  public CompletionStage<MembershipOutcome> stepDown(long leader) {
    return change(
        new MembershipChange.TransferLeadership(OptionalLong.empty()),
        false,
        Change.newBuilder().setTarget(leader));
  }

  public long incarnation() {
    return resources.directory().incarnation();
  }

  private CompletionStage<MembershipOutcome> change(
      MembershipChange change, boolean patient, Change.Builder details) {
    return asks.changeMembership(
        MembershipCall.of(MembershipRequest.of(change), Access.MEMBER, patient, Clocks.millis())
            .with(details));
  }

  /** Called on the member's thread. */
  static Report describe(Raft raft, MemberStatus status, Resources resources) {
    DataDirectory directory = resources.directory();
    String token = resources.settings().initialClusterToken();
    var report = Report.newBuilder();
    if (!raft.configuration().equals(raft.settledConfiguration()))
      report.setUncommitted(raft.configuration());
    return report
        .setName(resources.settings().name())
        .addAllPeerUrls(Enrolment.strings(resources.settings().initialAdvertisePeerUrls()))
        .setIncarnation(directory.incarnation())
        .setToken(Configurations.digest(token.getBytes(StandardCharsets.UTF_8)))
        .setMemberId(status.isBlank() ? 0 : status.id())
        .setClusterId(raft.clusterId())
        .setVotedAs(
            raft.clusterId() == 0 && raft.term() > 0
                ? directory.owner().map(DataDirectory.Owner::memberId).orElse(0L)
                : 0)
        .setRestoredFrom(raft.restoredFrom())
        .setConfiguration(raft.settledConfiguration())
        .setCommit(raft.commitIndex())
        .setLast(raft.lastPosition())
        .setLeader(raft.leader())
        .addAllSilent(raft.silentMembers())
        .addAllUnheard(raft.unheardMembers())
        .setKnownClusterId(directory.formerCluster().orElse(0))
        .build();
  }
}
