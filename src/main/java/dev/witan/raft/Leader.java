package dev.witan.raft;

import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Proposal;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.HandOver;
import dev.witan.wire.peer.HeartbeatReply;
import dev.witan.wire.peer.LeaderCall;
import dev.witan.wire.peer.Refusal;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Orders proposals, replicates them and decides when they are committed. */
final class Leader implements Role {
  private static final int HUNG_DISK_TIMEOUTS = 3;

  final Followers followers;

  private final RaftState node;
  private final ReadRounds reads;
  private final Changes changes;
  private final StallHandOver stall;
  private final long openingIndex;

  /** Per origin, the highest sequence appended in this term. Anything at or below it is dropped. */
  private final Map<Long, Long> appended = new HashMap<>();

  /** Per origin, the latest attempt at a call. An earlier one may have been given up since. */
  private final Map<Long, Long> attempted = new HashMap<>();

  private Configuration settled;
  private long nextBeat;

  Leader(RaftState node, Entry.Builder openingEntry, @Nullable Change inherited) {
    this.node = node;
    followers = new Followers(node);
    reads = new ReadRounds(node);
    stall = new StallHandOver(node, followers);
    node.append(openingEntry);
    openingIndex = node.log.lastIndex();
    followers.follow(openingIndex - 1);
    settled = node.settledConfiguration();
    changes = new Changes(node, followers, reads, openingIndex, inherited);
    amend(node.id(), self -> self.setProfile(node.self.profile()));
    node.timer.heardLeader(node.now);
    node.outranksCandidate = false;
  }

  @Override
  public long leader() {
    return node.id();
  }

  @Override
  public Role receive(Envelope envelope) {
    if (envelope.getFrom() != node.id() && !onAnswer(envelope)) return this;
    switch (envelope.getBodyCase()) {
      case FORWARD -> envelope.getForward().getProposalsList().forEach(this::propose);
      case READ_REQUEST -> reads.add(envelope);
      case CALL -> onCall(envelope);
      default -> {}
    }
    return this;
  }

  @Override
  public Role tick() {
    if (followers.quorumIsOverdue()) {
      node.timer.heardLeader(node.now);
      return new Follower(node);
    }
    if (hasCommittedInOwnTerm() && !node.isVoterOrWas()) {
      // A learner leads only until the voters' logs agree.
      abdicate();
      node.timer.heardLeader(node.now);
      return new Follower(node);
    }
    // Heartbeats would hold off an election while the backlog grew until it refused every write.
    long busy = node.disk.busyFor(node.now);
    if (busy > HUNG_DISK_TIMEOUTS * node.tuning.electionMillis()
        && node.commit() > node.disk.durableIndex()) {
      node.effects.add(
          new Effect.Warn(
              "Giving up the lead, because the disk has stopped answering. Check the volume."));
      abdicate();
      node.timer.heardLeader(node.now);
      return new Follower(node);
    }
    stall.successor().ifPresent(this::handOverStalled);
    if (node.now >= nextBeat) {
      // From when this one was due, or each tick's lateness would lengthen the interval.
      long interval = node.tuning.heartbeatMillis();
      nextBeat = Math.max(nextBeat + interval, node.now + (interval + 1) / 2);
      for (Progress follower : followers.all()) {
        follower.sendHeartbeat(reads.round());
        follower.beat();
      }
    }
    return this;
  }

  /** Acts on all that has happened since the last call, so that messages go out in batches. */
  void flush() {
    raiseProtocolVersion();
    advanceCommit();
    // News of a commit goes ahead of the answers that it allows.
    followers.all().forEach(Progress::replicate);
    dismissRemoved();
    if (changes.advance()) {
      followers.follow(node.log.lastIndex() - 1);
      flush();
      return;
    }
    // Until then the commit index may be below what an earlier leader acknowledged.
    if (hasCommittedInOwnTerm()
        && reads.advance(followers.reachedByQuorum(reads.round(), Progress::readRound))) {
      followers.all().forEach(follower -> follower.sendHeartbeat(reads.round()));
    }
  }

  /** A leader that cannot go on spares the rest an election timeout. */
  void abdicate() {
    followers
        .bestVoter(id -> true)
        .ifPresent(id -> node.send(node.to(id).setHandOver(HandOver.getDefaultInstance())));
  }

  /** Only between changes: a member whose removal is under way still reads the log. */
  private void raiseProtocolVersion() {
    Configuration raised = ProtocolVersion.raised(settled);
    if (!raised.equals(settled) && settled.equals(node.configuration()))
      node.append(Entry.newBuilder().setConfiguration(raised));
  }

  private void dismissRemoved() {
    Configuration before = settled;
    settled = node.settledConfiguration();
    if (settled.equals(before)) return;
    for (Peer member : before.getMembersList()) {
      if (member.getId() == node.id() || !node.provesRemoval(settled, member.getId())) continue;
      Refusal proof = Gate.refusal(node, Refusal.Reason.REMOVED, node.id());
      node.send(
          node.to(member.getId()).setToIncarnation(member.getIncarnation()).setRefusal(proof));
    }
    followers.follow(node.log.lastIndex());
  }

  private void handOverStalled(long successor) {
    if (!changes.transferTo(successor)) return;
    node.effects.add(
        new Effect.Warn(
            "Handing the lead to %s, because applying is stalled here and goes on there."
                .formatted(Configurations.describe(node.configuration(), successor))));
  }

  private void onCall(Envelope envelope) {
    LeaderCall call = envelope.getCall();
    if (call.getAttempt() <= attempted.getOrDefault(call.getOrigin(), 0L)) return;
    attempted.put(call.getOrigin(), call.getAttempt());
    if (call.hasChange()) {
      changes.take(envelope);
    } else {
      reads.whenCurrent(
          envelope, () -> node.effects.add(new Effect.Asked(envelope, node.commit())));
    }
  }

  private boolean hasCommittedInOwnTerm() {
    return node.commit() >= openingIndex;
  }

  /** Notes what the envelope says about its sender. False if the sender is no member of ours. */
  private boolean onAnswer(Envelope envelope) {
    long from = envelope.getFrom();
    Progress follower = followers.find(from);
    if (follower == null) return false;
    long incarnation = envelope.getFromIncarnation();
    amend(
        from,
        member ->
            member.getIncarnation() != 0
                    || node.isCopy(from, incarnation, node.configuration().getMembersList())
                ? member
                : member.setIncarnation(incarnation));
    // The gate knows only committed incarnations, and what one disk acknowledged binds no other.
    if (Configurations.find(node.configuration(), from)
        .filter(member -> member.getIncarnation() != incarnation)
        .isPresent()) {
      return false;
    }
    switch (envelope.getBodyCase()) {
      case APPEND_ACCEPTED -> follower.accepted(envelope.getAppendAccepted().getIndex());
      case APPEND_REJECTED -> follower.rejected(envelope.getAppendRejected());
      case HEARTBEAT_REPLY -> {
        HeartbeatReply reply = envelope.getHeartbeatReply();
        follower.confirmed(reply.getReadRound());
        follower.reportedApplied(reply.getApplied());
        if (reply.hasProfile()) amend(from, member -> member.setProfile(reply.getProfile()));
      }
      default -> {
        // Only answers show that the follower hears us too.
        return true;
      }
    }
    follower.heard();
    return true;
  }

  /** Records a fact about a member. No quorum changes, so this need not wait its turn. */
  private void amend(long id, UnaryOperator<Peer.Builder> edit) {
    Configurations.find(node.configuration(), id)
        .ifPresent(
            member -> {
              Peer edited = edit.apply(member.toBuilder()).build();
              if (edited.equals(member)) return;
              node.append(
                  Entry.newBuilder()
                      .setConfiguration(Configurations.with(node.configuration(), edited)));
            });
  }

  private void propose(Proposal proposal) {
    // Dropping is safe: the origin sends again what it has not seen applied.
    if (changes.isHandingOver() || node.isBacklogged(node.log.lastIndex())) return;
    if (proposal.getSequence() <= appended.getOrDefault(proposal.getOrigin(), 0L)) return;
    appended.put(proposal.getOrigin(), proposal.getSequence());
    node.append(Entry.newBuilder().setProposal(proposal).setTimeMillis(node.logTime));
  }

  private void advanceCommit() {
    long replicated = followers.reachedByQuorum(node.disk.durableIndex(), Progress::match);
    // A majority is not enough for an entry from an earlier term: a rival whose log ends in a later
    // term could still win and overwrite it. Such entries commit only beneath one of ours.
    if (replicated >= openingIndex) node.commitThrough(replicated);
  }
}
