package dev.witan.store;

import com.google.protobuf.ByteString;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.HashKVResponse;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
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

/** The store at one moment. It never changes, so any thread may read it for as long as it likes. */
public interface StoreView {
  long revision();

  long compactRevision();

  /** Roughly the heap taken by keys, values and history, until that is compacted and swept. */
  long bytes();

  /** What {@link #bytes} would fall to if all history were compacted. */
  long liveBytes();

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

  /** A checksum of the retained history through a revision, or through the latest for 0. Slow. */
  Result<HashKVResponse> hashKv(long revision);

  /** A checksum of all that {@link #writeTo} writes. Slow. */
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

  Result<RangeResponse> range(RangeRequest request);

  /** Runs a transaction that holds no write. */
  Result<TxnResponse> readTxn(TxnRequest request);

  /** Saves the store for {@link Store#readFrom}. Equal stores give equal bytes. */
  void writeTo(OutputStream out) throws IOException;
}
