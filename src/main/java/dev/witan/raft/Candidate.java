package dev.witan.raft;

import dev.witan.raft.config.Configurations;
import dev.witan.raft.config.ProtocolVersion;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Change;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Probe;
import dev.witan.wire.peer.VoteReply;
import dev.witan.wire.peer.VoteRequest;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Asks for votes: first whether they would be granted, which disturbs nobody, then in earnest. */
final class Candidate implements Role {
  private final RaftState node;
  private final boolean preVote;
  private final long ballot;
  private final @Nullable Change inherited;

  /** The supporters, each as it describes itself. */
  private final Map<Long, Peer> granted = new HashMap<>();

  private Candidate(RaftState node, boolean preVote, @Nullable Change inherited) {
    this.inherited = inherited;
    this.node = node;
    this.preVote = preVote;
    ballot = node.random.nextLong();
  }

  /** Starts a pre-vote, if this member may lead. */
  static Role canvass(RaftState node) {
    // One whose removal is uncommitted may hold the only log that can win, so it still stands.
    // So may a learner, if a candidate's log promotes it and its own has overwritten that entry.
    if (node.isVoterOrWas() || node.outranksCandidate) return new Candidate(node, true, null).ask();
    for (long other : Configurations.ids(node.configuration())) {
      if (other != node.id()) node.send(node.to(other).setProbe(Probe.getDefaultInstance()));
    }
    return new Follower(node);
  }

  /** Starts an election. The change, if any, is the removal of the leader that is handing over. */
  static Role stand(RaftState node, @Nullable Change inherited) {
    node.enterTerm(node.term() + 1);
    node.voteFor(node.self.incarnation());
    node.timer.restart(node.now);
    return new Candidate(node, false, inherited).ask();
  }

  @Override
  public long leader() {
    return 0;
  }

  @Override
  public Role receive(Envelope envelope) {
    if (Follower.isFromLeader(envelope)) return new Follower(node).receive(envelope);
    VoteReply reply = envelope.getVoteReply();
    if (!reply.getGranted() || reply.getBallot() != ballot) return this;
    return count(envelope.getFrom(), envelope.getFromIncarnation(), reply.getProfile());
  }

  @Override
  public Role tick() {
    return node.timer.fires(node.now) ? canvass(node) : this;
  }

  private Role ask() {
    var request =
        VoteRequest.newBuilder().setBallot(ballot).setPreVote(preVote).setLast(node.log.last());
    if (node.isFounding()) request.addAllFounders(Configurations.ids(node.configuration()));
    for (Peer voter : Configurations.voters(node.configuration())) {
      if (voter.getId() != node.id()) node.send(node.to(voter.getId()).setVoteRequest(request));
    }
    return count(node.id(), node.self.incarnation(), node.self.profile());
  }

  private Role count(long id, long incarnation, Profile profile) {
    Configuration configuration = node.configuration();
    Configurations.find(configuration, id)
        .filter(voter -> node.isFounding() || voter.getIncarnation() == incarnation)
        .filter(voter -> !node.isCopy(id, incarnation, granted.values()))
        .map(voter -> voter.toBuilder().setIncarnation(incarnation).setProfile(profile).build())
        .ifPresent(voter -> granted.put(id, voter));
    // A majority of blank founders could be the wiped part of a cluster that already exists.
    boolean won =
        node.isFounding()
            ? granted.size() == configuration.getMembersCount()
            : Configurations.isQuorum(configuration, granted::containsKey);
    if (!won) return this;
    return preVote ? stand(node, null) : new Leader(node, openingEntry(), inherited);
  }

  private Entry.Builder openingEntry() {
    if (!node.isFounding()) return Entry.newBuilder();
    Configuration first = node.configuration();
    for (Peer founder : granted.values()) first = Configurations.with(first, founder);
    long clusterId = Configurations.digest(first.toByteArray());
    return Entry.newBuilder()
        .setConfiguration(
            ProtocolVersion.raised(first).toBuilder()
                .setClusterId(clusterId)
                .setFoundedAtMicros(node.foundingMicros.getAsLong()));
  }
}
