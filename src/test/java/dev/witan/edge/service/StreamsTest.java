package dev.witan.edge.service;

import static dev.witan.support.Waits.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.util.JsonFormat;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.InMemoryMember;
import dev.witan.edge.limits.EdgeErrors;
import dev.witan.member.replica.MemberErrors;
import dev.witan.support.Http2;
import dev.witan.support.Rpc;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.LockRequest;
import dev.witan.wire.etcd.LockResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.WatchCancelRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class StreamsTest extends EdgeFixture {
  private static final String[] NEEDS_LEADER = {"hasleader", "true"};
  private static final Optional<Result<Message>> NO_LEADER =
      Optional.of(Result.failed(EdgeErrors.NO_LEADER));

  /** The ways in which a client goes away. */
  enum HangUp {
    CANCELS_ITS_CALL,
    CLOSES_ITS_GRPC_CONNECTION,
    CLOSES_ITS_HTTP1_CONNECTION,
    RESETS_ITS_JSON_STREAM
  }

  /** Stays open until the test ends, since closing it would end its calls anyway. */
  private Http2 http2;

  @AfterEach
  void closeHttp2() throws IOException {
    if (http2 != null) http2.close();
  }

  @ParameterizedTest
  @EnumSource
  void watchersAreReleasedWhenTheirClient(HangUp how) throws Exception {
    try (var client = new Rpc(port)) {
      AutoCloseable call = begin(how, client, watch(prefixA()), "/v3/watch");
      eventually("the watcher").until(member::isWatched);

      call.close();

      eventually("its release").until(() -> !member.isWatched());
    }
  }

  @ParameterizedTest
  @EnumSource
  void aPlaceInALocksQueueIsGivenUpWhenItsClient(HangUp how) throws Exception {
    var lock = LockRequest.newBuilder().setName(bytes("a")).build();
    ByteString holder = ((LockResponse) rpc.call(lock).orThrow()).getKey();
    try (var client = new Rpc(port)) {
      AutoCloseable call = begin(how, client, lock, "/v3/lock/lock");
      eventually("the waiter").until(() -> keys().size() == 2 && member.isWatched());

      call.close();

      eventually("its withdrawal")
          .until(() -> keys().equals(List.of(holder)) && !member.isWatched());
    }
  }

  @Test
  void onlyAWatcherThatAllowsItGetsARevisionInFragments() throws Exception {
    for (int i = 0; i < 15; i++) put(putOf("a" + i, "x".repeat(90_000)));
    call(
        "KV/DeleteRange",
        DeleteRangeRequest.newBuilder().setKey(bytes("a")).setRangeEnd(bytes("b")).build(),
        DeleteRangeResponse.getDefaultInstance());
    var deletion = prefixA().setStartRevision(17).setPrevKv(true);

    WatchResponse whole = watching(deletion).next(WatchResponse.class);
    Rpc.Exchange cutUp = watching(deletion.setFragment(true));
    List<WatchResponse> pieces =
        Stream.generate(() -> cutUp.next(WatchResponse.class)).limit(3).toList();

    assertThat(whole.getFragment()).isFalse();
    assertThat(pieces).extracting(WatchResponse::getFragment).containsExactly(true, true, false);
    assertThat(pieces).allMatch(piece -> piece.getSerializedSize() < MAX_MESSAGE_BYTES);
    assertThat(pieces.stream().flatMap(piece -> piece.getEventsList().stream()))
        .hasSize(15)
        .isEqualTo(whole.getEventsList());
  }

  @Test
  void losingTheLeaderEndsOnlyTheStreamsThatAskedForOne() throws Exception {
    reopen(settings().with("heartbeat-interval", "10ms").with("election-timeout", "50ms"));
    Rpc.Exchange demanding = watching(prefixA(), NEEDS_LEADER);
    Rpc.Exchange patient = watching(prefixA());

    member.leader = 0;

    assertThat(demanding.next()).isEqualTo(NO_LEADER);
    assertThat(rpc.open(watch(prefixA()), NEEDS_LEADER).next()).isEqualTo(NO_LEADER);
    assertThat(json().post("/v3/watch", "{}", "Grpc-Metadata-Hasleader", "true").text())
        .contains("etcdserver: no leader");
    member.leader = InMemoryMember.VOTER;
    put(putOf("a", "1"));
    assertThat(patient.next(WatchResponse.class).getEventsCount()).isOne();
  }

  @Test
  void aMemberThatStopsSendsItsWatchersElsewhere() {
    Rpc.Exchange stream = watching(prefixA());

    var unused = edge.close(REQUEST_TIMEOUT);

    assertThat(stream.next()).contains(Result.failed(MemberErrors.STOPPED));
  }

  @Test
  void aWatchThatCompactionCutOffKeepsItsIdUntilItIsCancelled() throws Exception {
    put(putOf("a", "1"));
    rpc.call(CompactionRequest.newBuilder().setRevision(2).build()).orThrow();
    Rpc.Exchange stream = watching(prefixA().setWatchId(7).setStartRevision(1));
    assertThat(stream.next(WatchResponse.class).getCompactRevision()).isEqualTo(2);

    WatchRequest again = watch(prefixA().setWatchId(7));
    stream.send(again);
    stream.send(
        WatchRequest.newBuilder()
            .setCancelRequest(WatchCancelRequest.newBuilder().setWatchId(7))
            .build());
    stream.send(again);

    assertThat(stream.next(WatchResponse.class).getCancelReason()).contains("duplicate watch ID");
    assertThat(stream.next(WatchResponse.class))
        .matches(reply -> reply.getCanceled() && reply.getWatchId() == 7);
    assertThat(stream.next(WatchResponse.class))
        .matches(reply -> reply.getCreated() && !reply.getCanceled());
  }

  /** Starts a call, and returns how to hang up. */
  private AutoCloseable begin(HangUp how, Rpc client, Message request, String route)
      throws IOException {
    if (how == HangUp.CANCELS_ITS_CALL || how == HangUp.CLOSES_ITS_GRPC_CONNECTION) {
      Rpc.Exchange call = client.open(request);
      call.halfClose();
      return how == HangUp.CANCELS_ITS_CALL ? call : client;
    }
    String body = JsonFormat.printer().print(request);
    if (how == HangUp.RESETS_ITS_JSON_STREAM) {
      http2 = new Http2(port);
      int stream = http2.nextStream();
      http2.send(
          Http2.HEADERS, Http2.END_HEADERS, stream, http2.requestBlock("POST", "witan", route));
      http2.send(Http2.DATA, Http2.END, stream, body.getBytes(UTF_8));
      return () -> http2.reset(stream);
    }
    var socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket
        .getOutputStream()
        .write(
            "POST %s HTTP/1.1\r\nHost: witan\r\nContent-Length: %d\r\n\r\n%s"
                .formatted(route, body.length(), body)
                .getBytes(UTF_8));
    return socket;
  }

  private Rpc.Exchange watching(WatchCreateRequest.Builder request, String... metadata) {
    Rpc.Exchange stream = rpc.open(watch(request), metadata);
    assertThat(stream.next(WatchResponse.class).getCreated()).isTrue();
    return stream;
  }

  private List<ByteString> keys() {
    var all = RangeRequest.newBuilder().setKey(bytes("a")).setRangeEnd(bytes("b")).build();
    return Lists.transform(Stores.range(member.localView(), all).getKvsList(), KeyValue::getKey);
  }

  private static WatchCreateRequest.Builder prefixA() {
    return WatchCreateRequest.newBuilder().setKey(bytes("a")).setRangeEnd(bytes("b"));
  }

  private static WatchRequest watch(WatchCreateRequest.Builder request) {
    return WatchRequest.newBuilder().setCreateRequest(request).build();
  }
}
