package dev.witan.bootstrap;

import dev.witan.peer.Transport;
import dev.witan.wire.peer.Enquiry;
import dev.witan.wire.peer.Envelope;
import java.util.concurrent.CompletionStage;

/** Has first sight of what comes in at a member's {@link DiscoveryTransport}. It must not block. */
public interface EnvelopeInterceptor {
  /** Whether Raft is to see the envelope. */
  boolean passes(Envelope envelope);

  CompletionStage<?> answer(Enquiry enquiry, Transport.Link link);
}
