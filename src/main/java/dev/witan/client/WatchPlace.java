package dev.witan.client;

import dev.witan.client.Backend.CallException;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchProgressRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.time.Duration;

/** Where one watch resumes on its next stream, so that nothing is lost or repeated. */
final class WatchPlace {
  /** Keeps the place of a quiet watch ahead of compaction. */
  static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(1);

  static final WatchRequest PROGRESS =
      WatchRequest.newBuilder()
          .setProgressRequest(WatchProgressRequest.getDefaultInstance())
          .build();

  private final WatchCreateRequest watch;
  private long next;

  WatchPlace(WatchCreateRequest watch) {
    this.watch = watch;
    next = watch.getStartRevision();
  }

  /** The first revision that has yet to be seen. */
  synchronized long next() {
    return next;
  }

  /** The first request of a stream. */
  synchronized WatchRequest opening() {
    return WatchRequest.newBuilder()
        .setCreateRequest(watch.toBuilder().setStartRevision(next))
        .build();
  }

  /**
   * @throws CallException if the member has cancelled the watch
   */
  synchronized void advance(WatchResponse response) {
    if (response.getCanceled()) {
      String reason =
          response.getCompactRevision() != 0
              ? "etcdserver: mvcc: required revision has been compacted"
              : response.getCancelReason();
      throw new CallException(new RpcError(Code.FAILED_PRECONDITION, reason), true);
    }
    int events = response.getEventsCount();
    long after = response.getHeader().getRevision() + 1;
    // A response holds whole revisions, unless it is a fragment.
    if (events > 0)
      next =
          response.getEvents(events - 1).getKv().getModRevision()
              + (response.getFragment() ? 0 : 1);
    else if (!response.getCreated()) next = Math.max(next, after);
    else if (next == 0) next = after;
  }
}
