package dev.witan.member.replica;

import dev.witan.raft.Effect;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.peer.Envelope;
import java.util.List;

/**
 * The world outside a {@link Replica}: actors and sockets in a server, a model in the simulation.
 */
public interface Host<S, A> {
  void send(Envelope envelope);

  /** To be answered with {@link Replica#written}. */
  void write(long sequence, LogWrite write);

  /** To be answered with {@link Replica#applied}. */
  void apply(List<Committed<A>> batch);

  /** To be answered with {@link Replica#snapshotEnded}. */
  void sendSnapshot(Envelope offer, S state);

  /** To be answered with {@link Raft#logRead}. */
  void readLog(Effect.ReadLog request);

  /** Runs the tasks that complete callers' futures. */
  void answer(List<Runnable> answers);

  void publish(MemberStatus status);

  /** The time of day, in microseconds since 1970. */
  long clockMicros();

  void warn(String message);

  void halt(String message);
}
