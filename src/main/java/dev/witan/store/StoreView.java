package dev.witan.store;

import dev.witan.wire.Result;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.io.IOException;
import java.io.OutputStream;

/** The store at one moment. It never changes, so any thread may read it for as long as it likes. */
public interface StoreView {
  long revision();

  long compactRevision();

  /** Roughly the heap taken by keys, values and history, until that is compacted and swept. */
  long bytes();

  Result<RangeResponse> range(RangeRequest request);

  /** Runs a transaction that holds no write. */
  Result<TxnResponse> readTxn(TxnRequest request);

  /** Saves the store for {@link Store#readFrom}. Equal stores give equal bytes. */
  void writeTo(OutputStream out) throws IOException;
}
