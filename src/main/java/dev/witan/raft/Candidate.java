package dev.witan.raft;

import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.Peer;
import dev.witan.wire.log.Profile;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.VoteReply;
import dev.witan.wire.peer.VoteRequest;
import java.util.HashMap;
import java.util.Map;

/** Asks for votes: first whether they would be granted, which disturbs nobody, then in earnest. */
final class Candidate implements Role {
  private final Node node;
  private final boolean preVote;
  private final long ballot;

  /** The supporters, each as it describes itself. */
  private final Map<Long, Peer> granted = new HashMap<>();

  private Candidate(Node node, boolean preVote) {
    this.node = node;
    this.preVote = preVote;
    ballot = node.random.nextLong();
  }

  /** Starts a pre-vote, if this member may lead. */
  static Role canvass(Node node) {
    // One whose removal is uncommitted may hold the only log that can win, so it still stands.
    boolean mayLead =
        Configurations.isVoter(node.configuration(), node.id())
            || Configurations.isVoter(node.settledConfiguration(), node.id());
    return mayLead ? new Candidate(node, true).ask() : new Follower(node);
  }

  static Role stand(Node node) {
    node.enterTerm(node.term() + 1);
    node.voteFor(node.self.incarnation());
    node.timer.restart(node.now);
    return new Candidate(node, false).ask();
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
        .map(voter -> voter.toBuilder().setIncarnation(incarnation).setProfile(profile).build())
        .ifPresent(voter -> granted.put(id, voter));
    // A majority of blank founders could be the wiped part of a cluster that already exists.
    boolean won =
        node.isFounding()
            ? granted.size() == configuration.getMembersCount()
            : Configurations.isQuorum(configuration, granted::containsKey);
    if (!won) return this;
    return preVote ? stand(node) : new Leader(node, openingEntry());
  }

  private Entry.Builder openingEntry() {
    if (!node.isFounding()) return Entry.newBuilder();
    Configuration first = node.configuration();
    for (Peer founder : granted.values()) first = Configurations.with(first, founder);
    long clusterId = Configurations.digest(first.toByteArray());
    return Entry.newBuilder().setConfiguration(first.toBuilder().setClusterId(clusterId));
  }
}
