package dev.witan.member;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.DataDirectory.Standing;
import dev.witan.journal.StorageException;
import dev.witan.raft.Configurations;
import dev.witan.raft.Raft;
import dev.witan.store.Access;
import dev.witan.wire.Result;
import dev.witan.wire.peer.Report;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.UUID;
import java.util.concurrent.CompletionStage;
import org.apache.pekko.actor.typed.ActorRef;

/** What discovery and the test kit may see of a member, and do to it. */
public final class Helm {
  private final ActorRef<MemberProtocol.Command> actor;
  private final Shared shared;
  private final Resources resources;

  Helm(ActorRef<MemberProtocol.Command> actor, Shared shared, Resources resources) {
    this.actor = actor;
    this.shared = shared;
    this.resources = resources;
  }

  /** Empty if the member has stopped, or is overloaded. */
  public CompletionStage<Optional<Report>> report() {
    Call<Report> call = Shared.callWithin(Duration.ZERO);
    return shared
        .submitUrgent(
            actor,
            call,
            replica -> shared.callers.execute(call.end(Result.ok(describe(replica.raft())))))
        .thenApply(result -> result.fold(Optional::of, error -> Optional.empty()));
  }

  /** Adds a process under its name and data directory, so that no other can take its place. */
  public CompletionStage<MembershipOutcome> admit(Report newcomer) {
    MembershipRequest request =
        MembershipRequest.of(new MembershipChange.AddVoter(newcomer.getPeerUrlsList()))
            .withRequestId(UUID.randomUUID().toString());
    return shared.changeMembership(
        actor,
        request,
        Access.MEMBER,
        true,
        change ->
            change.toBuilder()
                .setName(newcomer.getName())
                .setIncarnation(newcomer.getIncarnation())
                .build());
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
    return shared.changeMembership(
        actor,
        MembershipRequest.of(new MembershipChange.TransferLeadership(OptionalLong.empty())),
        Access.MEMBER,
        false,
        change -> change.toBuilder().setTarget(leader).build());
  }

  public long incarnation() {
    return resources.directory().incarnation();
  }

  private Report describe(Raft raft) {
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
        .setMemberId(shared.status.isBlank() ? 0 : shared.status.id())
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
