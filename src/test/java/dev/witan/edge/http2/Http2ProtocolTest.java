package dev.witan.edge.http2;

import static com.google.common.primitives.Bytes.concat;
import static dev.witan.support.Http2.CONTINUATION;
import static dev.witan.support.Http2.DATA;
import static dev.witan.support.Http2.END;
import static dev.witan.support.Http2.END_HEADERS;
import static dev.witan.support.Http2.FIRST_WINDOW;
import static dev.witan.support.Http2.GO_AWAY;
import static dev.witan.support.Http2.HAS_PRIORITY;
import static dev.witan.support.Http2.HEADERS;
import static dev.witan.support.Http2.MAX_FRAME;
import static dev.witan.support.Http2.PADDED;
import static dev.witan.support.Http2.PING;
import static dev.witan.support.Http2.PRIORITY;
import static dev.witan.support.Http2.RESET;
import static dev.witan.support.Http2.SETTINGS;
import static dev.witan.support.Http2.WINDOW_UPDATE;
import static dev.witan.support.Http2.frame;
import static dev.witan.support.Http2.message;
import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.primitives.Ints;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.edge.limits.LimitErrors;
import dev.witan.edge.limits.Limits;
import dev.witan.support.Authority;
import dev.witan.support.Http2;
import dev.witan.support.Http2.Frame;
import dev.witan.support.LogLines;
import dev.witan.support.Mangler;
import dev.witan.support.Ports;
import dev.witan.support.TlsClient;
import dev.witan.tls.Credentials;
import dev.witan.tls.Protocols;
import dev.witan.tls.Tls;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import io.grpc.Status.Code;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The frames of HTTP/2, as RFC 9113 lets a client send them and as it does not. */
class Http2ProtocolTest extends EdgeFixture {
  private static final long AMPLE = 1 << 28;
  private static final byte[] NOTHING = {};
  private static final PutRequest SMALL = putOf("a", "1");
  private static final PutRequest LARGE = putOf("a", "x".repeat(90_000));
  private static final RangeRequest GET = RangeRequest.newBuilder().setKey(bytes("a")).build();
  private static final WatchRequest WATCH =
      WatchRequest.newBuilder()
          .setCreateRequest(WatchCreateRequest.newBuilder().setKey(bytes("a")))
          .build();

  @RegisterExtension final LogLines log = new LogLines();

  private Http2 client;

  @BeforeEach
  void connect() throws IOException {
    if (client != null) client.close();
    client = new Http2(port);
  }

  @AfterEach
  void everythingComesBackAndNothingWasOurFault() throws IOException {
    client.close();
    awaitNothingTaken();
    assertThat(log.warnings()).noneMatch(line -> line.contains("internal fault"));
  }

  @Test
  void aCallMayUsePaddingPriorityContinuationAndTrailers() throws IOException {
    int stream = client.nextStream();

    for (byte next : ornatePut(stream)) client.send(new byte[] {next});

    assertSucceeds(stream);
    assertThat(((RangeResponse) rpc.call(GET).orThrow()).getKvs(0).getValue())
        .isEqualTo(SMALL.getValue());
  }

  @Test
  void bytesMeanTheSameWhereverTheyAreCut() throws IOException {
    int length = ornatePut(1).length;
    for (int size = 2; size < length; size++) {
      connect();
      int stream = client.nextStream();
      byte[] all = ornatePut(stream);
      for (int at = 0; at < all.length; at += size)
        client.send(Arrays.copyOfRange(all, at, Math.min(all.length, at + size)));
      assertSucceeds(stream);
    }
  }

  @Test
  void longHeadersOfAnAnswerAreContinued() throws IOException {
    member.failure = new RpcError(Code.UNAVAILABLE, "~".repeat(2 * MAX_FRAME));

    assertThat(client.end(client.call("KV/Put", SMALL)))
        .containsEntry("grpc-message", member.failure.message());
  }

  @Test
  void anAnswerKeepsToBothWindowsAsTheyChange() throws Exception {
    put(LARGE);
    client.set(Http2.INITIAL_WINDOW_SIZE, 100);
    int stream = client.call("KV/Range", GET);
    assertGetsExactly(100);

    client.set(Http2.INITIAL_WINDOW_SIZE, 40);
    client.grant(stream, 70);
    assertGetsExactly(10);

    client.set(Http2.INITIAL_WINDOW_SIZE, 1 << 20);
    assertGetsExactly(FIRST_WINDOW - 110);

    client.grant(0, 5);
    assertGetsExactly(5);

    client.grant(0, 1 << 20);
    assertSucceeds(stream);
  }

  @Test
  void aStreamWithoutAWindowHoldsUpNoOther() throws Exception {
    put(LARGE);
    client.grant(0, 1 << 20);
    client.call("KV/Range", GET);
    assertGetsExactly(FIRST_WINDOW);

    assertSucceeds(client.call("KV/Put", SMALL));
  }

  @Test
  void aRequestIsGrantedWindowAsItIsReadPaddingIncluded() throws IOException {
    int stream = client.open("KV/Put");
    var body = ByteBuffer.wrap(message(LARGE));
    for (int window = FIRST_WINDOW; body.hasRemaining(); ) {
      byte[] piece = new byte[Math.min(body.remaining(), 500)];
      body.get(piece);
      byte[] payload = padded(255, piece);
      while (window < payload.length) window += next(stream, WINDOW_UPDATE).payload().getInt();
      client.send(DATA, PADDED | (body.hasRemaining() ? 0 : END), stream, payload);
      window -= payload.length;
    }

    assertSucceeds(stream);
  }

  @Test
  void aClientMayDoWithoutATableOfHeaders() throws IOException {
    assertSucceeds(client.call("KV/Put", SMALL));

    client.set(Http2.HEADER_TABLE_SIZE, 0);

    for (int i = 0; i < 2; i++) assertSucceeds(client.call("KV/Put", SMALL));
  }

  @Test
  void theAuthorityMayBeAWholeUrl() throws IOException {
    int stream = client.nextStream();
    byte[] block =
        concat(
            client.requestBlock("POST", "http://127.0.0.1:2379/", "/etcdserverpb.KV/Put"),
            client.block("content-type", "application/grpc"));
    client.send(HEADERS, END_HEADERS, stream, block);
    client.send(DATA, END, stream, message(SMALL));

    assertSucceeds(stream);
  }

  @Test
  void jsonNeedsNoContentType() throws IOException {
    int stream = request("POST", "/v3/kv/put", 0);
    client.send(DATA, END, stream, "{\"key\":\"YQ==\"}".getBytes(UTF_8));

    assertThat(next(stream, HEADERS).headers())
        .containsEntry(":status", "200")
        .containsEntry("content-type", "application/json");
  }

  @Test
  void headGetsTheHeadersOfGetAndNoBody() throws IOException {
    int got = request("GET", "/version", END);
    Map<String, String> headers = next(got, HEADERS).headers();
    assertThat(headers).containsEntry("content-length", "" + next(got, DATA).payload().limit());

    assertThat(client.end(request("HEAD", "/version", END))).isEqualTo(headers);
  }

  @Test
  void aMalformedRequestCostsOnlyItsOwnStream() throws IOException {
    assertReset(request("GET", "version", END), Http2.PROTOCOL_ERROR);
    assertReset(request("BREW", "/version", END), Http2.PROTOCOL_ERROR);
    assertReset(request("GET", "/".repeat(20_000), END), Http2.PROTOCOL_ERROR);
    assertThat(next(request("GET", "/".repeat(2048), END), HEADERS).headers())
        .containsEntry(":status", "404");
    int headWithBody = request("HEAD", "/version", 0);
    client.send(DATA, END, headWithBody, new byte[1]);
    assertReset(headWithBody, Http2.PROTOCOL_ERROR);
    int watch = client.call("Watch/Watch", WATCH);
    client.send(DATA, 0, watch, new byte[1]);
    assertReset(watch, Http2.STREAM_CLOSED);

    assertSucceeds(client.call("KV/Put", SMALL));
  }

  @Test
  void aBrokenFrameEndsTheConnectionWithItsReason() throws IOException {
    assertGoAway(frame(DATA, 0, 9, NOTHING), Http2.PROTOCOL_ERROR);
    assertGoAway(frame(HEADERS, END_HEADERS, 2, NOTHING), Http2.PROTOCOL_ERROR);
    assertGoAway(frame(CONTINUATION, END_HEADERS, 1, NOTHING), Http2.PROTOCOL_ERROR);
    assertGoAway(
        concat(frame(HEADERS, 0, 1, NOTHING), frame(PING, 0, 0, new byte[8])),
        Http2.PROTOCOL_ERROR);
    assertGoAway(frame(WINDOW_UPDATE, 0, 0, new byte[4]), Http2.PROTOCOL_ERROR);
    assertGoAway(
        frame(WINDOW_UPDATE, 0, 0, Ints.toByteArray(Integer.MAX_VALUE)), Http2.FLOW_CONTROL_ERROR);
    assertGoAway(frame(SETTINGS, 0, 0, new byte[5]), Http2.FRAME_SIZE_ERROR);
    byte[] unknownIndex = {(byte) 0xc0};
    assertGoAway(frame(HEADERS, END_HEADERS, 1, unknownIndex), Http2.COMPRESSION_ERROR);
  }

  @Test
  void aNameThatUnpacksToNothingEndsTheConnection() throws IOException {
    byte[] onlyPadding = {0, (byte) 0x81, (byte) 0xff, 0};

    assertGoAway(frame(HEADERS, END_HEADERS, 1, onlyPadding), Http2.COMPRESSION_ERROR);
  }

  @Test
  void metadataOf64KibIsTakenAndMoreCostsOnlyItsOwnStream() throws IOException {
    int watch = client.open("Watch/Watch");
    client.send(DATA, 0, watch, message(WATCH));
    next(watch, DATA);

    int large = client.open("KV/Put", "x", "~".repeat(64 << 10));
    client.send(DATA, END, large, message(SMALL));
    assertSucceeds(large);
    for (int size : new int[] {69 << 10, 900 << 10})
      assertThat(client.end(client.open("KV/Put", "x", "~".repeat(size))))
          .containsEntry("grpc-message", LimitErrors.headers().message());

    client.call("KV/Put", SMALL);
    next(watch, DATA);
  }

  @Test
  void headersThatUnpackPastTheLimitCostOnlyTheirOwnStream() throws IOException {
    String[] header = {"x", "y".repeat(3000)};
    byte[] block = concat(client.callBlock("KV/Put"), client.block(header));
    byte[] again = client.block(header);
    for (int i = 0; i < 5000; i++) block = concat(block, again);
    int stream = client.nextStream();
    client.sendHeaders(0, stream, block);

    assertThat(client.end(stream)).containsEntry(":status", "431");
    assertSucceeds(client.call("KV/Put", SMALL));
  }

  @Test
  void aLargeRequestIsGrantedAllOfItsWindowAtItsFirstBytes() throws IOException {
    int stream = client.open("KV/Put");
    client.send(DATA, 0, stream, message(MAX_MESSAGE_BYTES, new byte[1]));

    assertThat(FIRST_WINDOW + next(stream, WINDOW_UPDATE).payload().getInt())
        .isGreaterThan(MAX_MESSAGE_BYTES);
  }

  @Test
  void aClientMayCancelAnyNumberOfCalls() throws IOException {
    for (int i = 0; i < 1000; i++) client.reset(client.open("KV/Put"));

    assertSucceeds(client.call("KV/Put", SMALL));
  }

  @Test
  void anEarlyAnswerStopsAGrpcRequestAndLetsAnyOtherEnd() throws IOException {
    int grpc = client.open("KV/Nonsense");
    client.send(DATA, 0, grpc, new byte[1]);
    assertThat(client.end(grpc)).containsEntry("grpc-status", "12");
    assertReset(grpc, Http2.NO_ERROR);

    int plain = request("POST", "/nonsense", 0);
    client.send(DATA, 0, plain, new byte[1]);
    client.end(plain);
    assertThat(client.sync()).isEmpty();
    client.send(DATA, END, plain, new byte[1]);
    awaitNothingTaken();
  }

  @Test
  void theJdksClientLearnsWhyItsLargeRequestIsRefused() throws Exception {
    Authority authority = Authority.root("ca");
    Credentials own = authority.issue("member").credentials();
    tls =
        new Tls(
            "client",
            Optional.of(() -> own),
            Optional.empty(),
            tls.trust(),
            Protocols.of(false, List.of()),
            tls.log());
    get(edge.close(Duration.ZERO));
    String url = "https://127.0.0.1:" + Ports.free();
    edge = bind(url);
    var jdk = HttpClient.newBuilder().sslContext(TlsClient.of(null, authority).context()).build();
    var request =
        HttpRequest.newBuilder(URI.create(url + "/v3/kv/put"))
            .POST(HttpRequest.BodyPublishers.ofString(" ".repeat(3 * MAX_MESSAGE_BYTES)))
            .build();

    HttpResponse<String> answer = get(jdk.sendAsync(request, HttpResponse.BodyHandlers.ofString()));

    assertThat(answer.version()).isEqualTo(HttpClient.Version.HTTP_2);
    assertThat(answer.body()).contains(EdgeErrors.jsonTooLarge(2 * MAX_MESSAGE_BYTES).message());
  }

  @Test
  void aDrainAnswersTheCallsUnderWayAndRefusesTheRest() throws IOException {
    member.gate = new CompletableFuture<>();
    int underWay = client.call("KV/Put", SMALL);
    int answered = request("POST", "/nonsense", 0);
    client.send(DATA, 0, answered, new byte[1]);
    client.end(answered);
    int unbegun = client.open("KV/Put");
    client.sync();

    var closed = edge.close(Duration.ofMinutes(5));

    Frame goAway = next(0, GO_AWAY);
    assertThat(goAway.payload().getInt(0)).isEqualTo(unbegun);
    assertThat(goAway.errorCode()).isEqualTo(Http2.NO_ERROR);
    assertReset(unbegun, Http2.REFUSED_STREAM);
    assertReset(client.call("KV/Put", SMALL), Http2.REFUSED_STREAM);
    member.gate.complete(null);
    assertSucceeds(underWay);
    client.awaitClose();
    get(closed);
  }

  @Test
  void aDrainGivesUpOnAClientThatDoesNotRead() throws Exception {
    put(LARGE);
    client.call("KV/Range", GET);
    assertGetsExactly(FIRST_WINDOW);

    get(edge.close(Duration.ofMillis(50)));

    client.awaitClose();
  }

  @Test
  void slowPingsNeverAddUpToAFlood() throws Exception {
    // Not being read for a second would cost it its connection.
    reopen(
        settings().with("grpc-keepalive-interval", "20ms").with("grpc-keepalive-timeout", "900ms"));
    connect();

    for (int i = 0; i < Http2Guard.FLOOD_FRAMES_PER_SECOND + 5; i++)
      client.send(PING, END, 0, next(0, PING).payload().array());
  }

  @Test
  void aCallThatIsResetCountsUntilItsActorsHaveHadTheirTurn() throws Exception {
    limitCalls(4L * Limits.BYTES_PER_STREAMED_CALL);
    var watches = new ArrayList<Integer>();
    for (int i = 0; i < 3; i++) {
      int watch = client.open("Watch/Watch");
      client.send(DATA, 0, watch, message(WATCH));
      next(watch, DATA);
      watches.add(watch);
    }

    // The new calls would fit, if the old ones were gone.
    byte[] burst = NOTHING;
    for (int watch : watches) burst = concat(burst, frame(RESET, 0, watch, new byte[4]));
    for (int i = 0; i < 15; i++)
      burst = concat(burst, frame(HEADERS, END_HEADERS, client.nextStream(), NOTHING));
    client.send(concat(burst, frame(PING, 0, 0, new byte[8])));

    assertThat(client.readUntil(frame -> frame.stream() == 0).type()).isEqualTo(GO_AWAY);
  }

  @Test
  void streamsWhoseResetsAreYetToBeWrittenCountAmongTheOpenCalls() throws Exception {
    limits = new Limits(AMPLE, AMPLE, AMPLE, 100_000, AMPLE, 9, 9);
    reopen(settings().with("max-concurrent-streams", 1));
    connect();
    byte[] burst = NOTHING;
    for (int i = 0; i < 500; i++)
      burst =
          concat(
              burst, frame(HEADERS, END_HEADERS, client.nextStream(), client.callBlock("KV/Put")));

    assertGoAway(burst, Http2.ENHANCE_YOUR_CALM);
  }

  @Test
  void pagesThatAreNotReadCountAmongTheOpenCalls() throws Exception {
    client.set(Http2.INITIAL_WINDOW_SIZE, 0);
    int stream = request("GET", "/metrics", 0);
    client.sync();
    long before = Math.round(taken("calls") * limits.callBytes());

    client.send(DATA, END, stream, NOTHING);

    long page = Long.parseLong(next(stream, HEADERS).headers().get("content-length"));
    assertThat(Math.round(taken("calls") * limits.callBytes())).isEqualTo(before + page);
  }

  @Test
  void mangledFramesCostOnlyTheirOwnConnection() throws Exception {
    byte[] first = ornatePut(1);
    byte[] sample =
        concat(
            first,
            frame(SETTINGS, 0, 0, new byte[] {0, 1, 0, 0, 0, 9, 0, 4, 0, 0, 0, 9}),
            frame(HEADERS, END_HEADERS, 3, client.callBlock("Watch/Watch")),
            frame(DATA, 0, 3, message(WATCH)),
            frame(HEADERS, END_HEADERS | END, 5, client.requestBlock("GET", "a:1", "/health?a=b")),
            frame(
                HEADERS,
                END_HEADERS,
                7,
                concat(
                    client.requestBlock("POST", "[::1]", "/v3/kv/range"),
                    client.block(
                        "content-type", "text/plain; charset=utf-8", "content-length", "2"))),
            frame(DATA, 0, 7, "{}".getBytes(UTF_8)),
            frame(WINDOW_UPDATE, 0, 3, Ints.toByteArray(99)),
            frame(PING, 0, 0, new byte[8]),
            frame(RESET, 0, 7, new byte[4]));

    Mangler.feed(
        400,
        List.of(sample),
        frames -> {
          connect();
          client.send(frames);
          client.endOutput();
          client.awaitClose();
          assertThat(log.warnings()).noneMatch(line -> line.contains("internal fault"));
        });

    eventually("their places").until(() -> taken("connections") == 0);
    put(SMALL);
  }

  private byte[] ornatePut(int stream) throws IOException {
    byte[] block = client.callBlock("KV/Put");
    byte[] body = message(SMALL);
    byte[] priority = new byte[5];
    return concat(
        frame(PRIORITY, 0, stream, priority),
        frame(
            HEADERS,
            PADDED | HAS_PRIORITY,
            stream,
            padded(3, concat(priority, Arrays.copyOf(block, 7)))),
        frame(CONTINUATION, 0, stream, NOTHING),
        frame(CONTINUATION, END_HEADERS, stream, Arrays.copyOfRange(block, 7, block.length)),
        frame(DATA, PADDED, stream, padded(4, Arrays.copyOf(body, 2))),
        frame(0x77, 0xff, stream, new byte[3]),
        frame(DATA, 0, stream, Arrays.copyOfRange(body, 2, body.length)),
        frame(HEADERS, END_HEADERS | END, stream, client.block("trailer", "1")));
  }

  private static byte[] padded(int padding, byte[] content) {
    return concat(new byte[] {(byte) padding}, content, new byte[padding]);
  }

  private void limitCalls(long bytes) throws Exception {
    limits = new Limits(AMPLE, AMPLE, AMPLE, bytes, AMPLE, 9, 9);
    reopen(settings());
    connect();
  }

  private int request(String method, String path, int flags) throws IOException {
    int stream = client.nextStream();
    client.send(HEADERS, END_HEADERS | flags, stream, client.requestBlock(method, "a", path));
    return stream;
  }

  private Frame next(int stream, int type) throws IOException {
    return client.readUntil(frame -> frame.stream() == stream && frame.type() == type);
  }

  private void assertSucceeds(int stream) throws IOException {
    assertThat(client.end(stream)).containsEntry("grpc-status", "0");
  }

  private void assertReset(int stream, int code) throws IOException {
    assertThat(next(stream, RESET).errorCode()).isEqualTo(code);
  }

  private void assertGoAway(byte[] frames, int code) throws IOException {
    client.send(frames);
    assertThat(next(0, GO_AWAY).errorCode()).isEqualTo(code);
    client.awaitClose();
    connect();
  }

  private void assertGetsExactly(int dataBytes) throws IOException {
    int got = 0;
    while (got < dataBytes)
      got += client.readUntil(frame -> frame.type() == DATA).payload().limit();
    assertThat(got).isEqualTo(dataBytes);
    assertThat(client.sync()).noneMatch(frame -> frame.type() == DATA);
  }
}
