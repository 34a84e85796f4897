package dev.witan.edge.rpc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Lists;
import com.google.common.primitives.Ints;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import com.google.protobuf.util.JsonFormat;
import dev.witan.edge.EdgeFixture;
import dev.witan.edge.InMemoryMember;
import dev.witan.edge.limits.Limits;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Http2;
import dev.witan.support.Rpc;
import dev.witan.support.Stores;
import dev.witan.support.Waits;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RangeStreamResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Command;
import io.grpc.Status.Code;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Answers that are read from the store as the client takes them say the same as whole ones. */
class LargeAnswersTest extends EdgeFixture {
  private static final int KEYS = 300;
  private static final RangeRequest ALL =
      RangeRequest.newBuilder().setKey(bytes("k")).setRangeEnd(bytes("l")).build();
  private static final DeleteRangeRequest DELETE =
      DeleteRangeRequest.newBuilder()
          .setKey(bytes("k"))
          .setRangeEnd(bytes("l"))
          .setPrevKv(true)
          .build();
  private static final WatchCreateRequest WATCH =
      WatchCreateRequest.newBuilder()
          .setKey(bytes("k"))
          .setRangeEnd(bytes("l"))
          .setPrevKv(true)
          .build();

  private List<KeyValue> stored;

  @BeforeEach
  void fill() throws Exception {
    // Far less room than one of these answers takes.
    limits = new Limits(1 << 28, 400_000, 1 << 28, 1 << 28, 1 << 28, 9, 9);
    reopen(settings());
    var random = new Random(1);
    for (int i = 0; i < KEYS; i++) {
      byte[] value = new byte[i % 50 == 0 ? 80_000 : random.nextInt(3) * random.nextInt(8000)];
      random.nextBytes(value);
      write(
          Command.newBuilder()
              .setPut(putOf("k" + i, "").toBuilder().setValue(ByteString.copyFrom(value))));
    }
    stored = Stores.range(member.localView(), ALL).getKvsList();
  }

  @AfterEach
  void everyViewIsClosed() {
    member.watches().tick(Long.MAX_VALUE);
    Waits.eventually("no open view").until(() -> member.localView().readers().count() == 0);
  }

  @Test
  void aTransactionsAnswerIsTheSameInGrpcAndJson() throws Exception {
    var inner =
        TxnRequest.newBuilder()
            .addSuccess(
                RequestOp.newBuilder()
                    .setRequestRange(
                        ALL.toBuilder().setLimit(3).setSortOrder(RangeRequest.SortOrder.DESCEND)));
    TxnRequest txn =
        TxnRequest.newBuilder()
            .addSuccess(RequestOp.newBuilder().setRequestRange(ALL))
            .addSuccess(
                RequestOp.newBuilder().setRequestRange(ALL.toBuilder().setMinModRevision(9999)))
            .addSuccess(RequestOp.newBuilder().setRequestTxn(inner))
            .addSuccess(
                RequestOp.newBuilder()
                    .setRequestPut(
                        putOf("k0", "").toBuilder().setIgnoreValue(true).setPrevKv(true)))
            .addSuccess(RequestOp.newBuilder().setRequestRange(ALL.toBuilder().setKeysOnly(true)))
            .build();
    Store twin = Stores.copyOf(member.localView());
    Supplier<List<ResponseOp>> expected =
        () ->
            ((TxnResponse)
                    twin.apply(Command.newBuilder().setTxn(txn).build()).orThrow().toMessage())
                .getResponsesList();

    var byGrpc = (TxnResponse) rpc.call(txn).orThrow();
    var byJson = TxnResponse.newBuilder();
    JsonFormat.parser()
        .merge(json().post("/v3/kv/txn", JsonFormat.printer().print(txn)).text(), byJson);

    assertThat(byGrpc.getResponsesList()).isEqualTo(expected.get());
    assertThat(byJson.getResponsesList()).isEqualTo(expected.get());
    assertThat(List.of(byGrpc.getHeader(), byJson.getHeader()))
        .allMatch(header -> header.getClusterId() == InMemoryMember.CLUSTER);
  }

  @Test
  void aDeletionIsAnsweredAndWatchedWithEveryPreviousValue() throws Exception {
    try (Rpc.Exchange whole = watch(WATCH);
        Rpc.Exchange inFragments = watch(WATCH.toBuilder().setFragment(true).build())) {
      assertThat(((DeleteRangeResponse) rpc.call(DELETE).orThrow()).getPrevKvsList())
          .isEqualTo(stored);

      assertThat(whole.next(WatchResponse.class).getEventsList())
          .map(Event::getPrevKv)
          .isEqualTo(stored);
      var events = new ArrayList<Event>();
      int fragments = 0;
      for (boolean more = true; more; fragments++) {
        WatchResponse piece = inFragments.next(WatchResponse.class);
        assertThat(piece.getSerializedSize()).isLessThan(MAX_MESSAGE_BYTES + 100);
        events.addAll(piece.getEventsList());
        more = piece.getFragment();
      }
      assertThat(events).map(Event::getPrevKv).isEqualTo(stored);
      assertThat(fragments).isGreaterThan(1);
    }
  }

  @Test
  void overAWebSocketItIsOneMessage() throws Exception {
    var messages = new LinkedBlockingQueue<String>();
    var listener =
        new WebSocket.Listener() {
          private final StringBuilder text = new StringBuilder();

          @Override
          public CompletionStage<?> onText(WebSocket socket, CharSequence part, boolean last) {
            text.append(part);
            if (last) messages.add(text.toString());
            if (last) text.setLength(0);
            socket.request(1);
            return null;
          }
        };
    WebSocket socket =
        HttpClient.newHttpClient()
            .newWebSocketBuilder()
            .buildAsync(URI.create("ws://127.0.0.1:%d/v3/watch".formatted(port)), listener)
            .join();
    socket
        .sendText(
            JsonFormat.printer().print(WatchRequest.newBuilder().setCreateRequest(WATCH)), true)
        .join();
    assertThat(messages.take()).contains("created");

    write(Command.newBuilder().setDeleteRange(DELETE));

    var response = WatchResponse.newBuilder();
    JsonFormat.parser()
        .merge(
            JsonParser.parseString(messages.take()).getAsJsonObject().get("result").toString(),
            response);
    assertThat(response.getEventsList()).map(Event::getPrevKv).isEqualTo(stored);
    socket.abort();
  }

  @Test
  void aRangeStreamsPiecesMergeIntoTheRangesAnswer() {
    for (RangeRequest request :
        List.of(
            ALL,
            ALL.toBuilder().setLimit(200).setRevision(250).build(),
            ALL.toBuilder().setCountOnly(true).build(),
            ALL.toBuilder().clearRangeEnd().build(),
            ALL.toBuilder().setKey(bytes("k0")).clearRangeEnd().build())) {
      List<RangeResponse> pieces =
          Lists.transform(
              rangeStream(request).rest(RangeStreamResponse.class),
              RangeStreamResponse::getRangeResponse);

      var merged = RangeResponse.newBuilder();
      pieces.forEach(merged::mergeFrom);
      assertThat(merged.build()).isEqualTo(rpc.call(request).orThrow());
      assertThat(pieces.subList(0, pieces.size() - 1))
          .allMatch(piece -> piece.getKvsCount() > 0 && piece.getAllFields().size() == 1);
      assertThat(pieces).allMatch(piece -> piece.getSerializedSize() < MAX_REQUEST_BYTES + 100);
    }
  }

  @Test
  void aRangeStreamRefusesWhatEtcdsDoes() {
    assertThat(
            Stream.of(
                    ALL.toBuilder().setSortOrder(RangeRequest.SortOrder.DESCEND),
                    ALL.toBuilder().setMinCreateRevision(2),
                    ALL.toBuilder().setRevision(9999))
                .map(request -> rangeStream(request.build()).next().orElseThrow()))
        .containsExactly(
            Result.failed(
                new RpcError(
                    Code.UNIMPLEMENTED, "RangeStream does not support custom sort orders")),
            Result.failed(
                new RpcError(Code.UNIMPLEMENTED, "RangeStream does not support revision filters")),
            Result.failed(StoreErrors.FUTURE_REVISION));
  }

  @Test
  void aSlowReaderGetsItsRevisionThroughACompactionOrElseTheReason() throws Exception {
    try (var patient = new Http2(port);
        var ended = new Http2(port)) {
      int stream = ended.call("KV/DeleteRange", DELETE);
      ended.readUntil(frame -> frame.stream() == stream);
      for (KeyValue kv : stored)
        write(
            Command.newBuilder()
                .setPut(PutRequest.newBuilder().setKey(kv.getKey()).setValue(kv.getValue())));
      int list = patient.call("KV/Range", ALL);
      patient.readUntil(frame -> frame.stream() == list);
      write(Command.newBuilder().setDeleteRange(DELETE.toBuilder().clearPrevKv()));
      write(
          Command.newBuilder()
              .setCompact(
                  CompactionRequest.newBuilder().setRevision(member.localView().revision())));
      member.watches().tick(Long.MAX_VALUE);
      StoreView latest = member.localView();

      assertThat(latest.readers().limit(latest, latest.readers().heapBeside(latest) - 1, 0, 0))
          .isOne();

      assertThat(drain(ended, stream).get("grpc-message"))
          .contains("the call was carried out", "raise the heap");
      assertThat(drain(patient, list)).containsEntry("grpc-status", "0");
    }
  }

  @Test
  void clientsThatHangUpHalfwayLeaveNothingOpen() throws Exception {
    try (var client = new Http2(port)) {
      int watch =
          client.call(
              "Watch/Watch",
              WatchRequest.newBuilder()
                  .setCreateRequest(WATCH.toBuilder().setStartRevision(1).setFragment(true))
                  .build());
      for (String method : List.of("KV/Range", "KV/RangeStream")) client.call(method, ALL);
      client.call("Maintenance/Snapshot", SnapshotRequest.getDefaultInstance());
      client.readUntil(frame -> frame.stream() == watch);
      Waits.eventually("their views").until(() -> member.localView().readers().count() >= 4);
    }
  }

  private static Map<String, String> drain(Http2 client, int stream) throws IOException {
    for (int id : List.of(0, stream))
      client.send(Http2.WINDOW_UPDATE, 0, id, Ints.toByteArray(1 << 28));
    return client.end(stream);
  }

  private Rpc.Exchange rangeStream(RangeRequest request) {
    Rpc.Exchange call =
        rpc.open("etcdserverpb.KV/RangeStream", request, RangeStreamResponse.getDefaultInstance());
    call.halfClose();
    return call;
  }

  private Rpc.Exchange watch(WatchCreateRequest request) {
    Rpc.Exchange watch = rpc.open(WatchRequest.newBuilder().setCreateRequest(request).build());
    watch.next(WatchResponse.class);
    return watch;
  }

  private void write(Command.Builder command) {
    Waits.ok(member.submit(command.build(), Waits.PATIENCE)).close();
  }
}
