package dev.witan.store;

import com.google.common.collect.AbstractIterator;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.HashKVResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Lease;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Everything the store holds, compacted history that is not yet swept included. */
record State(
    Node keys,
    ChangeLog changes,
    long revision,
    long compactRevision,
    long keyBytes,
    long liveKeyBytes,
    Leases leaseTable,
    List<AlarmMember> alarms,
    Access access,
    MachineStates machines)
    implements StoreView {

  @Override
  public Result<RangeResponse> range(RangeRequest request) {
    if (request.getRevision() > 0) {
      Optional<RpcError> refusal = checkRevision(request.getRevision());
      if (refusal.isPresent()) return Result.failed(refusal.get());
    }
    return Result.ok(Ranges.read(this, request));
  }

  @Override
  public Result<TxnResponse> readTxn(TxnRequest request) {
    if (!KvRequests.isReadOnly(request)) return Result.failed(StoreErrors.NOT_READ_ONLY);
    return TxnPath.choose(this, request)
        .map(path -> path.run(this::read).setHeader(header()).build());
  }

  @Override
  public long bytes() {
    return keyBytes + leaseTable.bytes() + machines.bytes();
  }

  @Override
  public long liveBytes() {
    return liveKeyBytes + leaseTable.bytes() + machines.bytes();
  }

  @Override
  public long revisionAfterOldest(double share) {
    int first = changes.indexOf(compactRevision + 1);
    int index = first + (int) ((changes.size() - first) * share);
    return index < changes.size() ? changes.get(index).modRevision : revision;
  }

  @Override
  public Iterator<KeyChange> changesFrom(long from) {
    return new AbstractIterator<>() {
      private int next = changes.indexOf(Math.max(from, compactRevision));

      @Override
      protected @Nullable KeyChange computeNext() {
        return next < changes.size() ? new KeyChange(State.this, changes.get(next++)) : endOfData();
      }
    };
  }

  @Override
  public Result<HashKVResponse> hashKv(long wanted) {
    long through = wanted > 0 ? wanted : revision;
    Optional<RpcError> refusal = checkRevision(through);
    if (refusal.isPresent()) return Result.failed(refusal.get());
    return Result.ok(
        HashKVResponse.newBuilder()
            .setHeader(header())
            .setHash(StoreCodec.hashHistory(this, through))
            .setCompactRevision(compactRevision)
            .setHashRevision(through)
            .build());
  }

  @Override
  public int hash() {
    return StoreCodec.hashAll(this);
  }

  @Override
  public Optional<Lease> lease(long id) {
    return Optional.ofNullable(leaseTable.get(id));
  }

  @Override
  public Iterable<Lease> leases() {
    return leaseTable.all();
  }

  @Override
  public int leaseCount() {
    return leaseTable.count();
  }

  @Override
  public List<ByteString> keysOf(long lease) {
    return leaseTable.keysOf(lease).stream().map(UnsafeByteOperations::unsafeWrap).toList();
  }

  @Override
  public void writeTo(OutputStream out) throws IOException {
    StoreCodec.write(this, out);
  }

  @Override
  public Optional<RpcError> refusal(Caller caller, Predicate<Rights> need) {
    return access
        .grantsOf(caller)
        .fold(
            grants ->
                need.test(new Rights(grants, leaseTable))
                    ? Optional.empty()
                    : Optional.of(AccessErrors.PERMISSION_DENIED),
            Optional::of);
  }

  @Override
  public StoreView withoutTokenKey() {
    return new State(
        keys,
        changes,
        revision,
        compactRevision,
        keyBytes,
        liveKeyBytes,
        leaseTable,
        alarms,
        access.withTokenKey(ByteString.EMPTY),
        machines);
  }

  ResponseOp read(RequestOp op) {
    return ResponseOp.newBuilder()
        .setResponseRange(Ranges.read(this, op.getRequestRange()))
        .build();
  }

  Optional<RpcError> checkRevision(long wanted) {
    if (wanted > revision) return Optional.of(StoreErrors.FUTURE_REVISION);
    if (wanted < compactRevision) return Optional.of(StoreErrors.COMPACTED);
    return Optional.empty();
  }

  @Nullable Version get(ByteString key, long at) {
    KeyHistory history = keys.get(key.toByteArray());
    return history == null ? null : history.at(at);
  }

  ResponseHeader header() {
    return ResponseHeader.newBuilder().setRevision(revision).build();
  }
}
