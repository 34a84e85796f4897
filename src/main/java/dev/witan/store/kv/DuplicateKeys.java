package dev.witan.store.kv;

import dev.witan.store.index.KeyRange;
import dev.witan.store.index.KeySet;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** Finds the keys that a branch would put twice, or put and delete, exactly as etcd does. */
final class DuplicateKeys {
  private final Set<String> puts = new HashSet<>();
  private final KeySet deletes = new KeySet();

  private DuplicateKeys() {}

  static boolean in(List<RequestOp> branch) {
    return !new DuplicateKeys().admit(branch);
  }

  /** The order matters: a nested delete is not held against the puts of earlier nested txns. */
  private boolean admit(List<RequestOp> branch) {
    for (RequestOp op : branch) {
      DeleteRangeRequest delete = op.getRequestDeleteRange();
      // etcd reads an open end as an inverted range here, so such a delete conflicts with nothing.
      if (op.hasRequestDeleteRange() && !delete.getRangeEnd().equals(KeyRange.OPEN_END)) {
        deletes.add(delete.getKey(), delete.getRangeEnd());
      }
    }
    for (RequestOp op : branch) {
      if (op.hasRequestTxn() && !admitNested(op.getRequestTxn())) return false;
    }
    for (RequestOp op : branch) {
      if (op.hasRequestPut() && !admitPut(KeySet.text(op.getRequestPut().getKey()))) return false;
    }
    return true;
  }

  private boolean admitNested(TxnRequest txn) {
    DuplicateKeys success = new DuplicateKeys();
    DuplicateKeys failure = new DuplicateKeys();
    if (!success.admit(txn.getSuccessList()) || !failure.admit(txn.getFailureList())) return false;
    // Only one of the two branches runs, so they cannot conflict with each other.
    success.puts.addAll(failure.puts);
    for (String key : success.puts) {
      if (!admitPut(key)) return false;
    }
    deletes.addAll(success.deletes);
    deletes.addAll(failure.deletes);
    return true;
  }

  private boolean admitPut(String key) {
    return puts.add(key) && !deletes.contains(key);
  }
}
