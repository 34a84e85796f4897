package dev.witan.peer;

import com.google.common.base.Throwables;
import dev.witan.peer.Transport.Lane;
import dev.witan.peer.Transport.Listener;
import dev.witan.wire.peer.Envelope;
import java.net.ConnectException;
import java.net.SocketAddress;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Keeps our own connection to one peer up. */
final class Peer {
  private static final Logger log = LoggerFactory.getLogger(Peer.class);
  private static final long MIN_BACKOFF_MILLIS = 20;
  static final long MAX_BACKOFF_MILLIS = 500;

  /** A dying process may close its port last, so that the first redial is accepted, then reset. */
  private static final int IMMEDIATE_REDIALS = 3;

  private final long id;
  private final List<URI> urls;
  private final PeerConnections network;
  private final Listener listener;

  private volatile @Nullable PeerConnection current;
  private volatile boolean stopped;

  // Each step of dialling starts the next, so these are never used by two threads at once.
  private boolean everConnected;
  private int shortLivedConnections;

  Peer(long id, List<URI> urls, PeerConnections network, Listener listener) {
    this.id = id;
    this.urls = urls;
    this.network = network;
    this.listener = listener;
  }

  List<URI> urls() {
    return urls;
  }

  void start() {
    dial(0, null);
  }

  void stop() {
    stopped = true;
    PeerConnection connection = current;
    if (connection != null) connection.close();
  }

  boolean send(Envelope envelope, Lane lane) {
    PeerConnection connection = current;
    if (connection == null) return false;
    connection.send(envelope, lane);
    return true;
  }

  /**
   * The peer's connection to us has ended. Ours may never have been up, or its end may have been
   * reported before the peer's last words came in and made it seem alive again.
   */
  void theirsEnded(Throwable reason) {
    if (current == null && !isSilence(reason)) probe(1);
  }

  private void probe(int attempt) {
    if (stopped) return;
    var errors = new ConcurrentLinkedQueue<Throwable>();
    StageCallbacks.onOutcome(
        network.dial(
            urls,
            Preamble.ENVELOPES,
            new EnvelopeReceiver(listener),
            (address, error) -> errors.add(error)),
        PeerConnection::close,
        last -> {
          if (stopped || errors.isEmpty() || errors.stream().anyMatch(Peer::isSilence)) return;
          if (errors.stream().allMatch(Peer::isRefusal)) listener.refused(id);
          else if (attempt < IMMEDIATE_REDIALS) after(backoff(attempt), () -> probe(attempt + 1));
        });
  }

  static Duration backoff(int failures) {
    if (failures == 0) return Duration.ZERO;
    return Duration.ofMillis(
        Math.min(MAX_BACKOFF_MILLIS, MIN_BACKOFF_MILLIS << Math.min(failures - 1, 16)));
  }

  /**
   * {@code hungUp} is the address that just closed our connection. Only a refusal there tells of a
   * death: the peer may never have listened on its name's other addresses.
   */
  private void dial(int failures, @Nullable SocketAddress hungUp) {
    if (stopped) return;
    var errors = new ConcurrentHashMap<SocketAddress, Throwable>();
    StageCallbacks.onOutcome(
        network.dial(urls, Preamble.ENVELOPES, new EnvelopeReceiver(listener), errors::put),
        this::connected,
        last -> {
          Throwable error = hungUp == null ? null : errors.get(hungUp);
          boolean refused = error != null && isRefusal(error);
          boolean undecided =
              error != null && !refused && !isSilence(error) && failures + 1 < IMMEDIATE_REDIALS;
          if (refused && !stopped) listener.refused(id);
          int next = Math.min(failures + 1, Short.MAX_VALUE);
          after(backoff(next), () -> dial(next, undecided ? hungUp : null));
        });
  }

  private void connected(PeerConnection connection) {
    current = connection;
    // After the line above, so that either this or stop sees the other's write.
    if (stopped) {
      connection.close();
      return;
    }
    if (everConnected) log.info("Peer {} is back at {}", Long.toHexString(id), connection.remote);
    everConnected = true;
    long since = System.nanoTime();
    listener.connected(id);
    connection.onClosed(
        reason -> lost(connection, reason, Duration.ofNanos(System.nanoTime() - since)));
  }

  private void lost(PeerConnection connection, Throwable reason, Duration lifetime) {
    current = null;
    if (stopped) return;
    log.info("Lost peer {}: {}", Long.toHexString(id), StageCallbacks.describe(reason));
    if (lifetime.toMillis() > MAX_BACKOFF_MILLIS) shortLivedConnections = 0;
    // A peer that welcomes us and hangs up must not be redialled in a tight loop.
    Duration delay = backoff(shortLivedConnections++);
    after(delay, () -> dial(0, isSilence(reason) ? null : connection.remote));
  }

  private void after(Duration delay, Runnable task) {
    if (delay.isZero()) task.run();
    else network.schedule(delay, task);
  }

  private static boolean isSilence(Throwable error) {
    return Throwables.getRootCause(error) instanceof SocketTimeoutException;
  }

  /**
   * There is one exception for a refusal and for the kernel's time-out. A Unix socket that is
   * closed has no file.
   */
  private static boolean isRefusal(Throwable error) {
    Throwable root = Throwables.getRootCause(error);
    String text = StageCallbacks.describe(error);
    return (root instanceof ConnectException && text.contains("refused"))
        || text.contains("No such file");
  }
}
