package dev.witan.watch;

import static java.util.Objects.requireNonNull;

import com.google.common.base.CaseFormat;
import com.google.protobuf.ByteString;
import dev.witan.store.auth.Access;
import dev.witan.store.auth.Rights;
import dev.witan.store.index.KeyRange;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.store.kv.StoredAnswer;
import dev.witan.watch.Watcher.Span;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Caller;
import io.grpc.Status.Code;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Queue;
import java.util.Set;
import java.util.function.LongFunction;
import org.jspecify.annotations.Nullable;

/**
 * One client's stream of watches, in etcd's protocol. One thread at a time feeds it requests and
 * polls it for responses, and it calls {@code wake} from any thread when polling may pay again.
 */
public final class WatchStream {
  /** Unavailable, so that the client creates its watches again on a new stream. */
  static final RpcError PERMISSION_LOST =
      new RpcError(
          Code.UNAVAILABLE,
          "witan: a watch on this stream lost its permission: create the watches again to learn which");

  private static final long NO_WATCH = -1;
  private static final int MAX_QUEUED = 64;
  private static final int MAX_CUT_OFF = 256;

  /**
   * What the edge decides.
   *
   * @param header completes a header for a revision
   * @param fragmentBytes the size from which a response is cut up, for watchers that allow it
   */
  public record Options(
      LongFunction<ResponseHeader> header, int fragmentBytes, Admission admission) {}

  /** Answers for the stream's client. By default nothing is limited. */
  public interface Admission {
    /** Asked at each new watch, since a token may expire. */
    Result<Caller> identify(StoreView now);

    /** What the caller needs besides read on the watched keys, for as long as it watches. */
    default boolean permits(Rights rights) {
      return true;
    }

    /** Takes room for a watcher, or says why there is none. */
    default Optional<RpcError> reserve(WatchCreateRequest request) {
      return Optional.empty();
    }

    default void release(WatchCreateRequest request) {}

    /** Whether a cancelled watch is also told its reason as a field. */
    default boolean wantsErrorDetails() {
      return false;
    }

    /** Whether events may be read now. If not, the task is run when it pays to ask again. */
    default boolean hasRoom(Runnable wake) {
      return true;
    }

    /**
     * Whether the client tells its program why a running watch was cancelled. etcd's Go client does
     * so only for a watch that is refused at its creation. So its whole stream is ended, and it
     * resumes each watch by itself.
     */
    default boolean readsCancelReasons() {
      return true;
    }
  }

  /** The watchers with something to read, in turn. Guarded by {@link WatchRegistry}. */
  final Set<Watcher> behind = new LinkedHashSet<>();

  private final WatchRegistry watches;
  private final Options options;
  private final Runnable wake;
  private final Map<Long, Watcher> watchers = new HashMap<>();

  /** The ids of watchers that compaction ended. As in etcd, they are in use until cancelled. */
  private final Set<Long> cutOff = new LinkedHashSet<>();

  private final Queue<WatchResponse> queued = new ArrayDeque<>();

  /** The users and roles by which the watchers were last judged. */
  private Access judgedBy;

  /** The response that is being sent in fragments, between which nothing else may come. */
  private @Nullable StoredAnswer fragmented;

  private long nextId;
  private int progressRequests;
  private long progressWanted;

  /** If the stream is to end for a lost permission: the revision to tell the others of first. */
  private OptionalLong endAfter = OptionalLong.empty();

  private boolean ended;

  public WatchStream(WatchRegistry watches, Options options, Runnable wake) {
    this.watches = watches;
    this.options = options;
    this.wake = wake;
    judgedBy = latest().access();
  }

  public static boolean mayWatch(Rights rights, WatchCreateRequest request) {
    return rights.mayRead(firstKey(request), request.getRangeEnd());
  }

  /** A client that asks without reading is made to wait. */
  public boolean takesRequests() {
    return queued.size() < MAX_QUEUED;
  }

  public void handle(WatchRequest request) {
    if (ended) return;
    if (request.hasCreateRequest()) create(request.getCreateRequest());
    if (request.hasCancelRequest()) cancel(request.getCancelRequest().getWatchId());
    if (request.hasProgressRequest()) {
      progressRequests = Math.min(progressRequests + 1, MAX_QUEUED);
      progressWanted = latest().revision();
    }
  }

  /**
   * The next {@link WatchResponse}, as an open answer.
   *
   * @throws RpcException if the rest of a fragmented response cannot be given
   */
  public @Nullable Answer poll() {
    endForbidden(latest());
    Answer events = fragmented == null && queued.isEmpty() ? readNext() : null;
    if (fragmented != null) return nextFragment(fragmented);
    if (events != null) return events;
    // Progress for all would move the dropped watcher past events that it never got.
    if (endAfter.isPresent()) endOnceTold(endAfter.getAsLong());
    else if (progressRequests > 0 && takesRequests()) answerProgress();
    WatchResponse next = queued.poll();
    return next == null ? null : Answer.of(next);
  }

  /** Whether it has given its last response, and is to fail with {@link #PERMISSION_LOST}. */
  boolean hasEnded() {
    return ended && queued.isEmpty() && fragmented == null;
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
    if (fragmented != null) fragmented.close();
    watchers.values().forEach(this::drop);
    watchers.clear();
  }

  void wake() {
    wake.run();
  }

  private void create(WatchCreateRequest request) {
    StoreView now = latest();
    KeyRange range = KeyRange.of(firstKey(request), request.getRangeEnd());
    Result<Caller> caller = options.admission().identify(now);
    Optional<RpcError> refusal =
        caller
            .fold(known -> denial(now, known, request), Optional::of)
            .map(WatchStream::asGoPrints)
            .or(() -> refusal(request, range))
            .or(() -> options.admission().reserve(request).map(WatchStream::asGoPrints));
    if (refusal.isPresent()) {
      queued.add(cancelled(NO_WATCH, now.revision(), refusal.get()).setCreated(true).build());
      return;
    }
    var watcher =
        new Watcher(
            request.getWatchId() != 0 ? request.getWatchId() : freeId(),
            this,
            request,
            range,
            caller.orThrow(),
            now);
    queued.add(response(watcher.id, now.revision()).setCreated(true).build());
    watchers.put(watcher.id, watcher);
    watches.add(watcher);
  }

  private Optional<RpcError> refusal(WatchCreateRequest request, KeyRange range) {
    if (request.getStartRevision() < 0) return Optional.of(StoreErrors.COMPACTED);
    if (range.isEmpty()) return invalid("mvcc: watcher range is empty");
    if (request.getWatchId() != 0 && isInUse(request.getWatchId()))
      return invalid("mvcc: duplicate watch ID provided on the WatchStream");
    if (request.getWatchId() == NO_WATCH)
      return invalid("witan: watch ID -1 stands for all watchers: choose another");
    return Optional.empty();
  }

  private static Optional<RpcError> invalid(String message) {
    return Optional.of(new RpcError(Code.INVALID_ARGUMENT, message));
  }

  private WatchResponse.Builder cancelled(long id, long revision, RpcError why) {
    return response(id, revision)
        .setCanceled(true)
        .setCancelReason(why.message())
        .setWitanReason(options.admission().wantsErrorDetails() ? why.reason().name() : "");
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
    drop(watcher);
    queued.add(last.setCanceled(true).build());
  }

  private void drop(Watcher watcher) {
    watches.remove(watcher);
    options.admission().release(watcher.request);
  }

  private void endForbidden(StoreView now) {
    if (now.access() == judgedBy) return;
    judgedBy = now.access();
    for (Watcher watcher : List.copyOf(watchers.values())) {
      denial(now, watcher.caller, watcher.request)
          .ifPresent(error -> endForbidden(watcher, error, now.revision()));
    }
  }

  private void endForbidden(Watcher watcher, RpcError error, long revision) {
    if (options.admission().readsCancelReasons()) {
      end(watcher, cancelled(watcher.id, revision, asGoPrints(error)));
      return;
    }
    watchers.remove(watcher.id);
    drop(watcher);
    if (endAfter.isEmpty()) endAfter = OptionalLong.of(revision);
  }

  /**
   * The client resumes each watch from the last revision that it heard of. For a quiet watch that
   * may be compacted by now, so each is first told how far it has got.
   */
  private void endOnceTold(long revision) {
    synchronized (watches) {
      long told = watches.told();
      if (!watchers.isEmpty() && told < revision) {
        watches.afterFollowing(wake);
        return;
      }
      if (behind.stream().anyMatch(watcher -> reached(watcher, told) < revision)) return;
      for (Watcher watcher : watchers.values()) {
        long reached = reached(watcher, told);
        // Some versions resume at the revision itself, and would get an event of it twice.
        if (reached > watcher.lastEventRevision && reached >= watcher.startRevision)
          queued.add(response(watcher.id, reached).build());
      }
    }
    close();
    ended = true;
  }

  private static long reached(Watcher watcher, long told) {
    return watcher.unread == null ? told : watcher.unread.from() - 1;
  }

  private Optional<RpcError> denial(StoreView now, Caller caller, WatchCreateRequest request) {
    return now.refusal(
        caller, rights -> mayWatch(rights, request) && options.admission().permits(rights));
  }

  /** As Go prints a status, which is the text that clients match. */
  private static RpcError asGoPrints(RpcError error) {
    String code = CaseFormat.UPPER_UNDERSCORE.to(CaseFormat.UPPER_CAMEL, error.code().name());
    return error.withMessage("rpc error: code = %s desc = %s".formatted(code, error.message()));
  }

  private static ByteString firstKey(WatchCreateRequest request) {
    return request.getKey().isEmpty() ? KeyRange.OPEN_END : request.getKey();
  }

  /** Null if there are no events, or they are to be sent in fragments. */
  private @Nullable Answer readNext() {
    Watcher watcher;
    Span span;
    synchronized (watches) {
      if (behind.isEmpty() || !options.admission().hasRoom(wake)) return null;
      watcher = behind.iterator().next();
      behind.remove(watcher);
      span = requireNonNull(watcher.unread);
      watcher.unread = null;
    }
    StoreView view = watches.views().holding(span.from(), watcher.compactedAtStart);
    // Judged again after the view is chosen, which may be newer than a revocation.
    endForbidden(latest());
    if (!watchers.containsKey(watcher.id)) return null;
    if (span.from() < view.compactRevision()) {
      cutOff.add(watcher.id);
      // Many clients never cancel these.
      if (cutOff.size() > MAX_CUT_OFF) cutOff.remove(cutOff.iterator().next());
      end(watcher, response(watcher.id, 0).setCompactRevision(view.compactRevision()));
      return null;
    }
    Watcher.Read read = watches.reads.read(watcher, view, span);
    Answer events = read.lastEventRevision() == 0 ? null : eventsOf(watcher, view, span, read);
    // If a compaction has overtaken the view, the next turn finds another.
    boolean overtaken = events != null && !events.open();
    watches.tell(watcher, overtaken ? span.from() : read.nextRevision(), span.through());
    if (events == null || overtaken) {
      // Others get the thread before the search goes on.
      wake();
      return null;
    }
    watcher.heardSinceTick = true;
    watcher.lastEventRevision = read.lastEventRevision();
    if (!(watcher.request.getFragment() && events instanceof StoredAnswer stored)) return events;
    fragmented = stored;
    return null;
  }

  private Answer eventsOf(Watcher watcher, StoreView view, Span span, Watcher.Read read) {
    long revision = read.nextRevision() - 1;
    WatchResponse.Builder head = response(watcher.id, revision);
    WatchResponse events = read.events();
    if (events != null
        && !(watcher.request.getFragment()
            && events.getSerializedSize() >= options.fragmentBytes()))
      return Answer.of(head.mergeFrom(events).build());
    return view.events(
        head.build(), span.from(), revision, watcher::wants, watcher.request.getPrevKv());
  }

  private Answer nextFragment(StoredAnswer rest) {
    Answer piece =
        rest.nextPiece(
            options.fragmentBytes(),
            head -> ((WatchResponse) head).toBuilder().setFragment(true).build(),
            null);
    if (rest.isFinished()) fragmented = null;
    return piece;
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
