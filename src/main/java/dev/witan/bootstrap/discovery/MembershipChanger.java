package dev.witan.bootstrap.discovery;

import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.bootstrap.RepeatedWarnings;
import dev.witan.bootstrap.rules.MembershipReconciler;
import dev.witan.bootstrap.rules.Replicas;
import dev.witan.bootstrap.rules.Reports;
import dev.witan.member.Member;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Report;
import java.util.HashMap;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.concurrent.CompletionStage;

/** Makes the changes of members that discovery calls for, one at a time. Each method blocks. */
record MembershipChanger(Member member, EnquiryResponder responder, RepeatedWarnings notices) {
  /** Returns whether something changed, so that the next step may follow at once. */
  boolean lead(Report own, Optional<Replicas> replicas) {
    var reconciler = new MembershipReconciler(own, replicas);
    if (reconciler.shrink().filter(task -> perform(reconciler, task)).isPresent()) return true;
    var obstacles = new HashMap<Long, String>();
    try {
      for (Report asker : responder.askers()) {
        MembershipReconciler.Task task = reconciler.receive(asker).orElse(null);
        if (task instanceof MembershipReconciler.Refuse refusal)
          obstacles.put(asker.getIncarnation(), refusal.why());
        else if (task != null && perform(reconciler, task)) return true;
      }
      return false;
    } finally {
      responder.setObstacles(obstacles);
    }
  }

  /** Puts this member's present peer URLs on record. */
  void recordAddress(Report own) {
    Optional<Peer> self = Configurations.find(own.getConfiguration(), own.getMemberId());
    if (self.isEmpty() || Reports.hasPeerUrlsOf(own, self.get())) return;
    attempt(
        "Recording this member's new peer URLs, " + String.join(" ", own.getPeerUrlsList()),
        new MembershipChange.UpdatePeerUrls(own.getMemberId(), own.getPeerUrlsList()));
  }

  private boolean perform(MembershipReconciler reconciler, MembershipReconciler.Task task) {
    if (task instanceof MembershipReconciler.Remove remove)
      return attempt(
          "Removing member %s, because %s"
              .formatted(reconciler.describe(remove.member()), remove.why()),
          new MembershipChange.Remove(remove.member().getId()));
    if (task instanceof MembershipReconciler.HandOver handOver)
      return attempt(
          "Handing the lead to %s, which stays"
              .formatted(reconciler.describe(handOver.successor())),
          new MembershipChange.TransferLeadership(OptionalLong.of(handOver.successor().getId())));
    if (task instanceof MembershipReconciler.Admit admit)
      return attempt(
          "Adding %s as a learner".formatted(admit.newcomer().getName()),
          member.discovery().admit(admit.newcomer()));
    throw new AssertionError("Unhandled task: " + task);
  }

  private boolean attempt(String what, MembershipChange change) {
    return attempt(what, member.changeMembership(MembershipRequest.of(change), true));
  }

  /** Whatever the outcome, the next round starts from what is so by then. */
  private boolean attempt(String what, CompletionStage<MembershipOutcome> call) {
    notices.info(what);
    MembershipOutcome outcome = call.toCompletableFuture().join();
    if (outcome instanceof MembershipOutcome.ClusterChangeNotPermitted refusal)
      notices.warn("%s has to wait. %s".formatted(what, refusal.message()));
    return outcome instanceof MembershipOutcome.Ok;
  }
}
