package dev.witan.wire;

import com.google.protobuf.Message;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnResponse;
import java.util.List;

/** How large a response is. Protobuf's own count is an int, which a range can overflow. */
public record AnswerSize(long keys, long bytes) {
  /** What a key takes as objects, before it is encoded. */
  private static final int BYTES_PER_KEY = 100;

  public static AnswerSize of(Message response) {
    if (response instanceof RangeResponse range) return of(range.getKvsList());
    if (response instanceof DeleteRangeResponse delete) return of(delete.getPrevKvsList());
    if (!(response instanceof TxnResponse txn))
      return new AnswerSize(0, response.getSerializedSize());
    long keys = 0;
    long bytes = 0;
    for (ResponseOp op : txn.getResponsesList()) {
      AnswerSize part =
          of(
              switch (op.getResponseCase()) {
                case RESPONSE_RANGE -> op.getResponseRange();
                case RESPONSE_DELETE_RANGE -> op.getResponseDeleteRange();
                case RESPONSE_TXN -> op.getResponseTxn();
                case RESPONSE_PUT, RESPONSE_NOT_SET -> op;
              });
      keys += 1 + part.keys;
      bytes += part.bytes;
    }
    return new AnswerSize(keys, bytes);
  }

  /** The heap that it takes until it is sent, if encoding multiplies its bytes by the factor. */
  public long footprint(int factor) {
    return keys * BYTES_PER_KEY + bytes * factor;
  }

  private static AnswerSize of(List<KeyValue> kvs) {
    long bytes = 0;
    for (KeyValue kv : kvs) bytes += kv.getSerializedSize();
    return new AnswerSize(kvs.size(), bytes);
  }
}
