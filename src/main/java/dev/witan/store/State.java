package dev.witan.store;

import com.google.protobuf.ByteString;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.ResponseOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Everything the store holds, compacted history that is not yet swept included. */
record State(Node keys, ChangeLog changes, long revision, long compactRevision, long bytes)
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
  public void writeTo(OutputStream out) throws IOException {
    StoreCodec.write(this, out);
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
