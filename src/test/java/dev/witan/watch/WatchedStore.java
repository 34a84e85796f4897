package dev.witan.watch;

import com.google.protobuf.ByteString;
import dev.witan.member.Keys;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.support.MemoryEngine;
import dev.witan.support.Stores;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.store.Command;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Queue;
import java.util.TreeMap;

/** A store with watches, whose executor is driven by hand, and a naive record of its events. */
final class WatchedStore {
  final Queue<Runnable> tasks = new ArrayDeque<>();
  final List<Long> pauses = new ArrayList<>();
  final WatchRegistry watches =
      new WatchRegistry(
          tasks::add,
          millis -> {
            pauses.add(millis);
            return tasks::add;
          });

  /** Every event there ever was, each with the value that it replaced. */
  final List<Event> history = new ArrayList<>();

  long revision = 1;
  private final NavigableMap<String, KeyValue> latest = new TreeMap<>();

  /** Its cache is so small that a watcher which lags reads from the engine. */
  private Store store = new Store(new MemoryEngine(), 2000);

  StoreView published() {
    return watches.views().latest();
  }

  void publish() {
    watches.publish(store.view());
    store.collect();
  }

  /** Writes the keys in one revision. */
  void put(Collection<String> keys) {
    revision++;
    var txn = TxnRequest.newBuilder();
    for (String key : keys) {
      PutRequest put = Keys.request(key);
      txn.addSuccess(RequestOp.newBuilder().setRequestPut(put));
      KeyValue old = latest.get(key);
      var next =
          (old == null ? KeyValue.newBuilder().setCreateRevision(revision) : old.toBuilder())
              .setKey(put.getKey())
              .setValue(put.getValue())
              .setModRevision(revision);
      latest.put(key, next.setVersion(next.getVersion() + 1).build());
      var event = Event.newBuilder().setKv(next);
      history.add((old == null ? event : event.setPrevKv(old)).build());
    }
    store.apply(Command.newBuilder().setTxn(txn).build()).orThrow();
  }

  void delete(String from, String to) {
    Map<String, KeyValue> doomed = latest.subMap(from, to);
    if (!doomed.isEmpty()) revision++;
    for (KeyValue old : doomed.values()) {
      history.add(
          Event.newBuilder()
              .setType(Event.EventType.DELETE)
              .setKv(KeyValue.newBuilder().setKey(old.getKey()).setModRevision(revision))
              .setPrevKv(old)
              .build());
    }
    doomed.clear();
    var request =
        DeleteRangeRequest.newBuilder()
            .setKey(ByteString.copyFromUtf8(from))
            .setRangeEnd(ByteString.copyFromUtf8(to));
    store.apply(Command.newBuilder().setDeleteRange(request).build()).orThrow();
  }

  /**
   * Publishes nothing, so that it can also stand for what a leader did in this member's absence.
   */
  void compact(long upTo) {
    if (upTo > Math.max(0, store.view().compactRevision()))
      store.apply(Keys.compaction(upTo)).orThrow();
    store.sweep();
  }

  void installSnapshot() {
    store = Stores.copyOf(store.view());
    publish();
  }

  void endGrace() {
    watches.tick(Long.MAX_VALUE);
  }

  void runTasks() {
    while (!tasks.isEmpty()) tasks.remove().run();
  }
}
