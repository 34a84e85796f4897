package dev.witan.interop;

import com.google.protobuf.ByteString;
import com.google.protobuf.Descriptors.FieldDescriptor;
import com.google.protobuf.Message;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.LeaseLeasesResponse;
import dev.witan.wire.etcd.LeaseStatus;
import dev.witan.wire.etcd.LeaseTimeToLiveResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/** Removes from a response what two correct servers may disagree on. */
final class Responses {
  private static final Comparator<KeyValue> BY_KEY =
      Comparator.comparing(KeyValue::getKey, ByteString.unsignedLexicographicalComparator());

  private Responses() {}

  static long revision(Message response) {
    return ((ResponseHeader) response.getField(header(response))).getRevision();
  }

  /** Drops who answered, how much of a lease has passed, and orders that etcd leaves open. */
  static Message normalise(Message request, Message response) {
    Message settled = response;
    if (response instanceof RangeResponse range) settled = settle((RangeRequest) request, range);
    if (response instanceof TxnResponse txn) settled = settle((TxnRequest) request, txn);
    if (response instanceof LeaseTimeToLiveResponse lease) settled = settle(lease);
    if (response instanceof LeaseLeasesResponse list) settled = settle(list);
    return withoutSender(settled);
  }

  static Message withoutSender(Message response) {
    var header = ResponseHeader.newBuilder().setRevision(revision(response)).build();
    return response.toBuilder().setField(header(response), header).build();
  }

  private static LeaseTimeToLiveResponse settle(LeaseTimeToLiveResponse response) {
    boolean plausible =
        response.getTTL() > response.getGrantedTTL() / 2
            && response.getTTL() <= response.getGrantedTTL();
    return response.toBuilder()
        .setTTL(plausible ? response.getGrantedTTL() : response.getTTL())
        .clearKeys()
        .addAllKeys(
            response.getKeysList().stream()
                .sorted(ByteString.unsignedLexicographicalComparator())
                .toList())
        .build();
  }

  private static LeaseLeasesResponse settle(LeaseLeasesResponse response) {
    return response.toBuilder()
        .clearLeases()
        .addAllLeases(
            response.getLeasesList().stream()
                .sorted(Comparator.comparingLong(LeaseStatus::getID))
                .toList())
        .build();
  }

  private static FieldDescriptor header(Message response) {
    return response.getDescriptorForType().findFieldByName("header");
  }

  private static TxnResponse settle(TxnRequest request, TxnResponse response) {
    List<RequestOp> ops =
        response.getSucceeded() ? request.getSuccessList() : request.getFailureList();
    TxnResponse.Builder settled = response.toBuilder();
    for (int i = 0; i < response.getResponsesCount(); i++) {
      ResponseOp.Builder op = settled.getResponsesBuilder(i);
      if (op.hasResponseRange()) {
        op.setResponseRange(settle(ops.get(i).getRequestRange(), op.getResponseRange()));
      } else if (op.hasResponseTxn()) {
        op.setResponseTxn(settle(ops.get(i).getRequestTxn(), op.getResponseTxn()));
      }
    }
    return settled.build();
  }

  private static RangeResponse settle(RangeRequest request, RangeResponse response) {
    List<KeyValue> kvs = response.getKvsList();
    RangeResponse.Builder settled = response.toBuilder().clearKvs();
    int start = 0;
    while (start < kvs.size()) {
      KeyValue rank = rank(request, kvs.get(start));
      int end = start + 1;
      while (end < kvs.size() && rank(request, kvs.get(end)).equals(rank)) end++;
      // Where the limit may have cut through a tie, any of the tied keys is a right answer.
      boolean cut =
          response.getMore() && end == kvs.size() && request.getSortTarget() != SortTarget.KEY;
      settled.addAllKvs(
          cut
              ? Collections.nCopies(end - start, rank)
              : kvs.subList(start, end).stream().sorted(BY_KEY).toList());
      start = end;
    }
    return settled.build();
  }

  /** Only the field that the request sorts by. */
  private static KeyValue rank(RangeRequest request, KeyValue kv) {
    var rank = KeyValue.newBuilder();
    switch (request.getSortTarget()) {
      case VERSION -> rank.setVersion(kv.getVersion());
      case CREATE -> rank.setCreateRevision(kv.getCreateRevision());
      case MOD -> rank.setModRevision(kv.getModRevision());
      case VALUE -> rank.setValue(kv.getValue());
      default -> rank.setKey(kv.getKey());
    }
    return rank.build();
  }
}
