package dev.witan.testkit;

import static dev.witan.support.Asks.assertHolds;
import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.startPut;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.quick;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.Witan;
import dev.witan.api.Failed;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Watches;
import dev.witan.support.Waits;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.util.Map;
import org.apache.pekko.actor.testkit.typed.javadsl.ActorTestKit;
import org.apache.pekko.actor.testkit.typed.javadsl.TestProbe;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class TestClientsTest {
  private static TestCluster cluster;
  private static TestMember member;

  @BeforeAll
  static void start() {
    cluster = quick(1).messageLimits(2000, 1000).start();
    member = cluster.member(0);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void repliesAndEventsReachAProbeOfAnotherActorSystem() {
    var testKit = ActorTestKit.create();
    try {
      TestProbe<Watches.Event> events = testKit.createTestProbe();
      TestProbe<Kv.PutReply> replies = testKit.createTestProbe();
      member.embedded().ref().tell(new Watches.Subscribe(Keys.of("probed"), events.ref()));
      events.expectMessageClass(Watches.Started.class, Waits.PATIENCE);
      cluster.client().ref().tell(new Kv.Put("probed", "", replies.ref()));
      replies.expectMessageClass(Kv.Stored.class, Waits.PATIENCE);
      events.expectMessageClass(Watches.Written.class, Waits.PATIENCE);
    } finally {
      testKit.shutdownTestKit();
    }
  }

  @Test
  void clientsKeepToTheMessageLimits() {
    assertThat(get(startPut(cluster.client(), "big", "x".repeat(2500))).toString())
        .contains("max-send-bytes");
    assertThat(get(startPut(cluster.client(), "big", "x".repeat(1500))))
        .isInstanceOf(Kv.Stored.class);
    assertThat(get(member.client(), "big")).isInstanceOf(Failed.class);
    assertHolds(cluster.client(cluster.clientSettings().withMessageLimits(2000, 2000)), "big");
  }

  @Test
  void aMemberCountsItsRequestsAndShowsItsMetrics() {
    member.restart();
    put(member.embedded(), "unseen");
    put(cluster.client(member.clientSettings()), "seen");
    assertThat(member.requests()).containsEntry("etcdserverpb.KV/Put", 1L);
    assertThat(member.metric("grpc_server_handled_total", Map.of("grpc_method", "Put"))).isOne();
    assertThat(member.metric("grpc_server_handled_total", Map.of("grpc_method", "Txn"))).isZero();
    assertThat(member.metric("etcd_disk_wal_fsync_duration_seconds_count")).isPositive();
    assertThat(member.metric("etcd_network_peer_sent_bytes_total")).isZero();
    assertThatThrownBy(() -> member.metric("has_leader"))
        .hasMessageContaining("etcd_server_has_leader");
    assertThatThrownBy(() -> member.metric("grpc_server_handled_total", Map.of("code", "OK")))
        .hasMessageContaining("grpc_code");
  }

  @Test
  void aBridgeOutlivesARestart() {
    Witan client = member.bridge().client();
    put(client, "bridged");
    member.crash();
    member.restart();
    assertHolds(client, "bridged");
  }

  @Test
  void aBridgeDropsItsConnections() throws IOException {
    try (Socket socket = dial()) {
      ask(socket);
      assertThat(socket.getInputStream().read()).isEqualTo('H');
      member.bridge().dropConnections();
      // This ends only with the connection, which the member would keep.
      socket.getInputStream().readAllBytes();
      assertThat(socket.getInputStream().read()).isEqualTo(-1);
    }
  }

  @Test
  void whatABridgeHeldArrivesLate() throws IOException {
    member.bridge().hold();
    try (Socket socket = dial()) {
      assertSilent(socket);
      member.bridge().open();
      assertThat(socket.getInputStream().read()).isEqualTo('H');
    }
  }

  @Test
  void whatABridgeBlackholedNeverArrives() throws IOException {
    member.bridge().blackhole();
    try (Socket socket = dial()) {
      assertSilent(socket);
      member.bridge().open();
      assertThat(socket.getInputStream().read()).isEqualTo(-1);
    }
    put(member.bridge().client(), "after");
  }

  private static void assertSilent(Socket socket) throws IOException {
    ask(socket);
    socket.setSoTimeout(300);
    assertThatThrownBy(socket.getInputStream()::read).isInstanceOf(SocketTimeoutException.class);
    socket.setSoTimeout((int) Waits.PATIENCE.toMillis());
  }

  private static void ask(Socket socket) throws IOException {
    socket.getOutputStream().write("GET /version HTTP/1.1\r\nHost: a\r\n\r\n".getBytes(UTF_8));
  }

  private static Socket dial() throws IOException {
    URI url = URI.create(member.bridge().endpoint());
    var socket = new Socket(url.getHost(), url.getPort());
    socket.setSoTimeout((int) Waits.PATIENCE.toMillis());
    return socket;
  }
}
