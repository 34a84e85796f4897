package dev.witan.process;

import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.support.Http2;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Rpc;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.LeaseKeepAliveResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** One member with the heap that the manifests give it, and its default limits. */
@Tag("slow")
class ManyClientsIT {
  private static final int IDLE_CONNECTIONS = 10_000;
  private static final int FLOOD_CALLERS = 4096;
  private static final int FLOOD_CONNECTIONS = 4;
  private static final ByteString VALUE = ByteString.copyFrom(new byte[200_000]);
  private static final ByteString KEY = ByteString.copyFromUtf8("own");

  @RegisterExtension
  static final ProcessCluster cluster =
      ProcessCluster.start(
          1,
          List.of("-Xmx768m", "-XX:+ExitOnOutOfMemoryError", "-XX:-UseSerialGC", "-XX:+UseG1GC"));

  private final Member member = cluster.leader();
  private final List<Http2> connections = new ArrayList<>();
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @AfterEach
  void disconnect() throws IOException {
    for (Http2 connection : connections) connection.close();
    threads.shutdownNow();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void tenThousandIdleConnectionsAreAllServed() throws IOException {
    var get = RangeRequest.newBuilder().setKey(ByteString.copyFromUtf8("none")).build();
    for (int i = 0; i < IDLE_CONNECTIONS; i++) connect().read();

    for (Http2 connection : connections)
      assertThat(connection.end(connection.call("KV/Range", get)))
          .containsEntry("grpc-status", "0");
    assertThat(member.json().get("/health").status()).isEqualTo(200);
  }

  @Test
  void besideAFloodASingleCallerSeesNoErrorAndProbesAndRenewalsAreServed() throws Exception {
    try (var single = new Rpc(member.clientPort())) {
      var put = PutRequest.newBuilder().setKey(KEY).setValue(VALUE).build();
      var get = RangeRequest.newBuilder().setKey(KEY).build();
      single.call(put).orThrow();
      single.call(LeaseGrantRequest.newBuilder().setID(7).setTTL(600).build()).orThrow();
      var enough = new AtomicBoolean();
      var writers = new ArrayList<LargeWriters>();
      var running = new ArrayList<Future<?>>();
      for (int i = 0; i < FLOOD_CONNECTIONS; i++) {
        var flood =
            new LargeWriters("c" + i, connect(), List.of(LargeWriters.putting("flood", VALUE)));
        writers.add(flood);
        running.add(
            threads.submit(
                () -> {
                  flood.run(FLOOD_CALLERS / FLOOD_CONNECTIONS, enough::get);
                  return null;
                }));
      }
      eventually("overload")
          .until(() -> writers.stream().anyMatch(each -> !each.refusals.isEmpty()));

      for (int round = 0; round < 20; round++) {
        if (round % 5 == 0) {
          Http2 deaf = connect();
          for (int i = 0; i < 1000; i++) deaf.call("KV/Range", get);
        }
        single.call(put).orThrow();
        single.call(put.toBuilder().setKey(KEY.concat(KEY)).clearValue().build()).orThrow();
        single.call(get).orThrow();
        var renewal = single.call(LeaseKeepAliveRequest.newBuilder().setID(7).build()).orThrow();
        assertThat(((LeaseKeepAliveResponse) renewal).getTTL()).isEqualTo(600);
        assertThat(member.json().get("/readyz").status()).isEqualTo(200);
      }

      enough.set(true);
      for (Future<?> each : running) each.get();
    }
  }

  private Http2 connect() throws IOException {
    connections.add(new Http2(member.clientPort()));
    return connections.get(connections.size() - 1);
  }
}
