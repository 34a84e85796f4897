package dev.witan.store.kv;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.bytes;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.compare;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.get;
import static dev.witan.store.Kv.keys;
import static dev.witan.store.Kv.kv;
import static dev.witan.store.Kv.op;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.read;
import static dev.witan.store.Kv.refusal;
import static dev.witan.store.Kv.txn;
import static dev.witan.store.Kv.value;
import static dev.witan.wire.etcd.Compare.CompareResult.EQUAL;
import static dev.witan.wire.etcd.Compare.CompareResult.GREATER;
import static dev.witan.wire.etcd.Compare.CompareResult.LESS;
import static dev.witan.wire.etcd.Compare.CompareResult.NOT_EQUAL;
import static dev.witan.wire.etcd.Compare.CompareTarget.CREATE;
import static dev.witan.wire.etcd.Compare.CompareTarget.LEASE;
import static dev.witan.wire.etcd.Compare.CompareTarget.MOD;
import static dev.witan.wire.etcd.Compare.CompareTarget.VALUE;
import static dev.witan.wire.etcd.Compare.CompareTarget.VERSION;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.store.Store;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.Compare;
import dev.witan.wire.etcd.Compare.CompareTarget;
import dev.witan.wire.etcd.TxnRequest;
import dev.witan.wire.etcd.TxnResponse;
import java.util.List;
import org.junit.jupiter.api.Test;

class TxnTest {
  private final Store store = Stores.inMemory();

  TxnTest() {
    apply(store, put("a", "1"));
    apply(store, put("b", "2"));
  }

  private boolean holds(Compare.Builder compare) {
    return ((TxnResponse)
            value(Stores.whole(store.view().readTxn(txn().addCompare(compare).build()))))
        .getSucceeded();
  }

  private TxnResponse run(TxnRequest.Builder txn) {
    return (TxnResponse) apply(store, txn);
  }

  @Test
  void aMissingKeyOrEmptyRangeComparesAsZero() {
    for (CompareTarget target : List.of(VERSION, CREATE, MOD, LEASE)) {
      assertThat(holds(compare("x", target, EQUAL))).isTrue();
      assertThat(holds(compare("x", target, GREATER).setRangeEnd(bytes("y")))).isFalse();
    }
  }

  @Test
  void noValueCompareHoldsOnAMissingKey() {
    assertThat(holds(compare("x", VALUE, EQUAL))).isFalse();
    assertThat(holds(compare("x", VALUE, NOT_EQUAL).setValue(bytes("1")))).isFalse();
  }

  @Test
  void aRangeCompareMustHoldForEveryKey() {
    var olderThan = compare("a", MOD, LESS).setRangeEnd(bytes("\0"));
    assertThat(holds(olderThan.setModRevision(4))).isTrue();
    assertThat(holds(olderThan.setModRevision(3))).isFalse();
  }

  @Test
  void anOperandForAnotherTargetReadsAsZero() {
    assertThat(holds(compare("a", VERSION, GREATER).setModRevision(9))).isTrue();
  }

  @Test
  void comparesSeeTheStateBeforeTheTxnAndOpsSeeEarlierOps() {
    var ifUnchanged = txn(get("a")).addCompare(compare("a", VALUE, EQUAL).setValue(bytes("1")));
    var nested = run(txn(put("a", "new"), ifUnchanged)).getResponses(1).getResponseTxn();

    assertThat(nested.getSucceeded()).isTrue();
    assertThat(nested.getResponses(0).getResponseRange().getKvsList())
        .containsExactly(kv("a", "new", 2, 4, 2));
  }

  @Test
  void onlyTheChosenPathIsCheckedAndRun() {
    var response =
        run(
            txn(put("a", "x").setLease(7))
                .addCompare(compare("a", VERSION, EQUAL))
                .addFailure(op(put("c", "3"))));

    assertThat(response.getSucceeded()).isFalse();
    assertThat(keys(read(store, all()))).containsExactly("a", "b", "c");
  }

  @Test
  void aLateOpThatFailsItsCheckUndoesNothingBecauseNothingRan() {
    apply(store, compact(3));
    var first = put("c", "3");
    assertThat(refusal(store, txn(first, txn(put("d", "").setLease(7)))))
        .isEqualTo(StoreErrors.LEASE_NOT_FOUND);
    assertThat(refusal(store, txn(first, put("d", "").setIgnoreValue(true))))
        .isEqualTo(StoreErrors.KEY_NOT_FOUND);
    assertThat(refusal(store, txn(first, get("a").setRevision(4))))
        .isEqualTo(StoreErrors.FUTURE_REVISION);
    assertThat(refusal(store, txn(first, get("a").setRevision(2))))
        .isEqualTo(StoreErrors.COMPACTED);
    assertThat(refusal(store, txn(first, get("a").setRevision(-1))))
        .isEqualTo(StoreErrors.COMPACTED);
  }

  @Test
  void aPutCannotKeepTheValueOfAKeyThatTheTxnDeleted() {
    assertThat(refusal(store, txn(delete("a", "\0"), put("b", "").setIgnoreValue(true))))
        .isEqualTo(StoreErrors.KEY_NOT_FOUND);
  }

  @Test
  void aKeyMayBeDeletedAndRecreatedInOneRevision() {
    apply(store, txn(delete("a", "\0"), put("b", "new")));
    assertThat(read(store, all()).getKvsList()).containsExactly(kv("b", "new", 4, 4, 1));
    assertThat(read(store, all().setRevision(3)).getCount()).isEqualTo(2);
  }

  @Test
  void innerHeadersMoveOnWithTheFirstChange() {
    var response = run(txn(get("a"), delete("x", ""), put("c", "3"), delete("x", ""), txn()));

    assertThat(response.getResponses(0).getResponseRange().getHeader().getRevision()).isEqualTo(3);
    assertThat(response.getResponses(1).getResponseDeleteRange().getHeader().getRevision())
        .isEqualTo(3);
    assertThat(response.getResponses(2).getResponsePut().getHeader().getRevision()).isEqualTo(4);
    assertThat(response.getResponses(3).getResponseDeleteRange().getHeader().getRevision())
        .isEqualTo(4);
    assertThat(response.getResponses(4).getResponseTxn().getHeader().getRevision()).isZero();
    assertThat(response.getHeader().getRevision()).isEqualTo(4);
  }

  @Test
  void aViewRefusesToWrite() {
    assertThat(store.view().readTxn(txn(put("a", "x")).build()))
        .isEqualTo(Result.failed(StoreErrors.NOT_READ_ONLY));
  }

  @Test
  void endlessNestingFailsWithoutOverflowingTheStack() {
    var deep = txn();
    for (int i = 0; i < 20_000; i++) deep = txn(deep);
    assertThat(refusal(store, deep)).isEqualTo(StoreErrors.NESTED_TOO_DEEPLY);
  }
}
