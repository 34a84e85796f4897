package dev.witan.raft;

import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.MembersReply;
import dev.witan.wire.peer.Refusal;
import dev.witan.wire.peer.Refusal.Reason;

/** Decides who is listened to, before any envelope can change a term or a log. */
final class Gate {
  private Gate() {}

  static Admission judge(RaftState node, long leader, Envelope envelope) {
    if (envelope.hasMembersQuery()) {
      var reply =
          MembersReply.newBuilder()
              .setConfiguration(node.settledConfiguration())
              .setCommit(node.commit())
              .setLeader(leader);
      return new Admission.Answered(node.replyTo(envelope).setMembersReply(reply).build());
    }
    if (envelope.getFrom() == node.id()) return new Admission.Ignored();
    if (envelope.hasRefusal()) return onRefusal(node, envelope);
    return node.isFounding() ? judgeAsBlankFounder(node, envelope) : judgeAsMember(node, envelope);
  }

  private static Admission judgeAsBlankFounder(RaftState node, Envelope envelope) {
    if (envelope.getClusterId() == 0) {
      boolean sameFounders =
          envelope.getTo() == node.id()
              && (!envelope.hasVoteRequest()
                  || envelope
                      .getVoteRequest()
                      .getFoundersList()
                      .equals(Configurations.ids(node.configuration())));
      return sameFounders
          ? admitIfAddressed(node, envelope)
          : refuse(node, envelope, Reason.OTHER_FOUNDERS);
    }
    // A sender whose log does not name us says nothing about our disk, for or against.
    if (envelope.getTo() != node.id() || envelope.getToIncarnation() == 0)
      return new Admission.Ignored();
    // The cluster is ours only if its first entry names this very disk.
    if (envelope.getToIncarnation() == node.self.incarnation()) return new Admission.Admitted();
    node.effects.add(new Effect.Halt(IdentityRemedies.wiped(node.id())));
    return new Admission.Ignored();
  }

  private static Admission judgeAsMember(RaftState node, Envelope envelope) {
    boolean blank = envelope.getClusterId() == 0;
    Configuration settled = node.settledConfiguration();
    if (!blank && envelope.getClusterId() != node.clusterId()) {
      boolean former = settled.getFormerClusterIdsList().contains(envelope.getClusterId());
      // A lone founder that lost its disk needs nobody's vote to found again under its old id.
      if (!former && envelope.getTo() == node.id())
        node.effects.add(
            new Effect.Warn(IdentityRemedies.claimedBy(envelope.getClusterId(), node.id())));
      return refuse(node, envelope, former ? Reason.SUPERSEDED : Reason.OTHER_CLUSTER);
    }
    if (node.provesRemoval(settled, envelope.getFrom()))
      return refuse(node, envelope, Reason.REMOVED);
    // Only what is settled counts against a sender. Our log may lag, or hold what never commits.
    long recorded =
        Configurations.find(settled, envelope.getFrom()).map(Peer::getIncarnation).orElse(0L);
    if (recorded != 0 && recorded != envelope.getFromIncarnation()) {
      return refuse(node, envelope, Reason.OTHER_INCARNATION);
    }
    if (blank && recorded == 0) {
      // With an empty log we cannot tell a stranger from a founder that has yet to see entry 1.
      return node.log.lastIndex() == 0
          ? new Admission.Ignored()
          : refuse(node, envelope, Reason.OTHER_CLUSTER);
    }
    if (ProtocolVersion.of(envelope) < ProtocolVersion.inEffect(settled)) {
      // A program of protocol version 1 does not know this refusal, so only our log can tell.
      node.effects.add(new Effect.Warn(IdentityRemedies.programTooOld(settled, envelope)));
      return refuse(node, envelope, Reason.OLD_PROGRAM);
    }
    return admitIfAddressed(node, envelope);
  }

  private static Admission admitIfAddressed(RaftState node, Envelope envelope) {
    boolean addressed =
        envelope.getTo() == node.id()
            && (envelope.getToIncarnation() == 0
                || envelope.getToIncarnation() == node.self.incarnation());
    return addressed ? new Admission.Admitted() : new Admission.Ignored();
  }

  private static Admission refuse(RaftState node, Envelope envelope, Reason reason) {
    Refusal refusal = refusal(node, reason, envelope.getTo());
    return new Admission.Answered(node.replyTo(envelope).clearTerm().setRefusal(refusal).build());
  }

  static Refusal refusal(RaftState node, Reason reason, long addressee) {
    return Refusal.newBuilder()
        .setReason(reason)
        .setAddressee(addressee)
        .setConfiguration(node.settledConfiguration())
        .build();
  }

  private static Admission onRefusal(RaftState node, Envelope envelope) {
    if (envelope.getToIncarnation() != node.self.incarnation()) return new Admission.Ignored();
    long peer = envelope.getRefusal().getAddressee();
    Configuration proof = envelope.getRefusal().getConfiguration();
    switch (envelope.getRefusal().getReason()) {
      case REMOVED -> {
        if (node.isFounding())
          node.effects.add(new Effect.Halt(IdentityRemedies.removed(node.id())));
        node.leaveIfRemovedIn(proof);
      }
      case SUPERSEDED -> {
        if (proof.getFormerClusterIdsList().contains(node.clusterId()))
          node.effects.add(new Effect.Halt(IdentityRemedies.superseded(proof)));
      }
      case OLD_PROGRAM -> {
        // It may answer what was sent before this member's upgrade.
        if (!node.knowsProtocolOf(proof))
          node.effects.add(new Effect.Halt(IdentityRemedies.ownProgramTooOld(node, proof)));
      }
      case OTHER_INCARNATION ->
          node.effects.add(new Effect.Halt(IdentityRemedies.wiped(node.id())));
      case OTHER_FOUNDERS ->
          node.effects.add(new Effect.Warn(IdentityRemedies.otherFounders(node, peer)));
      case OTHER_CLUSTER ->
          // A stranger at one peer's address is no reason for a member with data to stop.
          node.effects.add(
              new Effect.Warn(IdentityRemedies.otherCluster(node, peer, envelope.getClusterId())));
      default -> {}
    }
    return new Admission.Ignored();
  }
}
