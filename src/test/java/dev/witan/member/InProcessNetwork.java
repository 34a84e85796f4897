package dev.witan.member;

import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Listener;
import dev.witan.peer.Transport.SnapshotBody;
import dev.witan.wire.peer.Envelope;
import java.net.URI;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Joins members without sockets. Each envelope takes a seeded time, and each lane keeps its order.
 */
final class InProcessNetwork {
  private record Route(Port from, Port to, Lane lane) {}

  private final ScheduledExecutorService timer;
  private final SplittableRandom random;
  private final long maxDelayMicros;
  private final Map<URI, Port> open = new LinkedHashMap<>();
  private final Map<Route, Queue<Envelope>> underWay = new HashMap<>();

  InProcessNetwork(ScheduledExecutorService timer, SplittableRandom random, long maxDelayMicros) {
    this.timer = timer;
    this.random = random;
    this.maxDelayMicros = maxDelayMicros;
  }

  Transport bind(URI url) {
    return new Port(url);
  }

  private synchronized void carry(Route route, Envelope envelope) {
    underWay.computeIfAbsent(route, unused -> new ArrayDeque<>()).add(envelope);
    later(() -> deliverOldest(route));
  }

  private synchronized void deliverOldest(Route route) {
    Envelope envelope = underWay.get(route).remove();
    if (!open.containsValue(route.to())) return;
    Transport.Link back =
        (answer, lane) -> carry(new Route(route.to(), route.from(), lane), answer);
    var unused = route.to().listener.received(List.of(envelope), back);
  }

  private void later(Runnable event) {
    var unused = timer.schedule(event, random.nextLong(maxDelayMicros), TimeUnit.MICROSECONDS);
  }

  private void redialAll() {
    open.values().forEach(Port::redial);
  }

  private final class Port implements Transport {
    private final URI url;
    private final Map<Long, Port> connected = new HashMap<>();
    private Map<Long, List<URI>> peers = Map.of();
    private Listener listener;

    Port(URI url) {
      this.url = url;
    }

    @Override
    public void start(Listener listener) {
      synchronized (InProcessNetwork.this) {
        this.listener = listener;
        open.put(url, this);
        redialAll();
      }
    }

    @Override
    public void setPeers(Map<Long, List<URI>> peers) {
      synchronized (InProcessNetwork.this) {
        this.peers = Map.copyOf(peers);
        redialAll();
      }
    }

    @Override
    public boolean send(Envelope envelope, Lane lane) {
      synchronized (InProcessNetwork.this) {
        Port peer = connected.get(envelope.getTo());
        if (peer != null) carry(new Route(this, peer, lane), envelope);
        return peer != null;
      }
    }

    @Override
    public CompletionStage<Void> sendSnapshot(Envelope offer, SnapshotBody body) {
      throw new UnsupportedOperationException("Keep the logs shorter than their tail");
    }

    @Override
    public CompletionStage<Envelope> ask(URI peer, Envelope question, Duration timeout) {
      throw new UnsupportedOperationException("Only founders can use this network");
    }

    @Override
    public CompletionStage<Void> close() {
      synchronized (InProcessNetwork.this) {
        open.remove(url);
        redialAll();
        return CompletableFuture.completedStage(null);
      }
    }

    private void redial() {
      connected.keySet().retainAll(peers.keySet());
      peers.forEach(
          (id, urls) -> {
            Port peer = open.get(urls.get(0));
            if (peer == null) {
              if (connected.remove(id) != null) later(() -> listener.refused(id));
            } else if (connected.put(id, peer) == null) {
              listener.connected(id);
            }
          });
    }
  }
}
