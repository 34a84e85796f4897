package dev.witan.peer;

import dev.witan.wire.peer.Envelope;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;

/**
 * Carries envelopes between members, at most once each. It knows nothing of who may talk: the
 * member judges each envelope. Every method may be called from any thread, and none blocks.
 */
public interface Transport {
  /** Each lane is first in, first out. */
  enum Lane {
    /** Heartbeats, votes and acknowledgements. Overtakes what is queued in {@link #BULK}. */
    CONTROL,
    BULK
  }

  /** One connection, whichever side dialled it. */
  interface Link {
    /** Drops the envelope if the connection is closed, or if too many bytes wait in the lane. */
    void send(Envelope envelope, Lane lane);
  }

  /** Only {@link #snapshot} may block. */
  interface Listener {
    /**
     * Hands over all that one read held, in order. The connection is not read while a few of the
     * returned stages are incomplete.
     */
    CompletionStage<?> received(List<Envelope> envelopes, Link link);

    /**
     * Part of a long envelope has come, behind which heartbeats may be waiting.
     *
     * @param sender the envelope before it on that connection, without its body
     */
    void arriving(Envelope sender);

    /** Somebody has dialled us and sent nothing, as a follower does to all but its leader. */
    default void quiet(Link link) {}

    /** Our own connection to the peer came up. Earlier sends may be lost. */
    void connected(long peer);

    /**
     * A connection with the peer closed and an immediate dial was actively refused, so its process
     * is gone. Called again if the peer's own connection outlasts ours. Never called for silence, a
     * time-out or a name that does not resolve.
     */
    void refused(long peer);

    /**
     * Runs on the blocking executor. Returning acknowledges the snapshot to its sender, and
     * throwing refuses it. A broken transfer makes {@code bytes} throw, never end early.
     */
    void snapshot(Envelope offer, InputStream bytes) throws IOException;
  }

  /** Writes a snapshot's bytes. */
  interface SnapshotBody {
    void writeTo(OutputStream out) throws IOException;
  }

  /** Begins to accept and to dial. Call it once. */
  void start(Listener listener);

  /**
   * Keeps one dialled connection to each peer, trying its URLs in turn. Connections to other peers
   * are closed once what is queued is flushed. Those to unchanged peers stay up.
   */
  void setPeers(Map<Long, List<URI>> peers);

  /**
   * Whether anybody has dialled since the ports opened, even before {@link #start}. It is false
   * once a peer on this machine that keeps dialling would have done so, and true if that cannot be
   * told.
   */
  default CompletionStage<Boolean> isDialled() {
    return CompletableFuture.completedFuture(true);
  }

  /** Whether anybody has connected so far, and true if that cannot be told. */
  default boolean wasDialled() {
    return true;
  }

  /** Sends on our own connection to {@code envelope.to}, and returns false if that is not up. */
  boolean send(Envelope envelope, Lane lane);

  /**
   * Streams a snapshot to {@code offer.to} on a connection of its own, running {@code body} on the
   * blocking executor. Completes once the receiver has acknowledged it, and fails on a refusal or a
   * stall.
   */
  CompletionStage<Void> sendSnapshot(Envelope offer, SnapshotBody body);

  /** Sends one envelope on a new connection, and completes with the first that is sent back. */
  CompletionStage<Envelope> ask(URI peer, Envelope question, Duration timeout);

  /** Flushes briefly, closes every connection and unbinds. */
  CompletionStage<Void> close();
}
