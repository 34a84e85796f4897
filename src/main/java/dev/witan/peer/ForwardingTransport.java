package dev.witan.peer;

import dev.witan.wire.peer.Envelope;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletionStage;

/** A transport that leaves to another whatever it does not override. */
public abstract class ForwardingTransport implements Transport {
  protected final Transport inner;

  protected ForwardingTransport(Transport inner) {
    this.inner = inner;
  }

  @Override
  public void setPeers(Map<Long, List<URI>> peers) {
    inner.setPeers(peers);
  }

  @Override
  public boolean send(Envelope envelope, Lane lane) {
    return inner.send(envelope, lane);
  }

  @Override
  public CompletionStage<Void> sendSnapshot(Envelope offer, SnapshotBody body) {
    return inner.sendSnapshot(offer, body);
  }

  @Override
  public CompletionStage<Envelope> ask(URI peer, Envelope question, Duration timeout) {
    return inner.ask(peer, question, timeout);
  }

  @Override
  public CompletionStage<Void> close() {
    return inner.close();
  }
}
