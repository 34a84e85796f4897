package dev.witan.bench;

import dev.witan.client.Connection;
import dev.witan.client.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;

/** Watchers that count their events, on one stream per connection. None is resumed. */
final class Watchers implements AutoCloseable {
  private final List<Runnable> cancels = new ArrayList<>();
  private final LongAdder created = new LongAdder();
  private final LongAdder events = new LongAdder();
  private final Faults faults = new Faults();

  Watchers(int count, List<Connection> connections, WatchRequest create) {
    int streams = Math.min(count, connections.size());
    for (int i = 0; i < streams; i++) {
      int share = count / streams + (i < count % streams ? 1 : 0);
      cancels.add(
          connections.get(i).stream(
              Rpc.WATCH, Collections.nCopies(share, create), this::count, faults::add));
    }
  }

  long created() {
    return created.sum();
  }

  long events() {
    return events.sum();
  }

  List<Figures.Fault> faults() {
    return faults.list();
  }

  @Override
  public void close() {
    cancels.forEach(Runnable::run);
  }

  private void count(WatchResponse response) {
    if (response.getCanceled()) {
      String reason =
          response.getCompactRevision() == 0
              ? response.getCancelReason()
              : "a watcher fell behind a compaction";
      faults.add(new RpcError(Code.ABORTED, reason));
    } else if (response.getCreated()) {
      created.increment();
    }
    events.add(response.getEventsCount());
  }
}
