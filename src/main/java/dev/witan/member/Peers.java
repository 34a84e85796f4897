package dev.witan.member;

import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Link;
import dev.witan.raft.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import java.net.URI;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Keeps the transport in step with the configuration, and picks each envelope's way. */
final class Peers {
  private final long self;
  private final Transport transport;

  /** Where each peer last spoke. A lagging configuration may lack the leader's address. */
  private final Map<Long, Link> links = new HashMap<>();

  private final Set<Long> reached = new HashSet<>();
  private List<Configuration> dialled = List.of();

  Peers(long self, Transport transport) {
    this.self = self;
    this.transport = transport;
  }

  void dial(Configuration settled, Configuration latest) {
    var wanted = List.of(settled, latest);
    if (wanted.equals(dialled)) return;
    dialled = wanted;
    var urls = new HashMap<Long, List<URI>>();
    for (Configuration configuration : wanted) {
      for (Peer peer : configuration.getMembersList()) {
        urls.put(peer.getId(), peer.getPeerUrlsList().stream().map(URI::create).toList());
      }
    }
    urls.remove(self);
    transport.setPeers(urls);
    links.keySet().retainAll(urls.keySet());
  }

  void heard(long peer, Link link) {
    links.put(peer, link);
  }

  void connected(long peer) {
    reached.add(peer);
  }

  /** The voters to which no connection has come up since the start. */
  List<Peer> unreached(Configuration configuration) {
    return Configurations.voters(configuration).stream()
        .filter(voter -> voter.getId() != self && !reached.contains(voter.getId()))
        .toList();
  }

  void send(Envelope envelope) {
    Lane lane = envelope.hasAppend() || envelope.hasForward() ? Lane.BULK : Lane.CONTROL;
    if (transport.send(envelope, lane)) return;
    Link link = links.get(envelope.getTo());
    if (link != null) link.send(envelope, lane);
  }
}
