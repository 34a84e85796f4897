package dev.witan.edge;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.witan.member.replica.MemberErrors;
import dev.witan.net.Port;
import dev.witan.support.Http2;
import dev.witan.support.Ports;
import dev.witan.support.Waits;
import dev.witan.wire.etcd.PutResponse;
import io.grpc.Status.Code;
import java.io.OutputStream;
import java.net.BindException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.Socket;
import java.net.URI;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import org.apache.pekko.actor.testkit.typed.javadsl.LoggingTestKit;
import org.junit.jupiter.api.Test;

class EdgePortTest extends EdgeFixture {
  @Test
  void http1SharesThePortAndGetsAPlain404() throws Exception {
    var url = URI.create("http://127.0.0.1:" + port + "/etcdserverpb.KV/Put").toURL();
    var http = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
    assertThat(http.getResponseCode()).isEqualTo(404);
    assertThat(http.getContentType()).startsWith("text/plain");
    http.disconnect();
  }

  @Test
  void aPortInUseIsExplainedAndNotLogged() {
    String taken = "http://127.0.0.1:" + port;
    LoggingTestKit.error("")
        .withOccurrences(0)
        .expect(
            kit.system(),
            () ->
                assertThatThrownBy(() -> bind(taken))
                    .isInstanceOf(ClientPortException.class)
                    .hasMessageContainingAll(taken, "in use", "--listen-client-urls"));
  }

  @Test
  void eachReasonNotToBindIsNamed() {
    String flag = "--listen-client-urls";
    assertThat(Port.explain(new BindException("Cannot assign requested address"), flag))
        .contains("not an address of this machine", flag);
    assertThat(Port.explain(new BindException("Permission denied"), flag))
        .contains("not permitted", flag);
  }

  @Test
  void aFailedBindLeavesNoPortOpen() throws Exception {
    Edge other = bind("http://127.0.0.1:" + Ports.free());
    String free = "http://127.0.0.1:" + portOf(other);
    other.close(Duration.ZERO).toCompletableFuture().get(20, SECONDS);

    assertThatThrownBy(() -> bind(free, "http://127.0.0.1:" + port))
        .hasMessageContaining(":" + port);

    other = bind(free, free + "/");
    assertThat(other.addresses()).hasSize(1);
    other.close(Duration.ZERO).toCompletableFuture().get(20, SECONDS);
  }

  @Test
  void closingFinishesCallsUnderWayRefusesNewOnesAndFreesThePort() throws Exception {
    member.gate = new CompletableFuture<>();
    var underWay = start("KV/Put", putOf("a", "1"), PutResponse.getDefaultInstance());
    await().until(() -> member.lastCommand != null);
    var gate = member.gate;
    member.gate = CompletableFuture.completedFuture(null);

    var closed = edge.close(Duration.ofSeconds(60)).toCompletableFuture();
    await()
        .until(
            () -> errorOf(() -> put(putOf("b", "2"))),
            error -> error != null && error.code() == Code.UNAVAILABLE);
    assertThat(closed).isNotDone();
    gate.complete(null);

    assertThat(underWay.get(20, SECONDS).getHeader().getRevision()).isEqualTo(2);
    closed.get(20, SECONDS);
    edge = bind("http://127.0.0.1:" + port);
    assertThat(portOf(edge)).isEqualTo(port);
  }

  @Test
  void closingWaitsForTheBodyOfAnHttp1CallAndEndsAnIdleConnection() throws Exception {
    try (Socket idle = Http2.connect(port);
        Socket slow = Http2.connect(port)) {
      Http2.post(idle, "/v3/kv/put", "{'key':'YQ=='}");
      assertThat(idle.getInputStream().read()).isPositive();
      OutputStream out = slow.getOutputStream();
      out.write(
          "POST /v3/kv/put HTTP/1.1\r\nHost: a\r\nContent-Length: 14\r\n\r\n{".getBytes(UTF_8));
      Waits.eventually("the call").until(() -> taken("requests") > 0);

      var closed = edge.close(Duration.ofMinutes(5));
      idle.getInputStream().readAllBytes();
      Waits.eventually("the idle one's end")
          .until(() -> taken("connections") * limits.connections() < 1.5);
      out.write("\"key\":\"YQ==\"}".getBytes(UTF_8));

      assertThat(new String(slow.getInputStream().readAllBytes(), UTF_8))
          .startsWith("HTTP/1.1 200")
          .contains("Connection: close");
      Waits.get(closed);
    }
  }

  @Test
  void closingTellsAWebSocketWhy() throws Exception {
    var messages = new LinkedBlockingQueue<String>();
    json().socket("/v3/watch", "{'create_request':{'key':'YQ=='}}", messages);
    assertThat(messages.poll(20, SECONDS)).contains("created");

    Waits.get(edge.close(Duration.ofMinutes(5)));

    assertThat(messages.poll(20, SECONDS)).contains(MemberErrors.STOPPED.message());
  }
}
