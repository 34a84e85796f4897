package dev.witan.process;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.support.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import java.util.ArrayDeque;
import java.util.Optional;
import java.util.SplittableRandom;

/** Writes many keys through one member. */
record Filler(Rpc rpc) {
  private static final int PUTS_PER_TXN = 128;
  private static final int BYTES_PER_TXN = 1 << 20;
  private static final int UNDER_WAY = 6;

  static ByteString key(String prefix, int number) {
    return ByteString.copyFromUtf8(prefix + (10_000_000 + number));
  }

  static RangeRequest.Builder range(String prefix) {
    return RangeRequest.newBuilder()
        .setKey(ByteString.copyFromUtf8(prefix))
        .setRangeEnd(ByteString.copyFromUtf8(prefix + "~"));
  }

  static DeleteRangeRequest.Builder delete(String prefix) {
    return DeleteRangeRequest.newBuilder()
        .setKey(range(prefix).getKey())
        .setRangeEnd(range(prefix).getRangeEnd());
  }

  static WatchRequest watch(String prefix, long from) {
    return WatchRequest.newBuilder()
        .setCreateRequest(
            WatchCreateRequest.newBuilder()
                .setKey(range(prefix).getKey())
                .setRangeEnd(range(prefix).getRangeEnd())
                .setStartRevision(from)
                .setPrevKv(true))
        .build();
  }

  /** It does not compress, and tells its key. */
  static ByteString value(int number, int bytes) {
    byte[] value = new byte[bytes];
    new SplittableRandom(number).nextBytes(value);
    return UnsafeByteOperations.unsafeWrap(value);
  }

  /** Stops at the first refusal, and returns that. */
  Optional<RpcError> fill(String prefix, int keys, int valueBytes) {
    int step = Math.min(PUTS_PER_TXN, BYTES_PER_TXN / Math.max(1, valueBytes));
    var underWay = new ArrayDeque<Rpc.Exchange>();
    Optional<RpcError> refusal = Optional.empty();
    for (int first = 0; (first < keys && refusal.isEmpty()) || !underWay.isEmpty(); ) {
      if (first < keys && refusal.isEmpty() && underWay.size() < UNDER_WAY) {
        var txn = TxnRequest.newBuilder();
        for (int end = Math.min(keys, first + step); first < end; first++)
          txn.addSuccess(
              RequestOp.newBuilder()
                  .setRequestPut(
                      PutRequest.newBuilder()
                          .setKey(key(prefix, first))
                          .setValue(value(first, valueBytes))));
        underWay.add(rpc.open(txn.build()));
        underWay.getLast().halfClose();
      } else if (underWay.remove().next().orElseThrow() instanceof Result.Failed<Message> failed
          && refusal.isEmpty()) {
        refusal = Optional.of(failed.error());
      }
    }
    return refusal;
  }

  long revision() {
    return ((RangeResponse) rpc.call(range("none").build()).orThrow()).getHeader().getRevision();
  }

  long count(String prefix) {
    return ((RangeResponse) rpc.call(range(prefix).setCountOnly(true).build()).orThrow())
        .getCount();
  }

  Result<Message> compact() {
    return rpc.call(
        CompactionRequest.newBuilder().setRevision(revision()).setPhysical(true).build());
  }
}
