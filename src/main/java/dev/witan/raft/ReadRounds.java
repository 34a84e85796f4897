package dev.witan.raft;

import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.ReadReply;
import java.util.LinkedHashMap;
import java.util.Map;

/** Proves, by rounds of heartbeats, that the leader still led after a read arrived. */
final class ReadRounds {
  private final Node node;

  /** Each member has one request open at a time, so a newer one replaces the older. */
  private Map<Long, Envelope> waiting = new LinkedHashMap<>();

  private Map<Long, Envelope> inRound = Map.of();
  private long round;

  ReadRounds(Node node) {
    this.node = node;
  }

  long round() {
    return round;
  }

  void add(Envelope request) {
    waiting.put(request.getFrom(), request);
  }

  /**
   * Answers what is proven. The leader must have committed an entry of its own term.
   *
   * @return whether a new round has begun, whose heartbeats are to be sent
   */
  boolean advance(long confirmedByQuorum) {
    if (confirmedByQuorum >= round) {
      inRound.values().forEach(this::answer);
      inRound = Map.of();
    }
    for (var requests = waiting.values().iterator(); requests.hasNext(); ) {
      Envelope request = requests.next();
      // The request itself shows that its sender was still in this term after its readers arrived.
      if (Configurations.isQuorum(
          node.configuration(), id -> id == node.id() || id == request.getFrom())) {
        answer(request);
        requests.remove();
      }
    }
    if (waiting.isEmpty() || !inRound.isEmpty()) return false;
    inRound = waiting;
    waiting = new LinkedHashMap<>();
    round++;
    return true;
  }

  private void answer(Envelope request) {
    long id = request.getReadRequest().getId();
    if (request.getFrom() == node.id()) {
      node.effects.add(new Effect.ReadReady(id, node.commit()));
    } else {
      node.send(
          node.replyTo(request)
              .setReadReply(ReadReply.newBuilder().setId(id).setIndex(node.commit())));
    }
  }
}
