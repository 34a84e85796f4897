package dev.witan.testkit;

import dev.witan.peer.ForwardingTransport;
import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Link;
import dev.witan.peer.Transport.Listener;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One member's transport, under the network's faults. They act on what it hears, since that is the
 * one place that every envelope passes, whichever side dialled.
 */
final class FaultyTransport extends ForwardingTransport {
  private final TestNetwork network;
  private final TestMember self;

  private volatile @Nullable Listener member;

  FaultyTransport(TestNetwork network, TestMember self, Transport inner) {
    super(inner);
    this.network = network;
    this.self = self;
  }

  void stopReceiving() {
    member = null;
  }

  void reconnect(long peer) {
    tell(listener -> listener.connected(peer));
  }

  @Override
  public void start(Listener listener) {
    member = listener;
    inner.start(new FaultyListener());
  }

  /** A question names no sender, so it is judged here. */
  @Override
  public CompletionStage<Envelope> ask(URI peer, Envelope question, Duration timeout) {
    boolean cutOff =
        network
            .find(other -> other.settings().listenPeerUrls().contains(peer))
            .filter(other -> !network.joins(self, other))
            .isPresent();
    return cutOff
        ? CompletableFuture.failedStage(new IOException("The network is partitioned"))
        : inner.ask(peer, question, timeout);
  }

  @Override
  public CompletionStage<Void> close() {
    stopReceiving();
    return inner.close();
  }

  private void tell(Consumer<Listener> event) {
    Listener listener = member;
    if (listener != null) event.accept(listener);
  }

  /** Strangers and questions come by the member's way to itself, which has no faults. */
  private TestNetwork.Route routeFrom(long peer) {
    return network.route(network.find(other -> peer != 0 && other.id() == peer).orElse(self), self);
  }

  private final class FaultyListener implements Listener {
    @Override
    public CompletionStage<?> received(List<Envelope> envelopes, Link link) {
      // Holding up the connection meanwhile would make a slow network a narrow one too.
      routeFrom(envelopes.get(0).getFrom())
          .carry(() -> tell(listener -> listener.received(envelopes, link)));
      return CompletableFuture.allOf();
    }

    @Override
    public void arriving(Envelope sender) {
      routeFrom(sender.getFrom()).carry(() -> tell(listener -> listener.arriving(sender)));
    }

    @Override
    public void quiet(Link link) {
      tell(listener -> listener.quiet(link));
    }

    @Override
    public void connected(long peer) {
      reconnect(peer);
    }

    /** Behind a partition, a death is as silent as all else. */
    @Override
    public void refused(long peer) {
      routeFrom(peer).carry(() -> tell(listener -> listener.refused(peer)));
    }

    @Override
    public void snapshot(Envelope offer, InputStream bytes) throws IOException {
      Listener listener = member;
      if (listener == null || routeFrom(offer.getFrom()).isCut())
        throw new IOException("the network is partitioned");
      listener.snapshot(offer, bytes);
    }
  }
}
