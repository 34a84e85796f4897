package dev.witan.raft;

import dev.witan.raft.config.Configurations;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.ReadReply;
import java.util.LinkedHashMap;
import java.util.Map;

/** Proves, by rounds of heartbeats, that the leader still led after a request arrived. */
final class ReadRounds {
  private final RaftState node;

  /** Each member has one read open at a time, so under its id a newer one replaces the older. */
  private Map<Object, Runnable> waiting = new LinkedHashMap<>();

  private Map<Object, Runnable> inRound = Map.of();
  private long awaitedRound;
  private long round;
  private boolean demanded;

  ReadRounds(RaftState node) {
    this.node = node;
  }

  long round() {
    return round;
  }

  /** Has a round begin whatever else is under way, and returns its number. */
  long demandRound() {
    demanded = true;
    return round + 1;
  }

  /** Runs the answer once the commit index is known to cover all that was committed before now. */
  void whenCurrent(Object request, Runnable answer) {
    waiting.put(request, answer);
  }

  void add(Envelope request) {
    whenCurrent(request.getFrom(), () -> answer(request));
  }

  /**
   * Answers what is proven. The leader must have committed an entry of its own term.
   *
   * @return whether a new round has begun, whose heartbeats are to be sent
   */
  boolean advance(long confirmedByQuorum) {
    if (confirmedByQuorum >= awaitedRound) {
      inRound.values().forEach(Runnable::run);
      inRound = Map.of();
    }
    for (var requests = waiting.entrySet().iterator(); requests.hasNext(); ) {
      var request = requests.next();
      // A read request itself shows that its sender was still in this term after its readers came.
      if (Configurations.isQuorum(
          node.configuration(), id -> id == node.id() || request.getKey().equals(id))) {
        request.getValue().run();
        requests.remove();
      }
    }
    boolean readersWait = !waiting.isEmpty() && inRound.isEmpty();
    if (!readersWait && !demanded) return false;
    demanded = false;
    round++;
    if (readersWait) {
      awaitedRound = round;
      inRound = waiting;
      waiting = new LinkedHashMap<>();
    }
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
