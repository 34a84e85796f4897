package dev.witan.member.replica;

import static dev.witan.member.replica.SimulatedCluster.ELECTION;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipChange.AddLearner;
import dev.witan.api.MembershipChange.AddVoter;
import dev.witan.api.MembershipChange.Leave;
import dev.witan.api.MembershipChange.LeaveById;
import dev.witan.api.MembershipChange.ListMembers;
import dev.witan.api.MembershipChange.Promote;
import dev.witan.api.MembershipChange.Remove;
import dev.witan.api.MembershipChange.TransferLeadership;
import dev.witan.api.MembershipChange.UpdatePeerUrls;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.raft.config.Configurations;
import dev.witan.support.Timeline;
import dev.witan.wire.log.Peer;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;

/** A careless operator: makes random membership calls at random members, and loses a disk. */
final class Churn {
  private static final int MAX_MACHINES = 10;

  private final SimulatedCluster cluster;
  private final Timeline time;

  /** Whose removal was ever asked for, and may yet commit. */
  private final Set<Long> leaving = new HashSet<>();

  /** Whose own leave asked for its data to be deleted. */
  private final Set<SimulatedMember> discarding = new HashSet<>();

  /** Leaves that ended well at another member than the one that was to go. */
  int leavesFailedOver;

  /** A planted bug: a leave is retried without its member's id. */
  boolean forgetsWhoLeaves;

  private boolean ended;
  private int names;

  Churn(SimulatedCluster cluster) {
    this.cluster = cluster;
    time = cluster.time;
  }

  void strike() {
    List<Peer> members = cluster.checker.configuration().getMembersList();
    if (members.isEmpty()) return;
    provideMachines();
    long target = time.pick(members).getId();
    List<String> url = List.of(SimulatedMember.url("new" + names++));
    int choice = time.random.nextInt(13);
    if (choice < 4 && cluster.members().size() >= MAX_MACHINES) return;
    switch (choice) {
      case 0, 1, 2 -> ask(new AddVoter(url));
      case 3 -> ask(new AddLearner(url));
      case 4 -> ask(new Promote(target));
      case 5, 6 -> ask(new Remove(target));
      case 7 -> leave(time.pick(cluster.members()));
      case 8 -> ask(new UpdatePeerUrls(target, url));
      case 9 ->
          ask(
              new TransferLeadership(
                  time.chance(0.5) ? OptionalLong.of(target) : OptionalLong.empty()));
      case 10 -> ask(new ListMembers());
      case 11 -> wipe(cluster.byId(target));
      default -> cluster.running().stream().filter(member -> time.chance(0.5)).forEach(this::leave);
    }
  }

  void end() {
    ended = true;
  }

  /**
   * Requires all that can come right to do so: wiped members aside, the members and no others run.
   */
  void settle() {
    cluster.members().stream().filter(member -> member.wiped).forEach(SimulatedMember::crash);
    // An addition may commit only now that all is calm.
    do {
      provideMachines();
      time.run(ELECTION);
      cluster.converge();
    } while (cluster.checker.configuration().getMembersList().stream()
        .anyMatch(member -> cluster.byId(member.getId()).id() == 0));
    cluster.runUntil(
        "every promotion",
        () ->
            cluster.checker.configuration().getMembersList().stream()
                .noneMatch(
                    member -> member.getPromoteWhenReady() && !cluster.byId(member.getId()).wiped));
    for (Peer peer : cluster.checker.configuration().getMembersList()) {
      SimulatedMember member = cluster.byId(peer.getId());
      Checker.require(member.isUp() || member.wiped, member.toString());
    }
  }

  private void provideMachines() {
    for (Peer member : cluster.checker.configuration().getMembersList()) {
      if (cluster.byId(member.getId()).id() != 0) continue;
      SimulatedMember machine = cluster.machineFor("m" + cluster.members().size(), member.getId());
      time.after(ended ? 0 : time.random.nextInt(2 * ELECTION), machine::start);
    }
  }

  private void ask(MembershipChange change) {
    ask(time.pick(cluster.members()), request(change));
  }

  private MembershipRequest request(MembershipChange change) {
    MembershipRequest request =
        cluster.request(change).withTimeout(Duration.ofMillis(time.random.nextInt(5 * ELECTION)));
    return time.chance(0.1) ? request.withoutForwarding() : request;
  }

  /**
   * The member's own leave, which only it is asked for again, or that of a client that moves on.
   */
  private void leave(SimulatedMember leaver) {
    if (!leaver.isUp()) return;
    boolean deleteData = time.chance(0.5);
    boolean failsOver = time.chance(0.6);
    MembershipRequest request =
        request(failsOver ? new LeaveById(leaver.id(), deleteData) : new Leave(deleteData));
    cluster.checker.meansToRemove(request.requestId().orElseThrow(), leaver.id());
    if (deleteData) discarding.add(leaver);
    if (failsOver && time.chance(0.3)) {
      // It freezes before it can pass the call on, and the client gives up on it.
      leaver.process.freeze(time.random.nextInt(4 * ELECTION));
      time.after(time.random.nextInt(2 * ELECTION), () -> retry(leaver, request));
    }
    ask(leaver, request);
  }

  private void retry(SimulatedMember last, MembershipRequest request) {
    MembershipRequest again =
        forgetsWhoLeaves && request.change() instanceof LeaveById leave
            ? new MembershipRequest(
                new Leave(leave.deleteData()),
                request.requestId(),
                request.timeout(),
                request.forward())
            : request;
    ask(request.change() instanceof Leave ? last : time.pick(cluster.members()), again);
  }

  private void checkLeave(SimulatedMember via, MembershipChange change, MembershipOutcome outcome) {
    if (!(change instanceof LeaveById leave) || leave.memberId() == via.id()) return;
    if (outcome instanceof MembershipOutcome.Ok) leavesFailedOver++;
    Checker.require(
        !via.isUp() || !via.process.replica.isDataUnwanted() || discarding.contains(via),
        "a bystander deletes its data");
  }

  private void ask(SimulatedMember via, MembershipRequest request) {
    if (ended || !via.isUp() || endangers(via, request.change())) return;
    var unused =
        cluster
            .change(via, request, time.chance(0.3))
            .thenAccept(
                outcome -> {
                  // A future would swallow the error, so the check runs as an event of its own.
                  time.after(0, () -> checkLeave(via, request.change(), outcome));
                  // Even a success is repeated now and then, as by a caller whose answer was lost.
                  if (!time.chance(outcome instanceof MembershipOutcome.Ok ? 0.2 : 0.6)) return;
                  time.after(time.random.nextInt(ELECTION), () -> retry(via, request));
                });
  }

  /**
   * Once a disk is lost, only its member is removed: any other removal could cost the quorum for
   * good.
   */
  private boolean endangers(SimulatedMember via, MembershipChange change) {
    SimulatedMember leaver =
        change instanceof Remove remove
            ? cluster.byId(remove.memberId())
            : change instanceof LeaveById leave
                ? cluster.byId(leave.memberId())
                : change instanceof Leave ? via : null;
    if (leaver == null || leaver.wiped) return false;
    boolean endangers =
        cluster.checker.configuration().getMembersList().stream()
            .anyMatch(member -> cluster.byId(member.getId()).wiped);
    if (!endangers) leaving.add(leaver.id());
    return endangers;
  }

  /** One disk at most, and only where a majority is sure to remain. */
  private void wipe(SimulatedMember member) {
    long staying =
        Configurations.voters(cluster.checker.configuration()).stream()
            .filter(voter -> !leaving.contains(voter.getId()))
            .count();
    // A lone founder would found a second cluster, which the checker does not follow.
    boolean foundsAlone =
        cluster.founders.getMembersCount() == 1 && member == cluster.members().get(0);
    if (staying < 3 || foundsAlone || cluster.members().stream().anyMatch(other -> other.wiped))
      return;
    member.wipe();
    time.after(time.random.nextInt(ELECTION), member::start);
  }
}
