package dev.witan.interop;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.store.kv.StoreErrors;
import dev.witan.support.Rpc;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.WatchCancelRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchCreateRequest.FilterType;
import dev.witan.wire.etcd.WatchResponse;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;

/** Sends the same random requests to two empty stores, and fails at the first difference. */
final class Differential {
  /** A watcher whose id is in use, and the compact revision when it was made. */
  private record Watcher(WatchCreateRequest request, long compacted) {
    ByteString firstKey() {
      return request.getKey().isEmpty() ? ByteString.copyFrom(new byte[1]) : request.getKey();
    }

    /** etcd 3.4 loses the deletes at the compact revision. */
    boolean mayMiss(Message heard) {
      return heard instanceof Event event
          && event.getType() == Event.EventType.DELETE
          && event.getKv().getModRevision() == compacted;
    }
  }

  private final Rpc etcd;
  private final Rpc witan;
  private final WatchLog etcdsWatches;
  private final WatchLog witansWatches;
  private final Map<Long, Watcher> watchers = new TreeMap<>();
  private final Set<RpcError> refusals = new HashSet<>();
  private final Set<String> watchOutcomes = new HashSet<>();
  private long revision = 1;
  private long compacted;
  private String step = "";

  Differential(Rpc etcd, Rpc witan) {
    this.etcd = etcd;
    this.witan = witan;
    etcdsWatches = new WatchLog(etcd);
    witansWatches = new WatchLog(witan);
  }

  void run(long seed, int count) {
    var requests = new Requests(seed);
    for (int i = 0; i < count; i++) {
      Message request = requests.next(revision, compacted, List.copyOf(watchers.keySet()));
      step =
          "seed %d, request %d, a %s:%n%s"
              .formatted(seed, i, request.getClass().getSimpleName(), request);
      if (request instanceof WatchCreateRequest create) {
        create(create);
      } else if (request instanceof WatchCancelRequest cancel) {
        cancel(cancel.getWatchId());
      } else if (request instanceof CompactionRequest compaction) {
        // Otherwise the servers' speed would decide who is cut off.
        compareEvents();
        if (call(request) instanceof Result.Ok) compacted = compaction.getRevision();
      } else {
        call(request);
      }
    }
    compareEvents();
    assertThatTheRunWasVaried(count);
  }

  private Result<Message> call(Message request) {
    Result<Message> expected =
        etcd.call(request).map(response -> Responses.normalise(request, response));
    Result<Message> actual =
        witan.call(request).map(response -> Responses.normalise(request, response));
    assertThat(actual).as("%s", step).isEqualTo(expected);
    if (expected instanceof Result.Ok<Message> ok) revision = Responses.revision(ok.value());
    if (expected instanceof Result.Failed<Message> failed) refusals.add(failed.error());
    return expected;
  }

  private void create(WatchCreateRequest request) {
    WatchResponse expected = etcdsWatches.create(request);
    assertThat(witansWatches.create(request)).as("%s", step).isEqualTo(expected);
    if (expected.getCanceled()) {
      watchOutcomes.add(expected.getCancelReason());
    } else {
      watchers.put(expected.getWatchId(), new Watcher(request, compacted));
    }
  }

  private void cancel(long id) {
    compareEvents();
    etcdsWatches.cancel(id);
    witansWatches.cancel(id);
    // An unknown id gets silence. An answer to it would be taken for a later one, and differ.
    if (watchers.remove(id) != null)
      assertThat(witansWatches.reply()).as("%s", step).isEqualTo(etcdsWatches.reply());
  }

  /**
   * etcd 3.4's progress responses may overtake events. So every watcher's first key is put and then
   * deleted, and a watcher that has heard of that has heard all.
   */
  private void compareEvents() {
    var puts = TxnRequest.newBuilder();
    var deletes = TxnRequest.newBuilder();
    for (ByteString key : watchers.values().stream().map(Watcher::firstKey).distinct().toList()) {
      puts.addSuccessBuilder().getRequestPutBuilder().setKey(key);
      deletes.addSuccessBuilder().getRequestDeleteRangeBuilder().setKey(key);
    }
    call(puts.build());
    call(deletes.build());
    watchers.forEach(
        (id, watcher) -> {
          long last =
              watcher.request.getFiltersList().contains(FilterType.NODELETE)
                  ? revision - 1
                  : revision;
          if (watcher.request.getStartRevision() > last) return;
          etcdsWatches.awaitEvent(id, last);
          witansWatches.awaitEvent(id, last);
        });
    Map<Long, List<Message>> expected = etcdsWatches.drain();
    Map<Long, List<Message>> actual = witansWatches.drain();
    assertThat(actual.keySet())
        .as("who heard something before %s", step)
        .isEqualTo(expected.keySet());
    expected.forEach((id, heard) -> compare(watchers.get(id), actual.get(id), heard));
  }

  private void compare(Watcher watcher, List<Message> actual, List<Message> expected) {
    actual.removeIf(watcher::mayMiss);
    expected.removeIf(watcher::mayMiss);
    assertThat(actual)
        .as("what %s heard before %s", watcher, step)
        .containsExactlyElementsOf(expected);
    for (Message heard : expected) {
      watchOutcomes.add(
          heard instanceof Event event
              ? event.getType() + (event.hasPrevKv() ? " with prev_kv" : "")
              : "compacted");
    }
  }

  private void assertThatTheRunWasVaried(int count) {
    assertThat(revision).as("the revision reached").isGreaterThan(count / 5);
    assertThat(refusals)
        .as("the refusals provoked")
        .containsExactlyInAnyOrder(
            StoreErrors.EMPTY_KEY,
            StoreErrors.KEY_NOT_FOUND,
            StoreErrors.VALUE_PROVIDED,
            StoreErrors.LEASE_PROVIDED,
            StoreErrors.TOO_MANY_OPS,
            StoreErrors.DUPLICATE_KEY,
            StoreErrors.COMPACTED,
            StoreErrors.FUTURE_REVISION,
            StoreErrors.LEASE_NOT_FOUND,
            StoreErrors.LEASE_EXISTS,
            StoreErrors.LEASE_TTL_TOO_LARGE);
    assertThat(watchOutcomes)
        .as("what watchers were told")
        .containsExactlyInAnyOrder(
            "PUT",
            "PUT with prev_kv",
            "DELETE",
            "DELETE with prev_kv",
            "compacted",
            "mvcc: watcher range is empty",
            "mvcc: duplicate watch ID provided on the WatchStream");
  }
}
