package dev.witan.edge.service;

import static java.util.concurrent.CompletableFuture.completedFuture;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.protobuf.ByteString;
import dev.witan.store.Backup;
import dev.witan.store.etcd.EtcdFile;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.wire.Release;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.SnapshotResponse;
import io.grpc.Status.Code;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.concurrent.CancellationException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Supplier;
import org.apache.pekko.stream.OverflowStrategy;
import org.apache.pekko.stream.QueueOfferResult;
import org.apache.pekko.stream.javadsl.Source;
import org.apache.pekko.stream.javadsl.SourceQueueWithComplete;

/** Streams backups. Each takes a thread and pins a view, so few may run, and none may stall. */
public final class BackupStreams {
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

  public BackupStreams(Executor blocking) {
    this.blocking = blocking;
  }

  /** The view is opened only once the stream runs, which one that is dropped never does. */
  Source<SnapshotResponse, ?> stream(Supplier<StoreView> latest) {
    return Source.<SnapshotResponse>queue(8, OverflowStrategy.backpressure())
        .mapMaterializedValue(
            queue -> {
              if (running.tryAcquire()) {
                blocking.execute(() -> send(latest, queue));
              } else {
                queue.fail(new RpcException(BUSY));
              }
              return queue;
            });
  }

  private static OpenView open(Supplier<StoreView> latest) {
    // A compaction may overtake one view, but hardly the next as well.
    return Backup.open(latest.get())
        .or(() -> Backup.open(latest.get()))
        .orElseThrow(() -> new RpcException(StoreErrors.STORE_CLOSED));
  }

  private void send(Supplier<StoreView> latest, SourceQueueWithComplete<SnapshotResponse> queue) {
    try (OpenView view = open(latest)) {
      var file = new EtcdFile(view);
      var blobs = new Blobs(queue, view, file.bytes());
      var content =
          new HashingOutputStream(Hashing.sha256(), new BufferedOutputStream(blobs, BLOB_BYTES));
      file.writeTo(content);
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
    private final OpenView view;
    private volatile Future<?> awaited = completedFuture(true);
    private long remaining;

    Blobs(SourceQueueWithComplete<SnapshotResponse> queue, OpenView view, long bytes) {
      this.queue = queue;
      this.view = view;
      // The thread has the view in hand for as long as it waits for the client.
      view.whenEnded(() -> awaited.cancel(false));
      remaining = bytes;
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
              .setVersion(Release.ETCD_VERSION)
              .build();
      var taken = new CompletableFuture<Boolean>();
      awaited = taken;
      view.requireOpen();
      var unused =
          queue
              .offer(response)
              .whenComplete(
                  (result, failure) -> taken.complete(QueueOfferResult.enqueued().equals(result)));
      try {
        if (!taken.get(STALL_SECONDS, TimeUnit.SECONDS))
          throw new IOException("The client has gone");
      } catch (CancellationException ended) {
        view.requireOpen();
        throw ended;
      } catch (ExecutionException | InterruptedException | TimeoutException e) {
        throw new IOException(e);
      }
    }
  }
}
