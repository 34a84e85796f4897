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

  /** The size of the keys, values and retained history. */
  long bytes();

  Result<RangeResponse> range(RangeRequest request);

  /** Runs a transaction that holds no write. */
  Result<TxnResponse> readTxn(TxnRequest request);

  void writeTo(OutputStream out) throws IOException;
}
