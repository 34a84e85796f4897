package dev.witan.store.kv;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.range;
import static dev.witan.store.Kv.txn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.hash.Hashing;
import com.google.protobuf.ByteString;
import dev.witan.backup.Backups;
import dev.witan.store.Kv;
import dev.witan.store.Store;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.values.EngineException;
import dev.witan.support.MemoryEngine;
import dev.witan.support.Stores;
import dev.witan.support.Waits;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.LeaseGrantRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Command;
import io.grpc.Status.Code;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What readers keep alive, and for how long. */
class OpenViewsTest {
  private final MemoryEngine engine = new MemoryEngine();
  private final Store store = new Store(engine, 0);

  @Test
  void aCompactionDeletesAllButWhatAReaderCanName() {
    apply(store, put("a", "named"));
    Answer list = opened(store.view().range(all().build()));
    apply(store, put("a", "never named"));
    apply(store, put("a", "latest"));

    compactAll();
    assertThat(stored()).containsExactlyInAnyOrder("named", "latest");

    assertThat(((RangeResponse) list.toMessage()).getKvs(0).getValue())
        .isEqualTo(Kv.bytes("named"));
    assertThat(store.view().readers().isCollectionDue()).isTrue();
    store.collect();
    assertThat(stored()).containsExactly("latest");
  }

  @Test
  void aViewThatACompactionHasOvertakenDoesNotOpen() {
    apply(store, put("a", "1"));
    StoreView old = store.view();
    apply(store, put("a", "2"));
    compactAll();

    assertThat(old.open(OpenView.Use.READER)).isEmpty();
    assertThat(old.range(all().build()).orThrow().open()).isFalse();
    assertThat(Stores.range(old, all().setKeysOnly(true).build()).getCount()).isOne();
  }

  @Test
  void applyingAndMeasuringReadNoValue() {
    for (int i = 0; i < 100; i++) apply(store, put("k" + i, "v" + i));

    var answer =
        (StoredAnswer)
            opened(store.apply(Kv.command(txn(all(), delete("k", "l").setPrevKv(true)).build())));
    long size = answer.measure();
    int hash = store.view().hash();
    assertThat(engine.reads()).isZero();

    assertThat(answer.toMessage().getSerializedSize()).isEqualTo(size);
    assertThat(hash)
        .isEqualTo(Hashing.crc32c().hashBytes(Stores.saved(store.view()).toByteArray()).asInt());
  }

  @Test
  void theHashIsThatOfTheSavedBytesWhateverTheValues() {
    var random = new Random(1);
    apply(store, LeaseGrantRequest.newBuilder().setID(-5).setTTL(9));
    for (int size : List.of(0, 1, 127, 128, 255, 256, 257, 65_535, 65_536, 1_000_003)) {
      byte[] value = new byte[size];
      random.nextBytes(value);
      apply(
          store,
          put("k" + size % 3, "")
              .setValue(ByteString.copyFrom(value))
              .setLease(size % 2 == 0 ? -5 : 0));
      if (size == 256) compactAll();
      byte[] saved = Stores.saved(store.view()).toByteArray();

      assertThat(store.view().hash()).isEqualTo(Hashing.crc32c().hashBytes(saved).asInt());
      assertThat(Backups.restored(store.view()).view().hash()).isEqualTo(store.view().hash());
    }
  }

  @Test
  void pastTheirShareTheOldestReaderIsEndedAndAWriterIsToldThatItWrote() {
    for (int i = 0; i < 1000; i++) apply(store, put("k" + i, "v"));
    Answer deletion = opened(store.apply(Kv.command(delete("k", "l").setPrevKv(true).build())));
    apply(store, put("fresh", "v"));
    compactAll();
    StoreView latest = store.view();
    Answer fresh = opened(latest.range(all().build()));
    long held = latest.readers().heapBeside(latest);
    assertThat(held).isGreaterThan(1000L * IndexWeights.PUT);

    assertThat(latest.readers().limit(latest, held, 0, 0)).isZero();
    assertThat(latest.readers().limit(latest, held - 1, 0, 0)).isOne();

    assertThatThrownBy(deletion::toMessage)
        .hasMessageContainingAll("the call was carried out", "raise the heap");
    assertThat(((RangeResponse) fresh.toMessage()).getCount()).isOne();
    store.collect();
    assertThat(stored()).hasSize(1);
  }

  @Test
  void aSnapshotForAPeerOutlastsClientsAndAnEndedWatchMayResume() {
    for (int i = 0; i < 100; i++) apply(store, put("k" + i, "v"));
    OpenView peer = store.view().open(OpenView.Use.PEER).orElseThrow();
    Answer events =
        opened(
            Result.ok(
                store
                    .view()
                    .events(WatchResponse.getDefaultInstance(), 2, 101, change -> true, false)));
    apply(store, delete("k", "l"));

    assertThat(store.view().readers().limit(store.view(), 0, Long.MAX_VALUE, 0)).isOne();

    assertThat(peer.view()).isPresent();
    assertThat(Stores.whole(Result.ok(events)).<Code>fold(whole -> Code.OK, RpcError::code))
        .isEqualTo(Code.UNAVAILABLE);
  }

  @Test
  void theStatesWithinATransactionAreCountedBoundedAndKeptOnlyForItsCaller() {
    var txn = TxnRequest.newBuilder();
    for (int i = 0; i < KvRequests.MAX_VIEWS; i++)
      txn.addSuccess(Kv.op(put("k" + i, ""))).addSuccess(Kv.op(all().setCountOnly(true)));
    Command command = Kv.command(txn.build());
    assertThat(KvRequests.check(txn.build(), 10_000)).isEmpty();

    store.applyUnanswered(command);
    assertThat(store.view().readers().count()).isZero();
    Answer answer = opened(store.apply(command));

    assertThat(store.view().readers().heapBeside(store.view())).isGreaterThan(8_000_000);
    assertThat(IndexWeights.growthOf(command)).isGreaterThan(8_000_000);
    assertThat(((TxnResponse) answer.toMessage()).getResponses(1).getResponseRange().getCount())
        .isEqualTo(KvRequests.MAX_VIEWS);
    assertThat(KvRequests.check(txn.addSuccess(Kv.op(all())).build(), 10_000))
        .contains(StoreErrors.TOO_MANY_VIEWS);
  }

  @Test
  void aReplayOverwritesWhatTheCheckpointHasFromAfterItsIndex() {
    for (int i = 0; i < 5; i++) apply(store, put("gone" + i, "v"));
    apply(store, delete("g", "h"));
    apply(store, put("empty", ""));
    compactAll();
    OpenView cut = store.view().open(OpenView.Use.SNAPSHOT).orElseThrow();
    apply(store, put("a", "after the cut"));

    Store restarted = Stores.image(cut).orElseThrow().load();
    apply(restarted, put("a", "after the cut"));

    assertThat(Stores.checkpoint(restarted.view())).hasSize(1);
  }

  @Test
  void anEndedReaderLetsGoOfItsView() {
    apply(store, put("a", "1"));
    var view = new WeakReference<>(store.view());
    StoreView held = view.get();
    Answer answer = opened(held.range(all().build()));
    OpenView backup = held.open(OpenView.Use.READER).orElseThrow();
    held = null;

    store.close();

    Waits.eventually("it is collected")
        .until(
            () -> {
              System.gc();
              return view.get() == null;
            });
    assertThatThrownBy(answer::toMessage).hasMessage(StoreErrors.STORE_CLOSED.message());
    assertThatThrownBy(backup::bytesBesideKeys).hasMessage(StoreErrors.STORE_CLOSED.message());
  }

  @Test
  void aReaderThatStopsReadingHoldsBackACompactionOnlyForAWhile() {
    apply(store, put("a", "1"));
    Answer forgotten = opened(store.view().range(all().build()));
    OpenViews readers = store.view().readers();
    assertThat(readers.limit(store.view(), Long.MAX_VALUE, 0, 0)).isZero();
    assertThat(readers.limit(store.view(), Long.MAX_VALUE, 0, OpenViews.IDLE_MILLIS)).isZero();
    apply(store, put("a", "2"));
    compactAll();

    assertThat(readers.limit(store.view(), Long.MAX_VALUE, 0, OpenViews.IDLE_MILLIS)).isOne();

    assertThatThrownBy(forgotten::toMessage).hasMessage(StoreErrors.READER_IDLE.message());
  }

  @Test
  void aStartFinishesTheDeletionsThatWereWaitingAndMakesNoOther() {
    apply(store, put("a", "held by a reader"));
    Answer reader = opened(store.view().range(all().build()));
    apply(store, put("a", "not yet swept"));
    compactAll();
    apply(store, put("a", "in the snapshot"));
    apply(store, compact(store.view().revision()));
    OpenView cut = store.view().open(OpenView.Use.SNAPSHOT).orElseThrow();
    apply(store, put("a", "after the cut"));
    compactAll();

    Store restarted = Stores.image(cut).orElseThrow().load();
    apply(restarted, put("b", "replayed otherwise"));

    assertThat(Stores.checkpoint(restarted.view()).values())
        .map(ByteString::toStringUtf8)
        .containsExactlyInAnyOrder("in the snapshot", "replayed otherwise");
    assertThat(reader.toMessage()).isNotNull();
  }

  @Test
  void aWrongOrMissingValueIsNeverServedAndStopsAWriteThatNeedsIt() {
    apply(store, put("wrong", "1"));
    apply(store, put("missing", "2"));
    engine.put(1, Kv.bytes("3"));
    engine.delete(2);

    for (String key : List.of("wrong", "missing")) {
      assertThat(Stores.whole(store.view().range(Kv.get(key).build())))
          .isEqualTo(Result.failed(StoreErrors.UNREADABLE));
      assertThatThrownBy(() -> apply(store, put(key, "").setIgnoreValue(true)))
          .isInstanceOf(EngineException.class);
      assertThatThrownBy(
              () ->
                  apply(
                      store,
                      txn()
                          .addCompare(
                              Kv.compare(
                                  key, Compare.CompareTarget.VALUE, Compare.CompareResult.EQUAL))))
          .isInstanceOf(EngineException.class);
    }
  }

  @Test
  void aScrubReadsEveryRetainedValueOnceInBoundedSteps() {
    for (int i = 0; i < 50; i++) apply(store, put("k" + i % 7, "v"));
    apply(store, delete("k3", ""));
    int steps = 0;
    for (Optional<ScrubPlace> place = Optional.of(ScrubPlace.START); place.isPresent(); steps++) {
      try (OpenView view = store.view().open(OpenView.Use.GRACE).orElseThrow()) {
        place = view.scrub(place.get(), 3, Long.MAX_VALUE);
      }
    }

    assertThat(engine.reads()).isEqualTo(50);
    assertThat(steps).isEqualTo(18);
  }

  @Test
  void deletingEveryKeyTakesNoMoreHeapThanWasKeptForIt() {
    for (int i = 0; i < 1000; i++) apply(store, put("k" + i, "v"));
    long counted = store.view().indexBytes();
    assertThat(store.view().liveIndexBytes()).isEqualTo(counted);

    apply(store, delete("k", "l"));
    assertThat(store.view().heapBytes()).isEqualTo(counted);

    apply(store, put("", "").setKey(Kv.bytes("z")));
    compactAll();
    assertThat(store.view().indexBytes()).isEqualTo(IndexWeights.ofLiveKey(1));
  }

  @Test
  void valuesTooManyForTheHeapAreStillSortedByValue() {
    var random = new Random(2);
    ByteString common = ByteString.copyFrom(new byte[300_000]);
    for (int i = 0; i < 40; i++)
      apply(
          store,
          put("k" + i, "")
              .setValue(
                  i % 5 == 0
                      ? common.substring(0, random.nextInt(300_000))
                      : common.concat(Kv.bytes("" + random.nextInt(9)))));
    var expected = new ArrayList<>(Kv.read(store, all()).getKvsList());
    expected.sort(
        Comparator.comparing(
            KeyValue::getValue, ByteString.unsignedLexicographicalComparator().reversed()));

    RangeResponse sorted =
        Kv.read(
            store,
            range("k", "l")
                .setSortTarget(RangeRequest.SortTarget.VALUE)
                .setSortOrder(RangeRequest.SortOrder.DESCEND)
                .setLimit(35));

    assertThat(Kv.keys(sorted))
        .isEqualTo(Kv.keys(RangeResponse.newBuilder().addAllKvs(expected.subList(0, 35)).build()));
  }

  @Test
  void fromProtocolTwoAWriteThatWouldReadOrAnswerTooMuchIsRefusedBeforeItChangesAnything() {
    // One array stands for them all.
    ByteString mebibyte = ByteString.copyFrom(new byte[1 << 20]);
    for (int i = 0; i < 2100; i++) apply(store, put("k" + i, "").setValue(mebibyte));
    Command deletion = Kv.command(delete("k", "l").setPrevKv(true).build());
    Command listing = Kv.command(txn(put("z", ""), all()).build());
    Command comparing =
        Kv.command(
            txn(put("z", ""))
                .addCompare(
                    Kv.compare("k", Compare.CompareTarget.VALUE, Compare.CompareResult.EQUAL)
                        .setRangeEnd(Kv.bytes("l")))
                .build());
    long revision = store.view().revision();

    assertThat(Stream.of(deletion, listing).map(store::apply))
        .containsOnly(Result.failed(StoreErrors.WRITE_ANSWER_TOO_LARGE));
    assertThat(store.apply(comparing)).isEqualTo(Result.failed(StoreErrors.READS_TOO_MUCH));
    assertThat(store.view().revision()).isEqualTo(revision);
    assertThatThrownBy(((StoredAnswer) opened(store.view().range(all().build())))::measure)
        .hasMessageContaining("use RangeStream");
    assertThat(store.apply(Kv.command(txn(put("z", ""), all().setLimit(2000)).build())))
        .isInstanceOf(Result.Ok.class);

    store.follow(1);
    assertThat(Stream.of(comparing, deletion).map(store::apply))
        .allMatch(Result.Ok.class::isInstance);
  }

  private static Answer opened(Result<Answer> answer) {
    assertThat(answer.orThrow().open()).isTrue();
    return answer.orThrow();
  }

  private void compactAll() {
    apply(store, compact(store.view().revision()));
    Kv.sweepAll(store);
    store.collect();
  }

  private List<String> stored() {
    engine.commit();
    return engine.checkpoint().values().values().stream().map(ByteString::toStringUtf8).toList();
  }
}
