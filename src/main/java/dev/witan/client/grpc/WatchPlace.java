package dev.witan.client.grpc;

import dev.witan.wire.ErrorDetails;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchProgressRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.time.Duration;
import org.apache.pekko.stream.javadsl.Source;

/** Where one watch resumes on its next stream, so that nothing is lost or repeated. */
public final class WatchPlace {
  /** Keeps the place of a quiet watch ahead of compaction. */
  private static final Duration PROGRESS_INTERVAL = Duration.ofSeconds(1);

  private static final WatchRequest PROGRESS =
      WatchRequest.newBuilder()
          .setProgressRequest(WatchProgressRequest.getDefaultInstance())
          .build();

  private final WatchCreateRequest watch;
  private long next;

  public WatchPlace(WatchCreateRequest watch) {
    this.watch = watch;
    next = watch.getStartRevision();
  }

  /** The first revision that has yet to be seen. */
  public synchronized long next() {
    return next;
  }

  /** One try at the watch from here on. The place moves as the responses pass. */
  public Source<WatchResponse, ?> open(Backend backend) {
    return open(backend, backend.failsOver());
  }

  /** With {@code progress}, the place also moves while the keys are quiet. */
  public Source<WatchResponse, ?> open(Backend backend, boolean progress) {
    Source<WatchRequest, ?> first =
        Source.single(
            WatchRequest.newBuilder()
                .setCreateRequest(watch.toBuilder().setStartRevision(next()))
                .build());
    return backend.stream(
            Rpc.WATCH,
            progress
                ? first.concat(Source.tick(PROGRESS_INTERVAL, PROGRESS_INTERVAL, PROGRESS))
                : first)
        .map(
            response -> {
              advance(response);
              return response;
            });
  }

  private static RpcError whyCancelled(WatchResponse response) {
    if (response.getCompactRevision() != 0)
      return RpcError.etcd(Code.OUT_OF_RANGE, "mvcc: required revision has been compacted")
          .because(RpcError.Reason.COMPACTED);
    var error = new RpcError(Code.FAILED_PRECONDITION, response.getCancelReason());
    return response.getWitanReason().isEmpty()
        ? StatusErrors.fromEtcd(error)
        : ErrorDetails.withReason(error, response.getWitanReason());
  }

  private synchronized void advance(WatchResponse response) {
    if (response.getCanceled()) throw new RpcException(whyCancelled(response));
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
