package dev.witan.member;

import dev.witan.member.observe.Metrics;
import dev.witan.member.observe.PeerMeter;
import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Link;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Configuration;
import dev.witan.wire.log.Peer;
import dev.witan.wire.peer.Envelope;
import java.net.URI;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Keeps the transport in step with the configuration, and picks each envelope's way. */
final class Peers {
  private final long self;
  private final Transport transport;
  private final Metrics metrics;
  private final Map<Long, PeerMeter> meters = new HashMap<>();

  /** Where each peer last spoke. A lagging configuration may lack the leader's address. */
  private final Map<Long, Link> links = new HashMap<>();

  private List<Configuration> dialled = List.of();

  Peers(long self, Transport transport, Metrics metrics) {
    this.metrics = metrics;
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
    meters.keySet().retainAll(urls.keySet());
  }

  void heard(Envelope envelope, Link link) {
    links.put(envelope.getFrom(), link);
    meter(envelope.getFrom()).received(envelope);
  }

  void send(Envelope envelope) {
    // A call's answer must not overtake the news of its commit.
    Lane lane =
        envelope.hasAppend() || envelope.hasForward() || envelope.hasCallReply()
            ? Lane.BULK
            : Lane.CONTROL;
    Link link = links.get(envelope.getTo());
    boolean dialledUp = (link == null || !isReply(envelope)) && transport.send(envelope, lane);
    if (!dialledUp && link != null) link.send(envelope, lane);
    meter(envelope.getTo()).sent(envelope, dialledUp || (link != null && isReply(envelope)));
  }

  private PeerMeter meter(long peer) {
    return meters.computeIfAbsent(peer, id -> new PeerMeter(metrics, Configurations.hex(id)));
  }

  /**
   * These go back the way that their request came. The address on record may be another member's by
   * now, and only by getting through can this member learn the new one.
   */
  private static boolean isReply(Envelope envelope) {
    return switch (envelope.getBodyCase()) {
      case HEARTBEAT_REPLY, APPEND_ACCEPTED, APPEND_REJECTED, VOTE_REPLY -> true;
      default -> false;
    };
  }
}
