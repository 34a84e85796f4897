package dev.witan.store.kv;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.witan.store.Kv;
import dev.witan.store.Store;
import dev.witan.support.Stores;
import dev.witan.wire.etcd.Compare.CompareResult;
import dev.witan.wire.etcd.Compare.CompareTarget;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.TxnRequest;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class TxnCostTest {
  private static final int KEYS = 1000;

  private final Store store = Stores.inMemory();

  @Test
  void aTxnMayCoverTheSpareKeysAndTwiceTheStoreAndNoMore() {
    fill(0, KEYS);
    int most = (int) (TxnCost.SPARE_KEYS / KEYS + 2);

    assertThat(mostRepeats(store, Kv.all())).isEqualTo(most);
    assertThat(Kv.refusal(store, repeated(Kv.all(), most + 1).addSuccess(Kv.op(Kv.put("a", "")))))
        .isEqualTo(StoreErrors.TXN_TOO_WIDE);
    var compare =
        Kv.compare("\0", CompareTarget.MOD, CompareResult.EQUAL)
            .setRangeEnd(Kv.bytes("\0"))
            .build();
    assertThat(
            Kv.refusal(
                store, Kv.txn(Kv.txn().addAllCompare(Collections.nCopies(most + 1, compare)))))
        .isEqualTo(StoreErrors.TXN_TOO_WIDE);
    assertThat(
            TxnCost.isAffordable(store.view(), repeated(Kv.all().setLimit(1), 10 * most).build()))
        .isTrue();
  }

  @Test
  void theVerdictIsTheSameUnsweptSweptAndRestoredFromASnapshot() throws Exception {
    fill(0, 3 * KEYS);
    Kv.apply(store, Kv.delete("1", "2"));
    long compacted = fill(0, KEYS);
    Kv.apply(store, Kv.delete("2", "3"));
    fill(KEYS / 2, 2 * KEYS);
    Kv.apply(store, Kv.compact(compacted));
    Store restored = Stores.read(Kv.saved(store.view()).newInput());
    List<Integer> unswept = verdicts(store, compacted);

    assertThat(verdicts(restored, compacted)).isEqualTo(unswept);
    store.sweep();
    assertThat(verdicts(store, compacted)).isEqualTo(unswept);
    Kv.sweepAll(store);
    assertThat(verdicts(store, compacted)).isEqualTo(unswept);
  }

  /** From a compacted revision to a future one. */
  private static List<Integer> verdicts(Store store, long compacted) {
    return LongStream.rangeClosed(compacted - 1, compacted + 3)
        .mapToObj(revision -> mostRepeats(store, Kv.all().setRevision(revision)))
        .toList();
  }

  private static int mostRepeats(Store store, RangeRequest.Builder range) {
    int most = 0;
    for (int step = 256; step > 0; step /= 2) {
      if (TxnCost.isAffordable(store.view(), repeated(range, most + step).build())) most += step;
    }
    assertThat(most).isStrictlyBetween(0, 511);
    return most;
  }

  /** In the branch that is not taken, which counts all the same. */
  private static TxnRequest.Builder repeated(RangeRequest.Builder range, int times) {
    return Kv.txn().addAllFailure(Collections.nCopies(times, Kv.op(range)));
  }

  private long fill(int from, int to) {
    Kv.apply(
        store,
        Kv.txn(
            IntStream.range(from, to)
                .mapToObj(i -> Kv.put("" + i, ""))
                .toArray(Message.Builder[]::new)));
    return store.view().revision();
  }
}
