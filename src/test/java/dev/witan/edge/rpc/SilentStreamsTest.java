package dev.witan.edge.rpc;

import static dev.witan.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import dev.witan.api.Settings;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.method.Method;
import dev.witan.support.Http2;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.net.Socket;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A stream with {@code hasleader} needs a leader from its headers on, before any message. */
class SilentStreamsTest extends EdgeFixture {
  private static final String NO_LEADER = EdgeErrors.NO_LEADER.message();

  @Override
  public Settings settings() {
    return super.settings().with("heartbeat-interval", "10ms").with("election-timeout", "50ms");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void everyGrpcStreamEndsWithoutALeader(boolean openedWithOne) throws IOException {
    try (var client = new Http2(port)) {
      int patient = client.open("Lease/LeaseKeepAlive");
      if (!openedWithOne) member.leader = 0;
      var open = new HashMap<Integer, String>();
      for (Method<?> method : streams())
        open.put(begin(client, "POST", "/" + method.name(), "application/grpc"), method.name());
      assertThat(open).containsValues("etcdserverpb.Watch/Watch", "v3electionpb.Election/Observe");
      if (openedWithOne) assertThat(client.sync()).noneMatch(Http2.Frame::endsCall);

      member.leader = 0;

      while (!open.isEmpty()) {
        Http2.Frame end =
            client.readUntil(frame -> frame.endsCall() && frame.type() != Http2.RESET);
        assertThat(end.stream()).isNotEqualTo(patient);
        assertThat(end.headers())
            .as(open.remove(end.stream()))
            .containsAllEntriesOf(Map.of("grpc-status", "14", "grpc-message", NO_LEADER));
      }
    }
    awaitNothingTaken();
  }

  @ParameterizedTest
  @ValueSource(strings = {"Transfer-Encoding: chunked", "Content-Length: 2"})
  void soDoesEveryJsonStream(String body) throws IOException {
    var sockets = new ArrayList<Socket>();
    for (Method<?> method : streams()) {
      for (String route : method.routes()) {
        Socket socket = Http2.connect(port);
        sockets.add(socket);
        socket
            .getOutputStream()
            .write(
                "POST %s HTTP/1.1\r\nHost: a\r\nGrpc-Metadata-Hasleader: true\r\n%s\r\n\r\n"
                    .formatted(route, body)
                    .getBytes(US_ASCII));
      }
    }
    eventually("the calls").until(() -> started() == sockets.size());

    member.leader = 0;

    for (Socket socket : sockets) {
      try (socket) {
        var answer = new BufferedReader(new InputStreamReader(socket.getInputStream(), US_ASCII));
        assertThat(answer.readLine()).contains(" 503 ");
        var text = new StringBuilder();
        for (int next; (next = answer.read()) >= 0 && next != '}'; ) text.append((char) next);
        assertThat(text).contains(NO_LEADER);
      }
    }
  }

  @Test
  void soDoesJsonOverHttp2() throws IOException {
    member.leader = 0;
    try (var client = new Http2(port)) {
      int stream = begin(client, "POST", "/v3/watch", "application/json");

      assertThat(client.readUntil(frame -> frame.stream() == stream).headers())
          .containsEntry(":status", "503");
    }
  }

  @Test
  void soDoesAWebSocket() throws Exception {
    var messages = new LinkedBlockingQueue<String>();
    json().socket("/v3/watch", "", messages, "Grpc-Metadata-Hasleader", "true");

    member.leader = 0;

    assertThat(messages.poll(20, SECONDS)).contains(NO_LEADER);
  }

  @Test
  void aMethodThatTakesNoBodyCostsOnlyItsOwnCall() throws IOException {
    try (var client = new Http2(port)) {
      int stream = begin(client, "HEAD", "/version", "application/json");

      assertThat(client.readUntil(frame -> frame.stream() == stream).type()).isEqualTo(Http2.RESET);
      assertThat(client.end(client.call("KV/Put", putOf("a", "1"))))
          .containsEntry("grpc-status", "0");
    }
  }

  private List<Method<?>> streams() {
    return edge.methods().stream()
        .filter(method -> !(method.handler() instanceof Method.Unary))
        .toList();
  }

  private double started() {
    return json()
        .get("/metrics")
        .text()
        .lines()
        .filter(line -> line.startsWith("grpc_server_started_total"))
        .mapToDouble(line -> Double.parseDouble(line.substring(line.lastIndexOf(' '))))
        .sum();
  }

  private static int begin(Http2 client, String method, String path, String type)
      throws IOException {
    int stream = client.nextStream();
    String name = type.endsWith("grpc") ? "hasleader" : "grpc-metadata-hasleader";
    client.send(
        Http2.HEADERS,
        Http2.END_HEADERS,
        stream,
        Bytes.concat(
            client.requestBlock(method, "localhost", path),
            client.block("content-type", type, name, "true")));
    return stream;
  }
}
