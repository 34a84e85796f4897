package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Iterables;
import com.google.protobuf.Message;
import dev.witan.support.Rpc;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.WatchCancelRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** What one server's watch stream has said to each watcher, however it batched the events. */
final class WatchLog {
  private final Rpc.Exchange stream;
  private final Map<Long, List<Message>> heard = new TreeMap<>();

  /** The revision of each watcher's last event, or the largest there is once it was cut off. */
  private final Map<Long, Long> reached = new HashMap<>();

  WatchLog(Rpc server) {
    stream = server.open(WatchRequest.getDefaultInstance());
  }

  WatchResponse create(WatchCreateRequest request) {
    stream.send(WatchRequest.newBuilder().setCreateRequest(request).build());
    WatchResponse created = reply();
    reached.put(created.getWatchId(), 0L);
    return created;
  }

  void cancel(long id) {
    stream.send(
        WatchRequest.newBuilder()
            .setCancelRequest(WatchCancelRequest.newBuilder().setWatchId(id))
            .build());
  }

  /** Reads up to the next answer to a request. */
  WatchResponse reply() {
    while (true) {
      WatchResponse response = read();
      if (!record(response)) return response;
    }
  }

  /** Reads until the watcher has an event at this revision or a later one, or is cut off. */
  void awaitEvent(long id, long revision) {
    while (reached.get(id) < revision) {
      WatchResponse response = read();
      assertThat(record(response)).as("nothing asked for %s", response).isTrue();
    }
  }

  /** The events and cut-offs since the last call, by watch id. */
  Map<Long, List<Message>> drain() {
    var drained = new TreeMap<>(heard);
    heard.clear();
    return drained;
  }

  private WatchResponse read() {
    return (WatchResponse) Responses.withoutSender(stream.next(WatchResponse.class));
  }

  private boolean record(WatchResponse response) {
    List<Event> events = response.getEventsList();
    if (events.isEmpty() && response.getCompactRevision() == 0) return false;
    long id = response.getWatchId();
    List<Message> log = heard.computeIfAbsent(id, unused -> new ArrayList<>());
    if (events.isEmpty()) {
      log.add(response);
      reached.put(id, Long.MAX_VALUE);
      return true;
    }
    long last = Iterables.getLast(events).getKv().getModRevision();
    assertThat(events.get(0).getKv().getModRevision())
        .as("a response begins a revision")
        .isGreaterThan(reached.get(id));
    assertThat(response.getHeader().getRevision()).isGreaterThanOrEqualTo(last);
    log.addAll(events);
    reached.put(id, last);
    return true;
  }
}
