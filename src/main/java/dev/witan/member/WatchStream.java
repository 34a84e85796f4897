package dev.witan.member;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.CodedOutputStream;
import dev.witan.member.Watcher.Span;
import dev.witan.store.KeyRange;
import dev.witan.store.StoreErrors;
import dev.witan.store.StoreView;
import dev.witan.wire.etcd.Event;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One client's stream of watches, in etcd's protocol. One thread at a time feeds it requests and
 * polls it for responses, and it calls {@code wake} from any thread when polling may pay again.
 */
public final class WatchStream {
  private static final long NO_WATCH = -1;
  private static final int MAX_QUEUED = 64;

  /**
   * What the door decides.
   *
   * @param header completes a header for a revision
   * @param fragmentBytes the size from which a response is cut up, for watchers that allow it
   */
  public record Options(LongFunction<ResponseHeader> header, int fragmentBytes) {}

  /** The watchers with something to read, in turn. Guarded by {@link Watches}. */
  final Set<Watcher> behind = new LinkedHashSet<>();

  private final Watches watches;
  private final Options options;
  private final Runnable wake;
  private final Map<Long, Watcher> watchers = new HashMap<>();

  /** The ids of watchers that compaction ended. As in etcd, they are in use until cancelled. */
  private final Set<Long> cutOff = new HashSet<>();

  private final Queue<WatchResponse> queued = new ArrayDeque<>();
  private long nextId;
  private int progressRequests;
  private long progressWanted;

  public WatchStream(Watches watches, Options options, Runnable wake) {
    this.watches = watches;
    this.options = options;
    this.wake = wake;
  }

  /** A client that asks without reading is made to wait. */
  public boolean takesRequests() {
    return queued.size() < MAX_QUEUED;
  }

  public void handle(WatchRequest request) {
    if (request.hasCreateRequest()) create(request.getCreateRequest());
    if (request.hasCancelRequest()) cancel(request.getCancelRequest().getWatchId());
    if (request.hasProgressRequest()) {
      progressRequests = Math.min(progressRequests + 1, MAX_QUEUED);
      progressWanted = latest().revision();
    }
  }

  public @Nullable WatchResponse poll() {
    if (queued.isEmpty()) readNext();
    if (progressRequests > 0 && takesRequests()) answerProgress();
    return queued.poll();
  }

  /** To be called once every progress interval. */
  public void notifyIdle() {
    if (!queued.isEmpty()) return;
    synchronized (watches) {
      long told = watches.told();
      for (Watcher watcher : watchers.values()) {
        boolean idle =
            !watcher.heardSinceTick && watcher.unread == null && watcher.startRevision <= told + 1;
        if (idle && watcher.request.getProgressNotify())
          queued.add(response(watcher.id, told).build());
        watcher.heardSinceTick = false;
      }
    }
  }

  public void close() {
    watchers.values().forEach(watches::remove);
    watchers.clear();
  }

  void wake() {
    wake.run();
  }

  private void create(WatchCreateRequest request) {
    StoreView now = latest();
    KeyRange range =
        KeyRange.of(
            request.getKey().isEmpty() ? KeyRange.OPEN_END : request.getKey(),
            request.getRangeEnd());
    Optional<String> refusal = refusal(request, range);
    if (refusal.isPresent()) {
      queued.add(
          response(NO_WATCH, now.revision())
              .setCreated(true)
              .setCanceled(true)
              .setCancelReason(refusal.get())
              .build());
      return;
    }
    var watcher =
        new Watcher(
            request.getWatchId() != 0 ? request.getWatchId() : freeId(), this, request, range, now);
    queued.add(response(watcher.id, now.revision()).setCreated(true).build());
    watchers.put(watcher.id, watcher);
    watches.add(watcher);
  }

  private Optional<String> refusal(WatchCreateRequest request, KeyRange range) {
    if (request.getStartRevision() < 0) return Optional.of(StoreErrors.COMPACTED.message());
    if (range.isEmpty()) return Optional.of("mvcc: watcher range is empty");
    if (request.getWatchId() != 0 && isInUse(request.getWatchId()))
      return Optional.of("mvcc: duplicate watch ID provided on the WatchStream");
    if (request.getWatchId() == NO_WATCH)
      return Optional.of("witan: watch ID -1 stands for all watchers: choose another");
    return Optional.empty();
  }

  private long freeId() {
    while (isInUse(nextId)) nextId++;
    return nextId++;
  }

  private boolean isInUse(long id) {
    return watchers.containsKey(id) || cutOff.contains(id);
  }

  private void cancel(long id) {
    if (cutOff.remove(id)) queued.add(response(id, latest().revision()).setCanceled(true).build());
    Watcher watcher = watchers.get(id);
    if (watcher != null) end(watcher, response(id, latest().revision()));
  }

  private void end(Watcher watcher, WatchResponse.Builder last) {
    watchers.remove(watcher.id);
    watches.remove(watcher);
    queued.add(last.setCanceled(true).build());
  }

  private void readNext() {
    Watcher watcher;
    Span span;
    synchronized (watches) {
      if (behind.isEmpty()) return;
      watcher = behind.iterator().next();
      behind.remove(watcher);
      span = requireNonNull(watcher.unread);
      watcher.unread = null;
    }
    StoreView view = watches.views().holding(span.from(), watcher.compactedAtStart);
    if (span.from() < view.compactRevision()) {
      cutOff.add(watcher.id);
      end(watcher, response(watcher.id, 0).setCompactRevision(view.compactRevision()));
      return;
    }
    Watcher.Read read = watcher.read(view, span);
    watches.tell(watcher, read.nextRevision(), span.through());
    if (read.events().isEmpty()) {
      // Others get the thread before the search goes on.
      wake();
    } else {
      watcher.heardSinceTick = true;
      queueEvents(watcher, read.events(), read.nextRevision() - 1);
    }
  }

  private void queueEvents(Watcher watcher, List<Event> events, long revision) {
    WatchResponse.Builder piece = response(watcher.id, revision);
    long bytes = 0;
    for (Event event : events) {
      long size = CodedOutputStream.computeMessageSize(WatchResponse.EVENTS_FIELD_NUMBER, event);
      if (watcher.request.getFragment() && bytes > 0 && bytes + size >= options.fragmentBytes()) {
        queued.add(piece.setFragment(true).build());
        piece = response(watcher.id, revision);
        bytes = 0;
      }
      piece.addEvents(event);
      bytes += size;
    }
    queued.add(piece.build());
  }

  /** Clients resume every watch after the revision given, so it must be exactly where all are. */
  private void answerProgress() {
    long told;
    synchronized (watches) {
      if (!behind.isEmpty()) return;
      told = watches.told();
    }
    long lastStart =
        watchers.values().stream()
            .mapToLong(watcher -> watcher.startRevision)
            .max()
            .orElse(Long.MAX_VALUE);
    if (lastStart > latest().revision() + 1) {
      progressRequests = 0;
    } else if (told < Math.max(progressWanted, lastStart - 1)) {
      watches.afterFollowing(wake);
    } else {
      for (; progressRequests > 0; progressRequests--) queued.add(response(NO_WATCH, told).build());
    }
  }

  private StoreView latest() {
    return watches.views().latest();
  }

  private WatchResponse.Builder response(long id, long revision) {
    return WatchResponse.newBuilder().setHeader(options.header().apply(revision)).setWatchId(id);
  }
}
