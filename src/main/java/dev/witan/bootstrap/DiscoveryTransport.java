package dev.witan.bootstrap;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.Iterables;
import dev.witan.bootstrap.rules.Reports;
import dev.witan.peer.ForwardingTransport;
import dev.witan.peer.Transport;
import dev.witan.peer.Transport.Link;
import dev.witan.peer.Transport.Listener;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.peer.Envelope;
import dev.witan.wire.peer.Report;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import org.jspecify.annotations.Nullable;

/**
 * A member's transport. It gives an {@link EnvelopeInterceptor} first sight of what comes in, and
 * dials peers where discovery last saw them if their recorded URLs are out of date.
 */
public final class DiscoveryTransport extends ForwardingTransport {
  private record Move(List<URI> recorded, List<URI> actual) {}

  private final Map<Long, Move> moves = new HashMap<>();
  private Map<Long, List<URI>> recorded = Map.of();
  private volatile @Nullable EnvelopeInterceptor interceptor;

  public DiscoveryTransport(Transport inner) {
    super(inner);
  }

  /**
   * To be called before {@link #start}. The member is made with its transport, so it comes later.
   */
  public void open(EnvelopeInterceptor interceptor) {
    this.interceptor = interceptor;
  }

  /** Holds until the peer's record changes, which needs the quorum that this brings back. */
  public synchronized void seen(Report own, Report other) {
    long peer = other.getMemberId();
    List<URI> onRecord = recorded.get(peer);
    boolean genuine =
        own.getClusterId() != 0
            && other.getClusterId() == own.getClusterId()
            && Configurations.find(Reports.inEffect(own), peer)
                .or(() -> Configurations.find(own.getConfiguration(), peer))
                .filter(member -> member.getIncarnation() == other.getIncarnation())
                .isPresent();
    if (onRecord == null || !genuine) return;
    moves.put(peer, new Move(onRecord, other.getPeerUrlsList().stream().map(URI::create).toList()));
    setPeers(recorded);
  }

  @Override
  public synchronized void setPeers(Map<Long, List<URI>> peers) {
    recorded = Map.copyOf(peers);
    moves.entrySet().removeIf(move -> !move.getValue().recorded().equals(peers.get(move.getKey())));
    var dialled = new HashMap<>(peers);
    moves.forEach((peer, move) -> dialled.put(peer, move.actual()));
    inner.setPeers(dialled);
  }

  @Override
  public void start(Listener member) {
    EnvelopeInterceptor interceptor = requireNonNull(this.interceptor);
    inner.start(
        new Listener() {
          @Override
          public CompletionStage<?> received(List<Envelope> envelopes, Link link) {
            if (Iterables.all(envelopes, this::isForRaft)) return member.received(envelopes, link);
            var taken = new ArrayList<CompletableFuture<?>>();
            var passed = new ArrayList<Envelope>(envelopes.size());
            for (Envelope envelope : envelopes) {
              if (envelope.hasEnquiry())
                taken.add(interceptor.answer(envelope.getEnquiry(), link).toCompletableFuture());
              else if (interceptor.passes(envelope)) passed.add(envelope);
            }
            if (!passed.isEmpty()) taken.add(member.received(passed, link).toCompletableFuture());
            return CompletableFuture.allOf(taken.toArray(CompletableFuture<?>[]::new));
          }

          private boolean isForRaft(Envelope envelope) {
            return !envelope.hasEnquiry() && interceptor.passes(envelope);
          }

          @Override
          public void arriving(Envelope sender) {
            member.arriving(sender);
          }

          @Override
          public void connected(long peer) {
            member.connected(peer);
          }

          @Override
          public void refused(long peer) {
            member.refused(peer);
          }

          @Override
          public void snapshot(Envelope offer, InputStream bytes) throws IOException {
            if (!interceptor.passes(offer)) throw new IOException("the receiver is no member");
            member.snapshot(offer, bytes);
          }
        });
  }
}
