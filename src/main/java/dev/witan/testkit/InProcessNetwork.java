package dev.witan.testkit;

import com.google.protobuf.ByteString;
import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Link;
import dev.witan.peer.Transport.Listener;
import dev.witan.peer.Transport.SnapshotBody;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.ConnectException;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Joins members without sockets. An envelope is in its receiver's mailbox once it is sent. */
final class InProcessNetwork {
  private final Executor blocking;
  private final Map<URI, Port> open = new HashMap<>();

  InProcessNetwork(Executor blocking) {
    this.blocking = blocking;
  }

  Transport bind(List<URI> urls) {
    return new Port(urls);
  }

  private synchronized Optional<Port> find(List<URI> urls) {
    return urls.stream().map(open::get).filter(Objects::nonNull).findFirst();
  }

  private final class Port implements Transport {
    private final List<URI> urls;
    private final Map<Long, Port> connected = new ConcurrentHashMap<>();
    private volatile Map<Long, List<URI>> peers = Map.of();

    /** Set while the port is open. */
    private volatile @Nullable Listener listener;

    Port(List<URI> urls) {
      this.urls = urls;
    }

    @Override
    public void start(Listener listener) {
      synchronized (InProcessNetwork.this) {
        this.listener = listener;
        urls.forEach(url -> open.put(url, this));
        open.values().forEach(Port::redial);
      }
    }

    @Override
    public void setPeers(Map<Long, List<URI>> peers) {
      synchronized (InProcessNetwork.this) {
        this.peers = Map.copyOf(peers);
        redial();
      }
    }

    @Override
    public boolean send(Envelope envelope, Lane lane) {
      Port peer = connected.get(envelope.getTo());
      if (peer != null) linkTo(peer).send(envelope, lane);
      return peer != null;
    }

    @Override
    public CompletionStage<Void> sendSnapshot(Envelope offer, SnapshotBody body) {
      Listener receiver =
          find(peers.getOrDefault(offer.getTo(), List.of()))
              .map(port -> port.listener)
              .orElse(null);
      if (receiver == null) return refused();
      return CompletableFuture.runAsync(
          () -> {
            try {
              ByteString.Output bytes = ByteString.newOutput();
              body.writeTo(bytes);
              receiver.snapshot(offer, bytes.toByteString().newInput());
            } catch (IOException e) {
              throw new UncheckedIOException(e);
            }
          },
          blocking);
    }

    @Override
    public CompletionStage<Envelope> ask(URI url, Envelope question, Duration timeout) {
      Optional<Port> peer = find(List.of(url));
      if (peer.isEmpty()) return refused();
      var answer = new CompletableFuture<Envelope>();
      peer.get().receive(question, (envelope, lane) -> answer.complete(envelope));
      return answer.orTimeout(timeout.toNanos(), TimeUnit.NANOSECONDS);
    }

    @Override
    public CompletionStage<Void> close() {
      synchronized (InProcessNetwork.this) {
        listener = null;
        connected.clear();
        urls.forEach(url -> open.remove(url, this));
        open.values().forEach(Port::redial);
        return CompletableFuture.allOf();
      }
    }

    private Link linkTo(Port peer) {
      return (envelope, lane) -> peer.receive(envelope, peer.linkTo(this));
    }

    private void receive(Envelope envelope, Link back) {
      Listener member = listener;
      if (member == null) return;
      var unused = member.received(List.of(envelope), back);
    }

    private void redial() {
      Listener member = listener;
      if (member == null) return;
      connected.keySet().retainAll(peers.keySet());
      peers.forEach(
          (id, addresses) -> {
            Port peer = find(addresses).orElse(null);
            if (peer == null) {
              if (connected.remove(id) != null) member.refused(id);
            } else if (!peer.equals(connected.put(id, peer))) {
              member.connected(id);
            }
          });
    }
  }

  private static <T> CompletionStage<T> refused() {
    return CompletableFuture.failedStage(new ConnectException("Connection refused"));
  }
}
