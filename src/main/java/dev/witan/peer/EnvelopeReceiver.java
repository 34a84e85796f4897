package dev.witan.peer;

import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/** Takes the frames of one connection to the member, as envelopes. */
final class EnvelopeReceiver implements PeerConnection.Receiver {
  private final Transport.Listener member;
  private volatile @Nullable Envelope latest;

  EnvelopeReceiver(Transport.Listener member) {
    this.member = member;
  }

  /** Whom the latest envelope named as its sender, or 0. */
  long sender() {
    Envelope known = latest;
    return known == null ? 0 : known.getFrom();
  }

  boolean hasHeard() {
    return latest != null;
  }

  @Override
  public CompletionStage<?> received(List<Frame> frames, PeerConnection connection)
      throws IOException {
    List<Envelope> envelopes = new ArrayList<>(frames.size());
    for (Frame frame : frames) envelopes.add(frame.envelope());
    latest = envelopes.get(envelopes.size() - 1).toBuilder().clearBody().build();
    return member.received(envelopes, connection);
  }

  @Override
  public void arriving() {
    Envelope known = latest;
    if (known != null) member.arriving(known);
  }
}
