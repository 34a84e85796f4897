package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.RateLimiter;
import com.google.protobuf.ByteString;
import dev.witan.support.Forwarder;
import dev.witan.support.Ports;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.wire.etcd.PutRequest;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.LongAdder;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Peers on links of 5 Mbit/s, where one write takes longer than an election timeout to cross. */
@Tag("slow")
class SlowLinkIT {
  private static final int BYTES_PER_SECOND = 5_000_000 / 8;
  private static final int VALUE_BYTES = 1_000_000;

  @RegisterExtension final ProcessCluster cluster = ProcessCluster.unstarted(3, List.of());

  private final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Forwarder> links = new ArrayList<>();
  private final LongAdder carried = new LongAdder();

  @AfterEach
  void stop() {
    cluster.close();
    links.forEach(Forwarder::close);
    threads.shutdownNow();
  }

  @Test
  void largeWritesUnseatNoLeaderAndCrossEachLinkOnce() {
    for (Member member : cluster.members()) {
      var link = new Forwarder(loopback(member.peerPort()), threads, this::carry);
      links.add(link);
      member.advertisePeerPort(link.listen(loopback(Ports.free())));
    }
    cluster.restartStopped();
    Member leader = cluster.leader();
    long term = leader.status().getRaftTerm();
    var put =
        PutRequest.newBuilder()
            .setKey(ByteString.copyFromUtf8("k"))
            .setValue(ByteString.copyFrom(new byte[VALUE_BYTES]))
            .build();

    for (Member via : List.of(leader, leader, cluster.followers().get(0)))
      via.kv().put(put).toCompletableFuture().join();

    assertThat(cluster.members()).allMatch(member -> member.status().getRaftTerm() == term);
    // Each went to two followers, and one to the leader first.
    assertThat(carried.sum()).isLessThan(8L * VALUE_BYTES);
  }

  private void carry(Forwarder.Span span) {
    threads.execute(() -> copy(span, span.far, span.near));
    copy(span, span.near, span.far);
  }

  private void copy(Forwarder.Span span, Socket from, Socket to) {
    // With a warm-up, so that it saves up nothing while it is idle.
    RateLimiter rate = RateLimiter.create(BYTES_PER_SECOND, Duration.ofMillis(1));
    byte[] buffer = new byte[8 << 10];
    try {
      for (int count; (count = from.getInputStream().read(buffer)) > 0; ) {
        rate.acquire(count);
        to.getOutputStream().write(buffer, 0, count);
        carried.add(count);
      }
    } catch (IOException broken) {
      // Passed on below, like an orderly end.
    }
    span.close();
  }

  private static InetSocketAddress loopback(int port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
  }
}
