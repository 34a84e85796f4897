package dev.witan.watch;

import static dev.witan.member.replica.Checker.require;

import com.google.common.collect.HashMultiset;
import com.google.common.collect.Multiset;
import dev.witan.store.auth.Access;
import dev.witan.store.kv.Answer;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.WatchCancelRequest;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchProgressRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.TreeMap;

/** Reads a stream as its stage would, and holds each response to the store's naive history. */
final class WatchClient {
  private final class Watch {
    final WatchCreateRequest request;
    final long start;
    boolean cancelAsked;
    long heard;

    /** How much of the history has been delivered or passed over. */
    private int position;

    Watch(WatchCreateRequest request) {
      this.request = request;
      start =
          request.getStartRevision() > 0
              ? request.getStartRevision()
              : store.published().revision() + 1;
      heard = start - 1;
    }

    Optional<Event> due() {
      while (position < store.history.size() && !wants(store.history.get(position))) position++;
      return position < store.history.size()
          ? Optional.of(store.history.get(position))
          : Optional.empty();
    }

    boolean hasAllThrough(long revision) {
      return due().filter(event -> revisionOf(event) <= revision).isEmpty();
    }

    private boolean wants(Event event) {
      String key = event.getKv().getKey().toStringUtf8();
      String from = request.getKey().toStringUtf8();
      String to = request.getRangeEnd().toStringUtf8();
      boolean inRange =
          to.isEmpty()
              ? key.equals(from)
              : from.compareTo(key) <= 0 && (to.equals("\0") || key.compareTo(to) < 0);
      var filter =
          event.getType() == Event.EventType.PUT
              ? WatchCreateRequest.FilterType.NOPUT
              : WatchCreateRequest.FilterType.NODELETE;
      return inRange && revisionOf(event) >= start && !request.getFiltersList().contains(filter);
    }
  }

  final WatchStream stream;
  final Multiset<String> seen = HashMultiset.create();
  int wakes;

  private final WatchedStore store;
  private final Queue<Watch> asked = new ArrayDeque<>();
  private final Map<Long, Watch> live = new TreeMap<>();
  private Watch fragmented;

  /** False from an empty poll to the next wake or request, so that a lost wake-up shows. */
  private boolean mayPoll;

  WatchClient(WatchedStore store) {
    this.store = store;
    var options =
        new WatchStream.Options(
            revision -> ResponseHeader.newBuilder().setRevision(revision).build(),
            100,
            now -> Result.ok(Access.MEMBER));
    stream =
        new WatchStream(
            store.watches,
            options,
            () -> {
              wakes++;
              mayPoll = true;
            });
  }

  List<Long> ids() {
    return List.copyOf(live.keySet());
  }

  void create(WatchCreateRequest.Builder request) {
    asked.add(new Watch(request.build()));
    send(WatchRequest.newBuilder().setCreateRequest(request));
  }

  void cancel(long id) {
    live.get(id).cancelAsked = true;
    send(
        WatchRequest.newBuilder().setCancelRequest(WatchCancelRequest.newBuilder().setWatchId(id)));
  }

  void askProgress() {
    send(WatchRequest.newBuilder().setProgressRequest(WatchProgressRequest.getDefaultInstance()));
  }

  void progressInterval() {
    stream.notifyIdle();
    mayPoll = true;
  }

  private void send(WatchRequest.Builder request) {
    stream.handle(request.build());
    mayPoll = true;
  }

  void read(int polls) {
    for (int i = 0; i < polls && mayPoll; i++) {
      mayPoll = false;
      Answer response = stream.poll();
      if (response == null) continue;
      mayPoll = true;
      check((WatchResponse) response.toMessage());
    }
  }

  void catchUp() {
    for (int turn = 0; mayPoll || !store.tasks.isEmpty(); turn++) {
      require(turn < 100_000, "a stream never came to rest");
      store.runTasks();
      read(1);
    }
    require(asked.isEmpty() && fragmented == null, "a response is missing");
    require(
        live.values().stream().allMatch(watch -> watch.hasAllThrough(store.published().revision())),
        "an event never came");
  }

  private void check(WatchResponse response) {
    long id = response.getWatchId();
    Watch watch = live.get(id);
    require(
        fragmented == null || (fragmented == watch && response.getEventsCount() > 0),
        "fragments were interrupted");
    if (response.getCreated()) {
      require(
          !response.getCanceled() && live.put(id, asked.remove()) == null,
          "a watch got no id of its own");
    } else if (response.getCanceled()) {
      live.remove(id);
      seen.add(response.getCompactRevision() > 0 ? "compacted" : "cancelled");
      require(
          response.getCompactRevision() > 0
              ? watch.start < response.getCompactRevision()
                  && response.getCompactRevision() <= store.published().compactRevision()
              : watch.cancelAsked,
          "a watch was ended without cause");
    } else if (response.getEventsCount() > 0) {
      checkEvents(watch, response);
    } else {
      checkProgress(
          watch == null ? live.values() : List.of(watch), response.getHeader().getRevision());
      require(
          watch == null ? id == -1 : watch.request.getProgressNotify(), "progress came unasked");
      seen.add(watch == null ? "progress" : "notification");
    }
  }

  private void checkProgress(Collection<Watch> watches, long revision) {
    require(revision <= store.published().revision(), "progress ran ahead of the store");
    for (Watch watch : watches) {
      require(watch.hasAllThrough(revision), "progress overtook an event");
      // A client resumes just after it, and would be sent events that it has or never wanted.
      require(revision >= watch.heard, "progress went backwards");
      watch.heard = revision;
    }
  }

  private void checkEvents(Watch watch, WatchResponse response) {
    for (Event event : response.getEventsList()) {
      Event due = watch.due().orElseThrow(() -> new AssertionError("an event was repeated"));
      boolean previousGone =
          !event.hasPrevKv() && revisionOf(event) <= store.published().compactRevision();
      require(
          event.equals(
              watch.request.getPrevKv() && !previousGone
                  ? due
                  : due.toBuilder().clearPrevKv().build()),
          "an event was lost, repeated, reordered or altered");
      watch.position++;
      watch.heard = revisionOf(event);
    }
    require(response.getHeader().getRevision() >= watch.heard, "a header was behind its events");
    require(
        response.getFragment() ? watch.request.getFragment() : watch.hasAllThrough(watch.heard),
        "a revision was split");
    fragmented = response.getFragment() ? watch : null;
    seen.add(response.getFragment() ? "fragment" : "events");
  }

  private static long revisionOf(Event event) {
    return event.getKv().getModRevision();
  }
}
