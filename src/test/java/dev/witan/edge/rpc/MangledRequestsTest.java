package dev.witan.edge.rpc;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Bytes;
import com.google.protobuf.util.JsonFormat;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.http2.RawConnection;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.support.Http2;
import dev.witan.support.Json;
import dev.witan.support.Mangler;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Whatever a client sends, it gets an answer or a refusal, and its connection goes on. */
class MangledRequestsTest extends EdgeFixture {
  private static final TxnRequest TXN =
      TxnRequest.newBuilder()
          .addCompare(Compare.newBuilder().setKey(bytes("a")).setVersion(0))
          .addSuccess(RequestOp.newBuilder().setRequestPut(putOf("a", "1")))
          .addFailure(
              RequestOp.newBuilder()
                  .setRequestTxn(
                      TxnRequest.newBuilder()
                          .addSuccess(
                              RequestOp.newBuilder()
                                  .setRequestRange(
                                      RangeRequest.newBuilder()
                                          .setKey(bytes("a"))
                                          .setRangeEnd(bytes("b"))
                                          .setLimit(3)
                                          .setSortTarget(RangeRequest.SortTarget.MOD)))))
          .build();

  private final Set<String> statuses = new HashSet<>();
  private Http2 client;

  @BeforeEach
  void connect() throws IOException {
    client = new Http2(port);
    client.grant(0, 1 << 30);
  }

  @AfterEach
  void nothingIsLeftTaken() throws IOException {
    awaitNothingTaken();
    client.close();
  }

  @Test
  void unaryMessages() {
    Mangler.feed(120, List.of(Http2.message(TXN)), body -> send("KV/Txn", body));
    Mangler.feed(
        120, List.of(TXN.toByteArray()), txn -> send("KV/Txn", Http2.message(txn.length, txn)));
    assertThat(statuses).contains("0", "3", "8", "13");
  }

  @Test
  void gzip() throws IOException {
    Mangler.feed(
        200,
        List.of(gzip(TXN.toByteArray())),
        zipped -> send("KV/Txn", compressed(zipped), "grpc-encoding", "gzip"));
    assertThat(statuses).contains("0", "13");
    assertThat(
            send(
                "KV/Txn",
                compressed(gzip(new byte[MAX_MESSAGE_BYTES + 1])),
                "grpc-encoding",
                "gzip"))
        .isEqualTo(EdgeErrors.inflatesTooLarge(MAX_MESSAGE_BYTES).message());
  }

  @Test
  void streamedMessages() {
    byte[] renewal = Http2.message(LeaseKeepAliveRequest.newBuilder().setID(7).build());
    Mangler.feed(
        60,
        List.of(Bytes.concat(renewal, renewal, renewal)),
        body -> send("Lease/LeaseKeepAlive", body));
    assertThat(statuses).contains("0", "8", "13");
  }

  @Test
  void timeouts() {
    Mangler.feed(
        200,
        List.of("12345678m".getBytes(UTF_8), "9H".getBytes(UTF_8)),
        text ->
            send(
                "KV/Txn",
                Http2.message(TXN),
                "grpc-timeout",
                new String(text, ISO_8859_1).replaceAll("[^!-~]", "9")));
    assertThat(statuses).contains("0", "13");
  }

  @Test
  void jsonBodies() throws IOException {
    Mangler.feed(
        120,
        List.of(JsonFormat.printer().omittingInsignificantWhitespace().print(TXN).getBytes(UTF_8)),
        body -> post("/v3/kv/txn", body));
    Mangler.feed(
        30,
        List.of("{'ID':'7'} {'ID':1e3}".getBytes(UTF_8)),
        body -> post("/v3/lease/keepalive", body));
    assertThat(statuses).contains("200", "400");
    post("/v3/kv/txn", ("{'success':" + "[".repeat(50_000)).getBytes(UTF_8));
  }

  private void post(String route, byte[] body) {
    Json.Reply reply = json().post(route, new String(body, ISO_8859_1));
    assertThat(reply.status()).isLessThan(500);
    assertThat(reply.text()).doesNotContain(EdgeErrors.BUG.message());
    statuses.add(Integer.toString(reply.status()));
  }

  private String send(String method, byte[] body, String... metadata) throws IOException {
    int stream = client.open(method, metadata);
    client.send(Http2.DATA, Http2.END, stream, body);
    Map<String, String> trailers = client.end(stream);
    assertThat(trailers).containsKey("grpc-status").doesNotContainValue(EdgeErrors.BUG.message());
    statuses.add(trailers.get("grpc-status"));
    return trailers.get("grpc-message");
  }

  private static byte[] compressed(byte[] zipped) {
    return RawConnection.frame(1, zipped).toArrayUnsafe();
  }

  private static byte[] gzip(byte[] plain) throws IOException {
    var zipped = new ByteArrayOutputStream();
    try (var out = new GZIPOutputStream(zipped)) {
      out.write(plain);
    }
    return zipped.toByteArray();
  }
}
