package dev.witan.member.observe;

import dev.witan.wire.peer.Envelope;
import io.prometheus.metrics.core.datapoints.CounterDataPoint;
import io.prometheus.metrics.core.datapoints.DistributionDataPoint;

/** Measures the traffic with one peer. */
public final class PeerMeter {
  private final CounterDataPoint sentBytes;
  private final CounterDataPoint receivedBytes;
  private final CounterDataPoint failures;
  private final DistributionDataPoint roundTrips;

  /** Heartbeats carry no number, so a round trip runs from the oldest one to the next answer. */
  private int unanswered;

  private long beatAt;

  public PeerMeter(Metrics metrics, String peer) {
    sentBytes = metrics.peerSentBytes.labelValues(peer);
    receivedBytes = metrics.peerReceivedBytes.labelValues(peer);
    failures = metrics.peerFailures.labelValues(peer);
    roundTrips = metrics.roundTripSeconds.labelValues(peer);
  }

  public void sent(Envelope envelope, boolean connected) {
    if (!connected) {
      failures.inc();
      unanswered = 0;
      return;
    }
    sentBytes.inc(envelope.getSerializedSize());
    if (envelope.hasHeartbeat() && unanswered++ == 0) beatAt = System.nanoTime();
  }

  public void received(Envelope envelope) {
    receivedBytes.inc(envelope.getSerializedSize());
    if (!envelope.hasHeartbeatReply() || unanswered == 0) return;
    roundTrips.observe(Metrics.secondsSince(beatAt));
    unanswered = 0;
  }
}
