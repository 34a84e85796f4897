package dev.witan.raft;

import dev.witan.wire.peer.Envelope;

/** What became of an envelope at the gate. */
public sealed interface Admission {
  record Admitted() implements Admission {}

  record Ignored() implements Admission {}

  /** The answer must go back on the envelope's own connection, since the sender is no member. */
  record Answered(Envelope answer) implements Admission {}
}
