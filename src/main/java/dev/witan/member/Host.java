package dev.witan.member;

import dev.witan.raft.Effect;
import dev.witan.store.Store;
import dev.witan.store.StoreView;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.peer.Envelope;
import java.util.List;

/**
 * The world outside a {@link Replica}: actors and sockets in a server, a model in the simulation.
 */
interface Host {
  void send(Envelope envelope);

  /** To be answered with {@link Replica#written}. */
  void write(long sequence, LogWrite write);

  /** To be answered with {@link Replica#applied}. */
  void apply(List<Committed> batch);

  /** Replaces the state by a snapshot's. To be answered with {@link Replica#applied}. */
  void restore(Machine machine);

  /** To be answered with {@link Replica#snapshotEnded}. */
  void sendSnapshot(Envelope offer, StoreView state);

  /** To be answered with {@link Raft#logRead}. */
  void readLog(Effect.ReadLog request);

  /** Closes the store of a snapshot that was not needed after all. */
  void discard(Store store);

  /** Runs the tasks that complete callers' futures. */
  void answer(List<Runnable> answers);

  void publish(MemberStatus status);

  /** The time of day, in microseconds since 1970. */
  long clockMicros();

  void warn(String message);

  void halt(String message);
}
