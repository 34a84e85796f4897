package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.auth.Access;
import dev.witan.store.auth.Rights;
import dev.witan.store.machine.MachineStates;
import dev.witan.store.values.ValueEngine;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.HashKVResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Lease;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;

/**
 * The store at one moment. It never changes, so any thread may read it. Its values are read through
 * an {@link Answer} or an {@link OpenView}, which keep a compaction from deleting them.
 */
public interface StoreView {
  long revision();

  long compactRevision();

  /**
   * The size of keys, values and history, until that is compacted and swept. The quota counts it.
   */
  long bytes();

  /** What {@link #bytes} would fall to if all history were compacted. */
  long liveBytes();

  /** What the index takes of the heap, with the leases and state machines. */
  long heapBytes();

  /** The same, with room for the deletion of every key. The heap's limit counts it. */
  long indexBytes();

  /** What {@link #indexBytes} would fall to if all history were compacted. */
  long liveIndexBytes();

  long versions();

  /**
   * The revision up to which compaction forgets the given share, from 0 to 1, of the retained
   * changes.
   */
  long revisionAfterOldest(double share);

  /**
   * Every change from the revision on, in the order applied. Those before {@link #compactRevision}
   * are gone, so a caller that needs them must check that first.
   */
  Iterator<KeyChange> changesFrom(long revision);

  /** The head with the events of the wanted changes. None may be compacted. */
  StoredAnswer events(
      WatchResponse head,
      long from,
      long through,
      Predicate<KeyChange> wanted,
      boolean withPrevious);

  /** A checksum of the retained history through a revision, or through the latest for 0. Slow. */
  Result<HashKVResponse> hashKv(long revision);

  /** A checksum of all that {@link OpenView#writeTo} writes. Slow, but it reads no value. */
  int hash();

  Optional<Lease> lease(long id);

  /** In order of id. */
  Iterable<Lease> leases();

  int leaseCount();

  /** In key order. */
  List<ByteString> keysOf(long lease);

  List<AlarmMember> alarms();

  Access access();

  MachineStates machines();

  /** Why the caller may not do what has this need, if it may not. */
  Optional<RpcError> refusal(Caller caller, Predicate<Rights> need);

  StoreView withoutTokenKey();

  /** Brief, since a range of many keys is worked out when its answer is read. */
  Result<Answer> range(RangeRequest request);

  /** For a transaction that holds no write. It runs when its answer is read. */
  Result<Answer> readTxn(TxnRequest request);

  /**
   * Empty if a later compaction has already deleted values of this view, or its store is closed.
   */
  Optional<OpenView> open(OpenView.Use use);

  /** Those of all views of its store. */
  OpenViews readers();

  ValueEngine engine();
}
