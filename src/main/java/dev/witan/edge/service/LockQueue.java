package dev.witan.edge.service;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.member.local.LocalMember;
import dev.witan.member.local.Permit;
import dev.witan.member.replica.MemberErrors;
import dev.witan.store.auth.Rights;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreErrors;
import dev.witan.store.kv.StoreView;
import dev.witan.watch.WatchStage;
import dev.witan.watch.WatchStream;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.RpcException;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.RequestOp;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WatchCreateRequest;
import dev.witan.wire.etcd.WatchRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Command;
import io.grpc.Status.Code;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.stream.Stream;
import org.apache.pekko.NotUsed;
import org.apache.pekko.stream.javadsl.Source;

/**
 * A lock or an election, on the same keys as etcd's client-side recipes: each contender has a key
 * under the name, and the one created first wins.
 */
public final class LockQueue {
  public static final RpcError SESSION_EXPIRED =
      new RpcError(Code.UNKNOWN, "mutex: session is expired");

  /** A contender's key, as of some revision. */
  public record Place(ByteString key, long createRevision, long lease, long revision) {}

  /** Bounds what a huge revision under the name puts on the heap at once. */
  private static final int FRAGMENT_BYTES = 256 << 10;

  private final Function<Answer, CompletionStage<Result<Message>>> reader;
  private final LocalMember member;
  private final Permit permit;
  private final Duration timeout;
  private final ByteString prefix;
  private final ByteString prefixEnd;

  /**
   * @param timeout that of each step, which does not limit waiting
   * @param reader brings an answer onto the heap, off the caller's thread if that takes the disk
   */
  public LockQueue(
      Permit permit,
      ByteString name,
      Duration timeout,
      Function<Answer, CompletionStage<Result<Message>>> reader) {
    this.reader = reader;
    this.permit = permit;
    member = permit.member();
    this.timeout = timeout;
    prefix = prefixOf(name);
    prefixEnd = prefixEndOf(name);
  }

  public static boolean maySee(Rights rights, ByteString name) {
    return rights.mayRead(prefixOf(name), prefixEndOf(name));
  }

  /** Without a lease, the contender's key is not yet known, and could be any under the name. */
  public static boolean mayEnter(Rights rights, ByteString name, long lease) {
    return maySee(rights, name)
        && (lease == 0
            ? rights.mayWrite(prefixOf(name), prefixEndOf(name))
            : rights.mayWrite(keyOf(prefixOf(name), lease), ByteString.EMPTY)
                && rights.mayWriteKeysOf(lease));
  }

  private static ByteString prefixOf(ByteString name) {
    return name.concat(ByteString.copyFromUtf8("/"));
  }

  private static ByteString prefixEndOf(ByteString name) {
    return name.concat(ByteString.copyFromUtf8("0"));
  }

  private static ByteString keyOf(ByteString prefix, long lease) {
    return prefix.concat(ByteString.copyFromUtf8(Long.toString(lease, 16)));
  }

  /**
   * Emits once the contender has won. If the stream ends before that, its key is deleted, unless
   * another call with the same lease may rely on it.
   *
   * @param value if given, it also replaces another value when the same lease enters again
   */
  public Source<Place, ?> win(long lease, Optional<ByteString> value) {
    CompletionStage<Result<Place>> entered = enter(lease, value);
    var won = new AtomicBoolean();
    return Source.completionStage(entered)
        .map(Result::orThrow)
        .flatMapConcat(place -> Source.repeat(place).flatMapConcat(this::checkTurn).take(1))
        .map(
            place -> {
              won.set(true);
              return place;
            })
        .watchTermination(
            (unused, ended) ->
                ended
                    .handle((done, failure) -> won.get())
                    .thenAcceptBoth(
                        entered,
                        (kept, entry) -> {
                          if (!kept && entry instanceof Result.Ok<Place> place) {
                            withdraw(place.value());
                          }
                        }));
  }

  /** Calls with one lease share a key, and one that gives up must not unseat one that has won. */
  private void withdraw(Place entry) {
    var delete =
        RequestOp.newBuilder()
            .setRequestDeleteRange(DeleteRangeRequest.newBuilder().setKey(entry.key()));
    var noEntrySince =
        Compare.newBuilder()
            .setKey(entry.key())
            .setTarget(Compare.CompareTarget.MOD)
            .setModRevision(entry.revision());
    var noneAhead =
        Compare.newBuilder()
            .setKey(prefix)
            .setRangeEnd(prefixEnd)
            .setTarget(Compare.CompareTarget.CREATE)
            .setResult(Compare.CompareResult.GREATER)
            .setCreateRevision(entry.createRevision() - 1);
    var deleteIfWaiting =
        RequestOp.newBuilder()
            .setRequestTxn(TxnRequest.newBuilder().addCompare(noneAhead).addFailure(delete));
    boolean firstEntry = entry.createRevision() == entry.revision();
    var txn =
        TxnRequest.newBuilder()
            .addCompare(noEntrySince)
            .addSuccess(firstEntry ? delete : deleteIfWaiting);
    // The member's own write, as the caller may have lost its rights. If this fails, the key goes
    // with its lease.
    var unused = member.write(Command.newBuilder().setTxn(txn).build(), timeout);
  }

  public static TxnRequest.Builder ifCreatedAt(ByteString key, long revision) {
    return TxnRequest.newBuilder()
        .addCompare(
            Compare.newBuilder()
                .setKey(key)
                .setTarget(Compare.CompareTarget.CREATE)
                .setCreateRevision(revision));
  }

  /** Reads the winner's key at a revision, or at the latest for 0. */
  public RangeRequest winnerAt(long revision) {
    return byCreation(SortOrder.ASCEND).setRevision(revision).build();
  }

  /** The present winner, then each new one and each new value. Nothing while there is none. */
  public Source<RangeResponse, ?> observe() {
    return Source.completionStage(permit.linearizableView(timeout))
        .map(read -> read.orThrow().revision())
        .flatMapConcat(
            start ->
                Source.single(start)
                    .concat(
                        watch(
                                List.of(
                                    WatchCreateRequest.newBuilder()
                                        .setKey(prefix)
                                        .setRangeEnd(prefixEnd)),
                                start + 1)
                            .mapConcat(this::revisions)))
        .mapAsync(1, revision -> reader.apply(winner(revision)))
        .map(read -> (RangeResponse) read.orThrow())
        .filter(winner -> winner.getKvsCount() > 0)
        .dropRepeated((one, next) -> one.getKvs(0).equals(next.getKvs(0)));
  }

  private Answer winner(long revision) {
    return permit
        .read(
            permit.localView().orThrow(),
            view -> view.range(winnerAt(Math.max(revision, view.compactRevision()))))
        .orThrow();
  }

  private static RangeResponse keysIn(StoreView view, RangeRequest.Builder request) {
    return (RangeResponse) view.range(request.setKeysOnly(true).build()).orThrow().toMessage();
  }

  private List<Long> revisions(WatchResponse response) {
    if (response.getCanceled())
      throw new RpcException(
          permit.localView().fold(permitted -> StoreErrors.COMPACTED, denial -> denial));
    return Lists.transform(response.getEventsList(), event -> event.getKv().getModRevision());
  }

  private CompletionStage<Result<Place>> enter(long lease, Optional<ByteString> value) {
    ByteString key = keyOf(prefix, lease);
    var put =
        PutRequest.newBuilder()
            .setKey(key)
            .setValue(value.orElse(ByteString.EMPTY))
            .setLease(lease);
    var get = RangeRequest.newBuilder().setKey(key).setKeysOnly(true);
    // Entering again writes the key too, which voids the withdrawal of any earlier call.
    TxnRequest.Builder txn =
        ifCreatedAt(key, 0)
            .addSuccess(RequestOp.newBuilder().setRequestPut(put))
            .addFailure(RequestOp.newBuilder().setRequestRange(get))
            .addFailure(RequestOp.newBuilder().setRequestPut(put.setIgnoreValue(value.isEmpty())));
    return permit
        .write(Command.newBuilder().setTxn(txn), timeout)
        .thenApply(result -> result.map(response -> placeOf(key, lease, (TxnResponse) response)));
  }

  private static Place placeOf(ByteString key, long lease, TxnResponse entry) {
    long revision = entry.getHeader().getRevision();
    return new Place(
        key,
        entry.getSucceeded()
            ? revision
            : entry.getResponses(0).getResponseRange().getKvs(0).getCreateRevision(),
        lease,
        revision);
  }

  /** Emits if it is the contender's turn, and otherwise ends when that may have changed. */
  private Source<Place, NotUsed> checkTurn(Place place) {
    // A lagging view could show a key whose lease has since expired.
    return Source.completionStage(permit.linearizableView(timeout))
        .filterNot(read -> read.equals(Result.failed(MemberErrors.TIMED_OUT)))
        .flatMapConcat(read -> checkTurn(place, read.orThrow()));
  }

  private Source<Place, NotUsed> checkTurn(Place place, StoreView view) {
    List<KeyValue> own = keysIn(view, RangeRequest.newBuilder().setKey(place.key())).getKvsList();
    if (own.isEmpty() || own.get(0).getCreateRevision() != place.createRevision())
      throw new RpcException(SESSION_EXPIRED);
    RangeResponse ahead =
        keysIn(
            view, byCreation(SortOrder.DESCEND).setMaxCreateRevision(place.createRevision() - 1));
    if (ahead.getKvsCount() == 0)
      return Source.single(
          new Place(place.key(), place.createRevision(), place.lease(), view.revision()));
    // Only the next in line is woken by a release.
    var deletions =
        Stream.of(place.key(), ahead.getKvs(0).getKey())
            .map(
                key ->
                    WatchCreateRequest.newBuilder()
                        .setKey(key)
                        .addFilters(WatchCreateRequest.FilterType.NOPUT));
    return watch(deletions.toList(), view.revision() + 1).take(1).mapConcat(unused -> List.of());
  }

  private RangeRequest.Builder byCreation(SortOrder order) {
    return RangeRequest.newBuilder()
        .setKey(prefix)
        .setRangeEnd(prefixEnd)
        .setSortTarget(SortTarget.CREATE)
        .setSortOrder(order)
        .setLimit(1);
  }

  private Source<WatchResponse, NotUsed> watch(
      List<WatchCreateRequest.Builder> requests, long from) {
    var options =
        new WatchStream.Options(
            revision -> ResponseHeader.getDefaultInstance(),
            FRAGMENT_BYTES,
            new WatchStream.Admission() {
              @Override
              public Result<Caller> identify(StoreView now) {
                return Result.ok(permit.caller());
              }

              @Override
              public boolean permits(Rights rights) {
                return permit.need().test(rights);
              }
            });
    return Source.from(requests)
        .map(
            request ->
                WatchRequest.newBuilder()
                    .setCreateRequest(request.setStartRevision(from).setFragment(true))
                    .build())
        .via(new WatchStage(member.watches(), options, Duration.ofDays(1)))
        .mapAsync(1, reader::apply)
        .map(read -> (WatchResponse) read.orThrow())
        .filter(response -> response.getCanceled() || !response.getCreated());
  }
}
