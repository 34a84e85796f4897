package dev.witan.client;

import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.SnapshotRequest;
import dev.witan.wire.etcd.SnapshotResponse;
import io.grpc.Status.Code;
import java.util.Optional;
import java.util.concurrent.TimeUnit;

/** A member's backup, fetched part by part. Any thread may close it, which fails the next part. */
public final class Download implements AutoCloseable {
  /**
   * Not a call's timeout, since a member measures its whole store before it sends the first part.
   */
  private static final int STALL_SECONDS = 120;

  private final Connection connection;
  private final Exchange<SnapshotResponse> exchange;

  Download(Connection connection, Exchange<SnapshotResponse> exchange) {
    this.connection = connection;
    this.exchange = exchange;
    exchange.send(SnapshotRequest.getDefaultInstance());
    exchange.halfClose();
  }

  /**
   * Blocks. Empty after the last part.
   *
   * @throws StepException if the member fails, or stalls
   */
  public Optional<SnapshotResponse> next() {
    var stalled = new RpcError(Code.UNAVAILABLE, "nothing came for " + STALL_SECONDS + " seconds");
    return connection.require(
        "fetch a backup",
        exchange
            .next()
            .handle(Connection::result)
            .toCompletableFuture()
            .completeOnTimeout(Result.failed(stalled), STALL_SECONDS, TimeUnit.SECONDS));
  }

  @Override
  public void close() {
    exchange.cancel("The download was closed");
  }
}
