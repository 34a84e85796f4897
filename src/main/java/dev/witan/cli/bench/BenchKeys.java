package dev.witan.cli.bench;

import com.google.common.base.Strings;
import com.google.protobuf.ByteString;
import dev.witan.api.Keys;
import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import io.grpc.Status.Code;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;

/** A run's keys, which are its prefix and eight digits, and every request that it makes of them. */
final class BenchKeys {
  private static final int DIGITS = 8;

  /** One delete of them all would hold up the cluster's other writes. */
  private static final int KEYS_PER_DELETE = 5000;

  /** About what a store keeps of a revision besides its key and value. */
  private static final int OVERHEAD_BYTES = 64;

  private static final RpcError GONE = new RpcError(Code.NOT_FOUND, "a key that was put is gone");

  private final BenchPlan plan;
  private final ByteString prefix;
  private final ByteString prefixEnd;
  private final ByteString value;

  BenchKeys(BenchPlan plan) {
    this.plan = plan;
    prefix = ByteString.copyFromUtf8(plan.prefix());
    prefixEnd = ByteString.copyFrom(Keys.prefix(plan.prefix()).end().toArray());
    // Random, so that no compression flatters a server.
    byte[] bytes = new byte[plan.valueSize()];
    new SplittableRandom().nextBytes(bytes);
    value = ByteString.copyFrom(bytes);
  }

  long bytesPerPut() {
    return (long) prefix.size() + DIGITS + value.size() + OVERHEAD_BYTES;
  }

  CompletableFuture<Result<PutResponse>> put(Connection connection, int number) {
    return connection.call(
        Rpc.PUT, PutRequest.newBuilder().setKey(key(number)).setValue(value).build());
  }

  /** A linearizable get of a key that has been put. */
  CompletableFuture<Result<RangeResponse>> get(Connection connection, int number) {
    return connection
        .call(Rpc.RANGE, RangeRequest.newBuilder().setKey(key(number)).build())
        .thenApply(got -> got.flatMap(page -> page.getKvsCount() == 1 ? got : Result.failed(GONE)));
  }

  WatchRequest watch() {
    return WatchRequest.newBuilder()
        .setCreateRequest(WatchCreateRequest.newBuilder().setKey(prefix).setRangeEnd(prefixEnd))
        .build();
  }

  /** How many keys are under the prefix, whoever wrote them. */
  long count(Connection connection) {
    var request =
        RangeRequest.newBuilder().setKey(prefix).setRangeEnd(prefixEnd).setCountOnly(true).build();
    return connection
        .require("read " + plan.prefix(), connection.call(Rpc.RANGE, request))
        .getCount();
  }

  /** Deletes from the run's first key to its last, and spares the rest of the prefix. */
  void delete(Connection connection) {
    for (int first = 0; first < plan.keys(); first += KEYS_PER_DELETE) {
      // Up to the next step's first key, or else just past the run's last.
      ByteString end =
          first + KEYS_PER_DELETE < plan.keys()
              ? key(first + KEYS_PER_DELETE)
              : key(plan.keys() - 1).concat(ByteString.copyFrom(new byte[1]));
      var request = DeleteRangeRequest.newBuilder().setKey(key(first)).setRangeEnd(end).build();
      connection.require("delete the keys", connection.call(Rpc.DELETE, request));
    }
  }

  private ByteString key(int number) {
    return prefix.concat(
        ByteString.copyFromUtf8(Strings.padStart(Integer.toString(number), DIGITS, '0')));
  }
}
