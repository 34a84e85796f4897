package dev.witan.edge.limits;

import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.primitives.Bytes;
import com.google.protobuf.Message;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.http2.Http2Codec;
import dev.witan.edge.http2.Http2Guard;
import dev.witan.edge.http2.Throttle;
import dev.witan.edge.rpc.JsonEncoding;
import dev.witan.support.Http2;
import dev.witan.support.Program;
import dev.witan.support.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.LeaseTimeToLiveRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Each limit refuses by name, and what was taken of it comes back. */
@Tag("slow")
class LimitsTest extends EdgeFixture {
  private static final long AMPLE = 1 << 28;
  private static final int VALUE_BYTES = 90_000;
  private static final PutRequest LARGE = putOf("a", "x".repeat(VALUE_BYTES));
  private static final RangeRequest GET = RangeRequest.newBuilder().setKey(bytes("a")).build();
  private static final RangeRequest ALL = GET.toBuilder().setRangeEnd(bytes("b")).build();
  private static final WatchRequest WATCH =
      WatchRequest.newBuilder()
          .setCreateRequest(WatchCreateRequest.newBuilder().setKey(bytes("a")))
          .build();

  private final List<AutoCloseable> clients = new ArrayList<>();

  @AfterEach
  void everythingComesBack() throws Exception {
    for (AutoCloseable client : clients) client.close();
    awaitNothingTaken();
  }

  @Test
  void largeRequestsAreRefusedWhileSmallOnesPassAndTheirClientIsSlowedForAWhile() throws Exception {
    limit(new Limits(160_000, AMPLE, AMPLE, AMPLE, AMPLE, 9, 9));
    Http2 client = connect();
    int stalled = beginLargePut(client);
    eventually("its hold").until(() -> taken("requests") > 0.5);

    assertThat(refusal(rpc.call(LARGE))).isEqualTo(LimitErrors.requestsInFlight(160_000));
    put(putOf("a", "1"));
    int refused = beginLargePut(client);
    client.end(refused);
    client.reset(refused);
    client.readUntil(frame -> frame.maxConcurrentStreams().orElse(0) == 2 * Throttle.FEWEST_CALLS);

    client.reset(stalled);
    awaitNothingTaken();
    put(LARGE);
  }

  @Test
  void aThrottleLeavesRoomForWatchesAndLiftsByItself() {
    var throttle = new Throttle(100);
    throttle.noteRefusal();
    var allowed = new ArrayList<Integer>();
    while (throttle.isActive()) allowed.add(throttle.next(50));
    assertThat(allowed).containsExactly(54, 58, 66, 82, 100, 100);
  }

  @Test
  void aConnectionThatDoesNotReadIsClosedToMakeRoomForOneThatDoes() throws Exception {
    limit(new Limits(AMPLE, 1 << 20, AMPLE, AMPLE, AMPLE, 9, 9));
    put(LARGE);
    put(LARGE.toBuilder().setKey(bytes("a2")).build());
    Http2 deaf = connect();
    for (int i = 0; i < 20; i++) deaf.call("KV/Range", GET);
    eventually("its debt").until(() -> taken("answers") > 0.5);
    put(putOf("b", "An acknowledgement always gets through"));

    assertThat(rpc.call(ALL)).isInstanceOf(Result.Ok.class);
    deaf.awaitClose();
  }

  @Test
  void anAnswerThatAnHttp1ClientLeavesUnreadStaysCounted() throws Exception {
    for (int i = 0; i < 80; i++) put(LARGE.toBuilder().setKey(bytes("a" + i)).build());
    Socket deaf = keep(Http2.connect(port));
    Http2.post(deaf, "/v3/kv/range", "{'key':'YQ==','range_end':'Yg=='}");

    assertThat(deaf.getInputStream().readNBytes(100_000)).hasSize(100_000);

    assertThat(taken("answers")).isPositive();
  }

  @Test
  void onlyAnAnswerThatIsNotInTheStoreMayBeTooLarge() throws Exception {
    limit(new Limits(AMPLE, 40_000, AMPLE, AMPLE, AMPLE, 9, 9));
    Rpc.Exchange watch = keep(rpc.open(WATCH));
    watch.next(WatchResponse.class);
    rpc.call(LeaseGrantRequest.newBuilder().setID(1).setTTL(60).build()).orThrow();
    put(LARGE);
    for (String key : List.of("a1", "a2"))
      put(putOf(key + "x".repeat(VALUE_BYTES), "").toBuilder().setLease(1).build());

    assertThat(List.of(rpc.call(ALL), watch.next().orElseThrow()))
        .allMatch(Result.Ok.class::isInstance);
    assertThat(json().post("/v3/kv/range", "{'key':'YQ=='}").status()).isEqualTo(200);
    assertThat(
            refusal(rpc.call(LeaseTimeToLiveRequest.newBuilder().setID(1).setKeys(true).build()))
                .message())
        .contains("past the limit of 120000");
  }

  @Test
  void aStreamWaitsForRoomAndThenMissesNothing() throws Exception {
    limit(new Limits(AMPLE, 400_000, AMPLE, AMPLE, AMPLE, 9, 9));
    put(LARGE);
    Http2 deaf = connect();
    // Once the connection's window is spent, all of the next answer is owed.
    int spender = deaf.call("KV/Range", GET);
    deaf.readUntil(frame -> frame.stream() == spender);
    var fromTheStart =
        WATCH.toBuilder()
            .setCreateRequest(WATCH.getCreateRequest().toBuilder().setStartRevision(1))
            .build();
    eventually("the window").until(() -> taken("answers") < 0.1);
    deaf.call("Watch/Watch", fromTheStart);
    eventually("the debt").until(() -> taken("answers") > 0.9);

    Rpc.Exchange watch = keep(rpc.open(fromTheStart));
    watch.next(WatchResponse.class);
    deaf.close();

    assertThat(watch.next(WatchResponse.class).getEvents(0).getKv().getValue())
        .isEqualTo(LARGE.getValue());
  }

  @Test
  void streamsAndWatchersAreBounded() throws Exception {
    long room = Limits.BYTES_PER_STREAM * 3L / 2;
    limit(new Limits(AMPLE, AMPLE, room, AMPLE, AMPLE, 9, 2));
    try (Rpc.Exchange stream = rpc.open(WATCH)) {
      stream.send(WATCH);
      stream.send(WATCH);
      assertThat(
              Stream.generate(() -> stream.next(WatchResponse.class).getCancelReason())
                  .limit(3)
                  .toList())
          .containsExactly(
              "",
              "",
              "rpc error: code = ResourceExhausted desc = " + LimitErrors.watchers(2).message());
      assertThat(refusal(rpc.call(WATCH))).isEqualTo(LimitErrors.streams(room));
      assertThat(json().post("/v3/watch", "{}").text())
          .contains(LimitErrors.streams(room).message());
    }
    awaitNothingTaken();
    assertThat(((WatchResponse) rpc.call(WATCH).orThrow()).getCanceled()).isFalse();
  }

  @Test
  void oversizedInputIsRefusedByName() throws Exception {
    var longKey = WatchCreateRequest.newBuilder().setKey(LARGE.getValue());
    assertThat(refusal(rpc.call(WATCH.toBuilder().setCreateRequest(longKey).build())).message())
        .contains("vs. " + Limits.STREAM_MESSAGE_BYTES);
    assertThat(json().post("/v3/kv/put", " ".repeat(2 * MAX_MESSAGE_BYTES + 1)).get("message"))
        .isEqualTo(EdgeErrors.jsonTooLarge(2 * MAX_MESSAGE_BYTES).message());
    assertThat(
            json()
                .post("/v3/kv/put", "{'x':[" + "0,".repeat(JsonEncoding.MAX_VALUES) + "0]}")
                .get("message"))
        .isEqualTo(LimitErrors.jsonValues(JsonEncoding.MAX_VALUES).message());
  }

  @Test
  void aLongFrameOrEndlessHeadersCloseTheConnection() throws Exception {
    Http2 first = connect();
    first.send(
        Arrays.copyOf(
            Http2.frame(Http2.DATA, 0, first.open("KV/Put"), new byte[Http2.MAX_FRAME + 1]), 100));
    first.awaitClose();

    Http2 second = connect();
    second.send(Http2.HEADERS, 0, 3, new byte[0]);
    for (int sent = 0; sent <= Http2Codec.MAX_PACKED_HEADER_BYTES; sent += Http2.MAX_FRAME)
      second.send(Http2.CONTINUATION, 0, 3, new byte[Http2.MAX_FRAME]);
    second.awaitClose();
  }

  @Test
  void aClientThatAsksForAnUpgradeIsServedWithoutOne() throws Exception {
    var client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_2).build();
    var version = HttpRequest.newBuilder(URI.create(json().endpoint() + "/version")).build();
    for (int i = 0; i < 2; i++) {
      assertThat(client.send(version, HttpResponse.BodyHandlers.discarding()))
          .extracting(HttpResponse::statusCode, HttpResponse::version)
          .containsExactly(200, HttpClient.Version.HTTP_1_1);
    }
  }

  @Test
  void aResetGivesBackItsAnswer() throws Exception {
    put(LARGE);
    Http2 client = connect();
    int stream = client.call("KV/Range", GET);
    client.readUntil(frame -> frame.stream() == stream);
    eventually("its debt").until(() -> taken("answers") > 0);
    client.reset(stream);

    awaitNothingTaken();
  }

  @Test
  void aConnectionPastTheLimitIsClosedUntilAnotherIs() throws Exception {
    limit(new Limits(AMPLE, AMPLE, AMPLE, AMPLE, AMPLE, 1, 9));
    try (Http2 only = connect()) {
      only.read();
      assertThatThrownBy(() -> connect().read())
          .isInstanceOf(IOException.class)
          .isNotInstanceOf(SocketTimeoutException.class);
    }
    eventually("its place").until(() -> taken("connections") == 0);
    put(putOf("a", "1"));
  }

  @Test
  void callsThatNeverBeginCostOnlyTheirOwnConnection() throws Exception {
    limit(new Limits(AMPLE, AMPLE, AMPLE, 20L * Limits.BYTES_PER_CALL, AMPLE, 9, 9));
    Rpc.Exchange watch = keep(rpc.open(WATCH));
    watch.next(WatchResponse.class);
    Http2 greedy = connect();
    greedy.read();
    byte[] method = {(byte) 0x83};
    greedy.send(
        Bytes.concat(
            IntStream.range(0, 20)
                .mapToObj(i -> Http2.frame(Http2.HEADERS, Http2.END_HEADERS, 2 * i + 1, method))
                .toArray(byte[][]::new)));
    greedy.awaitClose();

    put(putOf("a", "1"));
    assertThat(watch.next(WatchResponse.class).getEventsCount()).isOne();
  }

  @Test
  void requestsThatOutrunTheirHandlersAreReadMoreSlowlyAndNotLost() throws Exception {
    limit(new Limits(AMPLE, AMPLE, AMPLE, AMPLE, 20_000, 9, 9));
    var puts =
        Stream.generate(() -> start("KV/Put", LARGE, PutResponse.getDefaultInstance()))
            .limit(8)
            .toList();
    assertThat(puts).allSatisfy(put -> assertThat(put).succeedsWithin(Program.PATIENCE));
  }

  @Test
  void callsPastMaxConcurrentStreamsAreRefusedUntilOneEnds() throws Exception {
    reopen(settings().with("max-concurrent-streams", 1));
    Http2 client = connect();
    assertThat(client.read().maxConcurrentStreams()).hasValue(1);
    int watch = client.call("Watch/Watch", WATCH);
    int extra = client.call("KV/Range", GET);
    int refusedStream = 7;
    assertThat(client.readUntil(frame -> frame.stream() == extra).payload().getInt())
        .isEqualTo(refusedStream);

    client.reset(watch);

    assertThat(client.end(client.call("KV/Range", GET))).containsEntry("grpc-status", "0");
  }

  @Test
  void aClientStaysWhileItAnswersPingsAndLosesItsWatchersOnceItDoesNot() throws Exception {
    reopen(
        settings().with("grpc-keepalive-interval", "100ms").with("grpc-keepalive-timeout", "3s"));
    // No ping is answered during a put, and a JVM's first takes long to load its classes.
    put(putOf("a", "0"));
    Http2 client = connect();
    client.call("Watch/Watch", WATCH);
    eventually("the watcher").until(member::isWatched);
    for (int round = 0; round < 4; round++) {
      // At first it is idle, and then it only receives.
      if (round >= 2) put(putOf("a", "1"));
      client.send(
          Http2.PING,
          Http2.END,
          0,
          client.readUntil(frame -> frame.type() == Http2.PING).payload().array());
    }
    assertThat(client.end(client.call("KV/Range", GET))).containsEntry("grpc-status", "0");
    assertThat(member.isWatched()).isTrue();

    client.awaitClose();

    eventually("its release").until(() -> !member.isWatched());
  }

  @Test
  void aPingFloodWaitsWhileOthersAreServed() throws Exception {
    Http2 flooder = connect();
    byte[] ping = Http2.frame(Http2.PING, 0, 0, new byte[8]);
    int flood = 15 * Http2Guard.FLOOD_FRAMES_PER_SECOND;
    flooder.send(Bytes.concat(Collections.nCopies(flood, ping).toArray(byte[][]::new)));
    for (int i = 0; i < 2 * Http2Guard.FLOOD_FRAMES_PER_SECOND; i++)
      flooder.readUntil(frame -> frame.type() == Http2.PING);

    flooder.call("KV/Put", putOf("a", "flooder"));
    for (int i = 0; i < 20; i++) put(putOf("a", "other"));

    assertThat(((RangeResponse) rpc.call(GET).orThrow()).getKvs(0).getVersion()).isEqualTo(20);
    // Its hanging up goes unread as well.
    reopen(settings());
  }

  private void limit(Limits lower) throws Exception {
    limits = lower;
    reopen(settings());
  }

  private static int beginLargePut(Http2 client) throws IOException {
    int stream = client.open("KV/Put");
    client.send(Http2.DATA, 0, stream, Http2.message(VALUE_BYTES, new byte[1]));
    return stream;
  }

  private Http2 connect() throws IOException {
    return keep(new Http2(port));
  }

  private <T extends AutoCloseable> T keep(T client) {
    clients.add(client);
    return client;
  }

  private static RpcError refusal(Result<Message> answer) {
    return ((Result.Failed<Message>) answer).error();
  }
}
