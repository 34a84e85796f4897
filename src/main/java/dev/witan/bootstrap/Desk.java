package dev.witan.bootstrap;

import dev.witan.peer.Transport;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import java.util.concurrent.CompletionStage;

/** Has first sight of what comes in at a member's {@link Door}. It must not block. */
interface Desk {
  /** Whether Raft is to see the envelope. */
  boolean passes(Envelope envelope);

  CompletionStage<?> answer(Enquiry enquiry, Transport.Link link);
}
