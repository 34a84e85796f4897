package dev.witan.cli.bench;

import dev.witan.client.grpc.Connection;
import dev.witan.client.grpc.Rpc;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import io.grpc.Status.Code;
import java.util.List;
import java.util.concurrent.atomic.LongAdder;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.stream.KillSwitches;
import org.apache.pekko.stream.SharedKillSwitch;
import org.apache.pekko.stream.javadsl.Source;

/** Watchers that count their events, on one stream per connection. None is resumed. */
final class Watchers implements AutoCloseable {
  private final SharedKillSwitch end = KillSwitches.shared("watchers");
  private final LongAdder created = new LongAdder();
  private final LongAdder events = new LongAdder();
  private final Faults faults = new Faults();

  Watchers(int count, List<Connection> connections, WatchRequest create, ActorSystem<?> system) {
    var ended = new RpcError(Code.UNAVAILABLE, "the member ended the stream");
    int streams = Math.min(count, connections.size());
    for (int i = 0; i < streams; i++) {
      int share = count / streams + (i < count % streams ? 1 : 0);
      var requests = Source.repeat(create).take(share).concat(Source.never());
      var unused =
          connections.get(i).stream(Rpc.WATCH, requests, false)
              .via(end.flow())
              .runForeach(this::count, system)
              .whenComplete(
                  (done, failure) -> faults.add(failure == null ? ended : RpcError.of(failure)));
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
    end.shutdown();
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
