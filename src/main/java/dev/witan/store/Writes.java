package dev.witan.store;

import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnResponse;
import java.util.ArrayList;
import java.util.List;

/** The writes of one command, which all share one revision. They must have been checked. */
final class Writes {
  private final Keyspace keyspace;
  private final long revision;

  Writes(Keyspace keyspace) {
    this.keyspace = keyspace;
    this.revision = keyspace.revision() + 1;
  }

  static boolean needsKey(PutRequest put) {
    return put.getIgnoreValue() || put.getIgnoreLease();
  }

  static boolean lacksKey(State state, PutRequest put) {
    return needsKey(put) && state.get(put.getKey(), state.revision()) == null;
  }

  static boolean lacksLease(State state, PutRequest put) {
    return put.getLease() != 0 && state.leaseTable().get(put.getLease()) == null;
  }

  PutResponse put(PutRequest request) {
    byte[] key = request.getKey().toByteArray();
    KeyHistory history = keyspace.history(key);
    Version previous = history == null ? null : history.at(revision);
    keyspace.write(
        history,
        previous == null
            ? new Version(
                history == null ? key : history.firstKey(),
                request.getValue(),
                revision,
                revision,
                1,
                request.getLease())
            : successor(previous, request));
    PutResponse.Builder response = PutResponse.newBuilder().setHeader(header());
    if (request.getPrevKv() && previous != null) response.setPrevKv(previous.toKeyValue());
    return response.build();
  }

  private Version successor(Version previous, PutRequest request) {
    return new Version(
        previous.key,
        request.getIgnoreValue() ? previous.value : request.getValue(),
        previous.createRevision,
        revision,
        previous.version + 1,
        request.getIgnoreLease() ? previous.lease : request.getLease());
  }

  DeleteRangeResponse delete(DeleteRangeRequest request) {
    List<Version> doomed = new ArrayList<>();
    KeyRange range = KeyRange.of(request.getKey(), request.getRangeEnd());
    keyspace.peek().keys().scan(range, revision, false, doomed::add);
    DeleteRangeResponse.Builder response = DeleteRangeResponse.newBuilder();
    for (Version version : doomed) {
      delete(version.key);
      if (request.getPrevKv()) response.addPrevKvs(version.toKeyValue());
    }
    return response.setHeader(header()).setDeleted(doomed.size()).build();
  }

  void delete(byte[] key) {
    keyspace.write(keyspace.history(key), Version.tombstone(key, revision));
  }

  TxnResponse txn(TxnPath path) {
    return path.run(this::step).setHeader(header()).build();
  }

  private ResponseOp step(RequestOp op) {
    return switch (op.getRequestCase()) {
      case REQUEST_RANGE -> keyspace.peek().read(op);
      case REQUEST_PUT -> ResponseOp.newBuilder().setResponsePut(put(op.getRequestPut())).build();
      case REQUEST_DELETE_RANGE ->
          ResponseOp.newBuilder()
              .setResponseDeleteRange(delete(op.getRequestDeleteRange()))
              .build();
      case REQUEST_TXN, REQUEST_NOT_SET -> ResponseOp.getDefaultInstance();
    };
  }

  private ResponseHeader header() {
    return keyspace.peek().header();
  }
}
