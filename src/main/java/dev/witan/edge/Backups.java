package dev.witan.edge;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.protobuf.ByteString;
import dev.witan.store.Backup;
import dev.witan.store.StoreView;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.SnapshotResponse;
import io.grpc.Status.Code;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.apache.pekko.stream.OverflowStrategy;
import org.apache.pekko.stream.QueueOfferResult;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.stream.javadsl.SourceQueueWithComplete;

/** Streams backups. Each takes a thread and pins a view, so few may run, and none may stall. */
final class Backups {
  private static final int MAX_RUNNING = 4;
  private static final int BLOB_BYTES = 32 * 1024;
  private static final long STALL_SECONDS = 60;
  private static final RpcError BUSY =
      new RpcError(
          Code.RESOURCE_EXHAUSTED,
          "witan: %d backups are under way: wait for one to end".formatted(MAX_RUNNING));
  private static final RpcError STALLED =
      new RpcError(
          Code.ABORTED,
          "witan: the backup was not read for %d seconds: start it again".formatted(STALL_SECONDS));

  private final Semaphore running = new Semaphore(MAX_RUNNING);
  private final Executor blocking;

  Backups(Executor blocking) {
    this.blocking = blocking;
  }

  Source<SnapshotResponse, ?> stream(StoreView view) {
    return Source.<SnapshotResponse>queue(8, OverflowStrategy.backpressure())
        .mapMaterializedValue(
            queue -> {
              if (running.tryAcquire()) {
                blocking.execute(() -> send(view, queue));
              } else {
                queue.fail(new RpcException(BUSY));
              }
              return queue;
            });
  }

  private void send(StoreView view, SourceQueueWithComplete<SnapshotResponse> queue) {
    try {
      var blobs = new Blobs(queue, Backup.writeContent(view, OutputStream.nullOutputStream()));
      var content =
          new HashingOutputStream(Hashing.sha256(), new BufferedOutputStream(blobs, BLOB_BYTES));
      Backup.writeContent(view, content);
      content.flush();
      blobs.offer(ByteString.copyFrom(content.hash().asBytes()));
      queue.complete();
    } catch (IOException e) {
      queue.fail(new RpcException(STALLED));
    } catch (RuntimeException | Error fault) {
      // The client would wait for good.
      queue.fail(fault);
    } finally {
      running.release();
    }
  }

  private static final class Blobs extends OutputStream {
    private final SourceQueueWithComplete<SnapshotResponse> queue;
    private long remaining;

    Blobs(SourceQueueWithComplete<SnapshotResponse> queue, long size) {
      this.queue = queue;
      remaining = size;
    }

    @Override
    public void write(int single) throws IOException {
      write(new byte[] {(byte) single}, 0, 1);
    }

    @Override
    public void write(byte[] bytes, int offset, int length) throws IOException {
      for (int sent = 0; sent < length; sent += BLOB_BYTES) {
        int size = Math.min(BLOB_BYTES, length - sent);
        remaining -= size;
        offer(ByteString.copyFrom(bytes, offset + sent, size));
      }
    }

    void offer(ByteString blob) throws IOException {
      var response =
          SnapshotResponse.newBuilder()
              .setRemainingBytes(remaining)
              .setBlob(blob)
              .setVersion(MaintenanceService.ETCD_VERSION)
              .build();
      try {
        if (!queue
            .offer(response)
            .toCompletableFuture()
            .get(STALL_SECONDS, TimeUnit.SECONDS)
            .equals(QueueOfferResult.enqueued())) throw new IOException("The client has gone");
      } catch (ExecutionException | InterruptedException | TimeoutException e) {
        throw new IOException(e);
      }
    }
  }
}
