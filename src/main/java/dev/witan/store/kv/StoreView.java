package dev.witan.store.kv;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.FluentIterable;
import com.google.common.collect.Iterables;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.store.auth.Access;
import dev.witan.store.auth.AccessErrors;
import dev.witan.store.auth.Rights;
import dev.witan.store.entity.StoreFacts;
import dev.witan.store.index.ChangeLog;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.index.KeyCursor;
import dev.witan.store.index.KeyHistory;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.KeyTotals;
import dev.witan.store.index.TreeNode;
import dev.witan.store.index.Version;
import dev.witan.store.lease.LeaseTable;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.values.ValueEngine;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmType;
import dev.witan.wire.etcd.HashKVResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Lease;
import dev.witan.wire.v1.EntitySubmitRequest;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The store at one moment, with the compacted history that is not yet swept. It never changes,
 * unless it comes from {@link Keyspace#peek}, so any thread may read it. Its values are read
 * through an {@link Answer} or an {@link OpenView}, which keep a compaction from deleting them.
 *
 * <p>The tree, the change log, the totals, the lease table and the values are for the store's own
 * packages.
 */
public record StoreView(
    TreeNode keys,
    ChangeLog changes,
    long revision,
    long compactRevision,
    KeyTotals totals,
    LeaseTable leaseTable,
    List<AlarmMember> alarms,
    Access access,
    MachineStates machines,
    Values values)
    implements StoreFacts {

  /** Brief, since a range of many keys is worked out when its answer is read. */
  public Result<Answer> range(RangeRequest request) {
    if (request.getRevision() > 0) {
      Optional<RpcError> refusal = checkRevision(request.getRevision());
      if (refusal.isPresent()) return Result.failed(refusal.get());
    }
    return Result.ok(
        StoredAnswer.of(
            Ranges.read(this, request),
            () -> pin(Ranges.readsValuesFrom(request, revision)),
            StoredAnswer.Kind.READ));
  }

  /** For a transaction that holds no write. It runs when its answer is read. */
  public Result<Answer> readTxn(TxnRequest request) {
    if (!KvRequests.isReadOnly(request)) return Result.failed(StoreErrors.NOT_READ_ONLY);
    var work =
        new AnswerPart.Deferred(
            pin ->
                TxnPath.choose(this, request, TxnPath.Bounds.KEYS_AND_VALUES, pin::valueOf)
                    .orThrow()
                    .run(op -> Ranges.read(this, op.getRequestRange()), this::header));
    return Result.ok(
        new StoredAnswer(
            work, pin(TxnPath.earliestRevision(request, revision)), StoredAnswer.Kind.READ));
  }

  /** The head with the events of the wanted changes. None may be compacted. */
  public StoredAnswer events(
      WatchResponse head,
      long from,
      long through,
      Predicate<KeyChange> wanted,
      boolean withPrevious) {
    Iterable<AnswerPart> events =
        FluentIterable.from(changes.between(from, through))
            .transform(version -> new KeyChange(this, version))
            .filter(wanted::test)
            .transform(change -> change.toPart(withPrevious));
    return new StoredAnswer(
        new AnswerPart.Parent(head, WatchResponse.EVENTS_FIELD_NUMBER, events),
        pin(from - 1),
        StoredAnswer.Kind.EVENTS);
  }

  /**
   * Empty if a later compaction has already deleted values of this view, or its store is closed.
   */
  public Optional<OpenView> open(OpenView.Use use) {
    return OpenView.of(this, use);
  }

  /** Those of all views of its store. */
  public OpenViews readers() {
    return values.views;
  }

  public ValueEngine engine() {
    return values.engine;
  }

  /**
   * The size of keys, values and history, until that is compacted and swept. The quota counts it.
   */
  public long bytes() {
    return totals.bytes() + besideKeys() + machines.rowBytes();
  }

  /** What {@link #bytes} would fall to if all history were compacted. */
  public long liveBytes() {
    return totals.liveBytes() + besideKeys() + machines.rowBytes();
  }

  /** What the index takes of the heap, with the leases and state machines. */
  public long heapBytes() {
    return totals.heap() + besideKeys();
  }

  /** The same, with room for the deletion of every key. The heap's limit counts it. */
  public long indexBytes() {
    return heapBytes() + IndexWeights.DELETION * keys.liveKeys();
  }

  /** What {@link #indexBytes} would fall to if all history were compacted. */
  public long liveIndexBytes() {
    return totals.liveHeap() + besideKeys();
  }

  /**
   * The revision up to which compaction forgets the given share, from 0 to 1, of the retained
   * changes.
   */
  public long revisionAfterOldest(double share) {
    int first = changes.indexOf(compactRevision + 1);
    int index = first + (int) ((changes.size() - first) * share);
    return index < changes.size() ? changes.get(index).modRevision : revision;
  }

  /**
   * Every change from the revision on, in the order applied. Those before {@link #compactRevision}
   * are gone, so a caller that needs them must check that first.
   */
  public Iterator<KeyChange> changesFrom(long from) {
    return new AbstractIterator<>() {
      private int next = changes.indexOf(Math.max(from, compactRevision));

      @Override
      protected @Nullable KeyChange computeNext() {
        return next < changes.size()
            ? new KeyChange(StoreView.this, changes.get(next++))
            : endOfData();
      }
    };
  }

  /** A checksum of the retained history through a revision, or through the latest for 0. Slow. */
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

  /** A checksum of all that {@link OpenView#writeTo} writes. Slow, but it reads no value. */
  public int hash() {
    return StoreCodec.hashAll(this);
  }

  public Optional<Lease> lease(long id) {
    return Optional.ofNullable(leaseTable.get(id));
  }

  @Override
  public boolean hasLease(long id) {
    return leaseTable.get(id) != null;
  }

  @Override
  public boolean isFull() {
    return Iterables.any(alarms, alarm -> alarm.getAlarm() == AlarmType.NOSPACE);
  }

  /** Whether the key exists, and was created at this revision. */
  public boolean holds(EntitySubmitRequest.Fence fence) {
    Version version = get(fence.getKey(), revision);
    return version != null && version.createRevision() == fence.getCreateRevision();
  }

  /** The name that a handler is told, which is empty unless auth vouches for it. */
  public String userOf(Caller caller) {
    return access.isEnabled() ? caller.getUser() : "";
  }

  /** In order of id. */
  public Iterable<Lease> leases() {
    return leaseTable.all();
  }

  public int leaseCount() {
    return leaseTable.count();
  }

  /** In key order. */
  public List<ByteString> keysOf(long lease) {
    return leaseTable.keysOf(lease).stream().map(UnsafeByteOperations::unsafeWrap).toList();
  }

  /** Why the caller may not do what has this need, if it may not. */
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

  public StoreView withoutTokenKey() {
    return new StoreView(
        keys,
        changes,
        revision,
        compactRevision,
        totals,
        leaseTable,
        alarms,
        access.withTokenKey(ByteString.EMPTY),
        machines,
        values);
  }

  /** The state must not change while they are read. */
  Iterable<Version> keysIn(KeyRange range, long at, boolean descending) {
    return () -> new KeyCursor(() -> keys, range, at, descending);
  }

  /** For a client that reads from a revision on. Nothing before the compaction can be named. */
  Pin pin(long from) {
    return new Pin(values, OpenView.Use.READER, Math.max(from, compactRevision), revision, totals);
  }

  private long besideKeys() {
    return leaseTable.bytes() + machines.heapBytes();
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

  public ResponseHeader header() {
    return ResponseHeader.newBuilder().setRevision(revision).build();
  }
}
