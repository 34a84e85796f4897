package dev.witan.edge.limits;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.edge.EdgeFixture;
import dev.witan.member.replica.MemberErrors;
import dev.witan.support.Http2;
import dev.witan.support.Rpc;
import dev.witan.support.Waits;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.LeaseKeepAliveRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** A client that uses up a limit has only its own calls refused. */
class FairnessTest extends EdgeFixture {
  private static final long AMPLE = 1 << 28;
  private static final int VALUE_BYTES = 90_000;
  private static final PutRequest LARGE = putOf("a", "x".repeat(VALUE_BYTES));
  private static final RangeRequest GET = RangeRequest.newBuilder().setKey(bytes("a")).build();
  private static final RangeRequest ALL = GET.toBuilder().setRangeEnd(bytes("b")).build();
  private static final WatchRequest WATCH =
      WatchRequest.newBuilder()
          .setCreateRequest(WatchCreateRequest.newBuilder().setKey(bytes("a")))
          .build();

  private final List<Http2> floods = new ArrayList<>();

  @AfterEach
  void everythingComesBack() throws IOException {
    for (Http2 flood : floods) flood.close();
    awaitNothingTaken();
  }

  @Test
  void largeWritesThatNeverEndLeaveRoomForAnothers() throws Exception {
    limit(new Limits(4 << 20, AMPLE, AMPLE, AMPLE, AMPLE, 9, 9));
    Http2 flood = connect();
    for (int i = 0; i < 200; i++)
      flood.send(Http2.DATA, 0, flood.open("KV/Put"), Http2.message(VALUE_BYTES, new byte[1]));
    assertThat(flood.readUntil(Http2.Frame::endsCall).headers())
        .containsEntry("grpc-message", LimitErrors.requestsInFlight(4 << 20).message());

    assertThat(rpc.call(LARGE)).isInstanceOf(Result.Ok.class);
  }

  @Test
  void smallWritesThatNeverEndHoldUpNoneThatHasArrivedWhole() throws Exception {
    limit(new Limits(1 << 20, AMPLE, AMPLE, AMPLE, AMPLE, 99, 9));
    for (int stalled = 0; stalled < 30; stalled++) {
      Http2 flood = connect();
      for (int i = 0; i < 40; i++)
        flood.send(
            Http2.DATA,
            0,
            flood.open("KV/Put"),
            Http2.message(stalled < 15 ? 16_000 : 2, new byte[1]));
      flood.sync();
    }

    assertThat(taken("requests")).isBetween(0.4, 0.5);
    assertThat(json().post("/v3/lease/keepalive", "{'ID':7}").status()).isEqualTo(200);
  }

  @Test
  void answersThatAreNeverReadDropNoneOfAnothers() throws Exception {
    limit(new Limits(AMPLE, 2 << 20, AMPLE, AMPLE, AMPLE, 9, 9));
    put(LARGE);
    for (int deaf = 0; deaf < 4; deaf++) {
      Http2 flood = connect();
      for (int i = 0; i < 50; i++) flood.call("KV/Range", GET);
    }
    Waits.eventually("their debt").until(() -> taken("answers") > 0.5);

    for (int i = 0; i < 5; i++) assertThat(rpc.call(GET)).isInstanceOf(Result.Ok.class);
  }

  @Test
  void streamsWithoutEndLeaveRoomForAnothersWatchAndAlwaysForRenewals() throws Exception {
    limit(new Limits(AMPLE, AMPLE, 40L * Limits.BYTES_PER_STREAM, AMPLE, AMPLE, 99, 99));
    openWatchesUntilRefused();
    try (Rpc.Exchange watch = rpc.open(WATCH)) {
      assertThat(watch.next(WatchResponse.class).getCanceled()).isFalse();
    }

    for (int more = 0; more < 10; more++) openWatchesUntilRefused();

    assertThat(rpc.call(WATCH)).isInstanceOf(Result.Failed.class);
    assertThat(rpc.call(LeaseKeepAliveRequest.newBuilder().setID(7).build()))
        .isInstanceOf(Result.Ok.class);
  }

  @Test
  void aScanTakesItsTurnAheadOfAFloodAndPushesOutOneOfThat() throws Exception {
    BlockingQueue<Runnable> queued = new LinkedBlockingQueue<>(20);
    heldBulk = queued;
    Http2 flood = connect();
    for (int i = 0; i < 21; i++) flood.call("KV/Range", ALL);
    assertRefusedAsOverload(flood);

    try (Rpc.Exchange single = rpc.open(ALL)) {
      single.halfClose();
      assertRefusedAsOverload(flood);
      queued.remove().run();
      queued.remove().run();

      assertThat(single.next()).containsInstanceOf(Result.Ok.class);
    }
    queued.forEach(Runnable::run);
  }

  private static void assertRefusedAsOverload(Http2 flood) throws IOException {
    assertThat(flood.readUntil(Http2.Frame::endsCall).headers())
        .containsEntry("grpc-message", MemberErrors.OVERLOADED.message());
  }

  private void openWatchesUntilRefused() throws IOException {
    Http2 flood = connect();
    for (int i = 0; i < 50; i++) flood.call("Watch/Watch", WATCH);
    assertThat(flood.readUntil(Http2.Frame::endsCall).headers().get("grpc-message"))
        .contains("open streams and watchers have reached the limit");
    flood.sync();
  }

  private void limit(Limits lower) throws Exception {
    limits = lower;
    reopen(settings());
  }

  private Http2 connect() throws IOException {
    floods.add(new Http2(port));
    return floods.get(floods.size() - 1);
  }
}
