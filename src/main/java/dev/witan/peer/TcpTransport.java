package dev.witan.peer;

import static com.google.common.base.Preconditions.checkState;

import dev.witan.net.ListeningPorts;
import dev.witan.net.Loops;
import dev.witan.net.Resolver;
import dev.witan.net.Socket;
import dev.witan.peer.PeerConnection.Receiver;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Listener;
import dev.witan.peer.Transport.SnapshotBody;
import dev.witan.tls.Tls;
import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.net.SocketAddress;
import java.net.URI;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries envelopes as length-prefixed protobuf over TCP. */
public final class TcpTransport implements Transport {
  static final int MAX_ACCEPTED = 256;
  static final int MAX_INCOMING_SNAPSHOTS = 2;

  /** A snapshot waits for disks, which may pause far longer than a network. */
  private static final int SILENCES_PER_STALL = 30;

  /**
   * Far longer than a question takes to follow its dial, so that askers are not taken for quiet.
   */
  private static final Duration QUIET = Duration.ofMillis(250);

  private static final Duration REDIAL = Duration.ofMillis(Peer.MAX_BACKOFF_MILLIS + 200);

  private final PeerConnections network;
  private final Executor blocking;
  private final Duration stall;
  private final ListeningPorts ports = new ListeningPorts();
  private final Semaphore acceptPermits = new Semaphore(MAX_ACCEPTED);
  private final Semaphore snapshotPermits = new Semaphore(MAX_INCOMING_SNAPSHOTS);
  private final Map<Long, Peer> peers = new ConcurrentHashMap<>();

  private final CompletableFuture<Boolean> dialled = new CompletableFuture<>();
  private volatile Map<Long, List<URI>> wanted = Map.of();
  private volatile boolean everDialled;
  private volatile @Nullable Listener listener;
  private @Nullable CompletionStage<Void> closed;

  /**
   * Blocks until the ports are open. Connections are turned away until {@link #start}.
   *
   * @param loops has one loop, which serves every connection
   * @param silenceTimeout how long a connection, or an attempt at one, may hear nothing
   * @param maxFrameBytes the size of the largest envelope, sent or received
   * @param blocking resolves names, and runs handshakes and snapshots, each on a thread of its own
   * @param tls for the URLs that begin with https
   */
  public static TcpTransport bind(
      Loops loops,
      List<URI> listenUrls,
      Duration silenceTimeout,
      int maxFrameBytes,
      Executor blocking,
      Tls tls)
      throws PeerPortException {
    Duration stall = silenceTimeout.multipliedBy(SILENCES_PER_STALL);
    return new TcpTransport(
        loops, listenUrls, silenceTimeout, stall, maxFrameBytes, blocking, tls, Resolver.SYSTEM);
  }

  TcpTransport(
      Loops loops,
      List<URI> listenUrls,
      Duration silence,
      Duration stall,
      int maxFrameBytes,
      Executor blocking,
      Tls tls,
      Resolver resolver)
      throws PeerPortException {
    this.network =
        new PeerConnections(loops.next(), silence, maxFrameBytes, resolver, blocking, tls);
    this.blocking = blocking;
    this.stall = stall;
    try {
      ports.open(
          loops,
          listenUrls,
          resolver,
          url -> socket -> accept(url, socket),
          PeerPortException::new);
    } catch (PeerPortException e) {
      ports.close().join();
      throw e;
    }
    var unused = dialled.completeOnTimeout(false, REDIAL.toMillis(), TimeUnit.MILLISECONDS);
  }

  List<SocketAddress> addresses() {
    return ports.addresses();
  }

  @Override
  public synchronized void start(Listener listener) {
    checkState(this.listener == null, "The transport has been started already");
    this.listener = listener;
    reconcile();
  }

  @Override
  public synchronized void setPeers(Map<Long, List<URI>> peers) {
    Map<Long, List<URI>> copy = new HashMap<>();
    peers.forEach((id, urls) -> copy.put(id, List.copyOf(urls)));
    wanted = copy;
    reconcile();
  }

  @Override
  public CompletionStage<Boolean> isDialled() {
    return dialled.minimalCompletionStage();
  }

  @Override
  public boolean wasDialled() {
    return everDialled;
  }

  private void reconcile() {
    Listener member = listener;
    if (member == null || closed != null) return;
    peers.forEach(
        (id, peer) -> {
          if (peer.urls().equals(wanted.get(id))) return;
          peers.remove(id);
          peer.stop();
        });
    wanted.forEach(
        (id, urls) -> {
          if (peers.containsKey(id)) return;
          var peer = new Peer(id, urls, network, member);
          peers.put(id, peer);
          peer.start();
        });
  }

  private void accept(URI port, Socket socket) {
    everDialled = true;
    dialled.complete(true);
    Listener member = listener;
    if (member == null || !acceptPermits.tryAcquire()) {
      socket.abort(new IOException("there is no place for it"));
      return;
    }
    var snapshot = new IncomingSnapshot(member, snapshotPermits, blocking, stall);
    var envelopes = new EnvelopeReceiver(member);

    PeerConnection accepted =
        network.accept(
            port, socket, Map.of(Preamble.ENVELOPES, envelopes, Preamble.SNAPSHOT, snapshot));
    Runnable tellIfQuiet =
        () -> {
          if (!snapshot.hasHeard() && !envelopes.hasHeard()) member.quiet(accepted);
        };
    var unused = accepted.opened.thenRun(() -> network.schedule(QUIET, tellIfQuiet));
    accepted.onClosed(
        reason -> {
          acceptPermits.release();
          Peer peer = peers.get(envelopes.sender());
          if (peer != null) peer.theirsEnded(reason);
        });
  }

  @Override
  public boolean send(Envelope envelope, Lane lane) {
    Peer peer = peers.get(envelope.getTo());
    return peer != null && peer.send(envelope, lane);
  }

  @Override
  public CompletionStage<Void> sendSnapshot(Envelope offer, SnapshotBody body) {
    List<URI> urls = wanted.getOrDefault(offer.getTo(), List.of());
    return new OutgoingSnapshot(network, stall).send(urls, offer, body, blocking);
  }

  @Override
  public CompletionStage<Envelope> ask(URI peer, Envelope question, Duration timeout) {
    var answer = new CompletableFuture<Envelope>();
    Runnable timeOut =
        () ->
            answer.completeExceptionally(
                new TimeoutException(
                    "No answer from %s in %d ms".formatted(peer, timeout.toMillis())));
    StageCallbacks.always(answer, network.schedule(timeout, timeOut)::cancel);

    Consumer<Throwable> fail =
        cause ->
            answer.completeExceptionally(
                new IOException(
                    "No answer from " + peer + ": " + StageCallbacks.describe(cause), cause));
    Receiver receiver =
        (frames, connection) -> {
          for (Frame frame : frames) {
            Envelope envelope = frame.envelope();
            // A lone founder queries whoever is slow to ask, and that is no answer.
            if (!envelope.hasMembersQuery()) answer.complete(envelope);
          }
          return Receiver.READY;
        };
    StageCallbacks.onOutcome(
        network.dial(List.of(peer), Preamble.ENVELOPES, receiver),
        connection -> {
          connection.onClosed(fail);
          // First, so that a question which has timed out already is not sent.
          StageCallbacks.always(answer, connection::close);
          connection.send(question, Lane.CONTROL);
        },
        fail);
    return answer;
  }

  @Override
  public synchronized CompletionStage<Void> close() {
    if (closed == null) {
      // The ports close first, so that a peer's redial is refused and it knows at once.
      List<Peer> known = List.copyOf(peers.values());
      peers.clear();
      closed =
          ports
              .close()
              .exceptionally(error -> null)
              .thenCompose(
                  unbound -> {
                    known.forEach(Peer::stop);
                    return network.close();
                  });
    }
    return closed;
  }
}
