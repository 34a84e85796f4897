package dev.witan.store.kv;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.get;
import static dev.witan.store.Kv.keys;
import static dev.witan.store.Kv.kv;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.range;
import static dev.witan.store.Kv.read;
import static dev.witan.store.Kv.txn;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.store.Store;
import dev.witan.support.Stores;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import dev.witan.wire.etcd.RangeRequest.SortTarget;
import dev.witan.wire.etcd.RangeResponse;
import java.util.List;
import org.junit.jupiter.api.Test;

class RangeTest {
  private final Store store = Stores.inMemory();

  RangeTest() {
    apply(store, put("d", "2"));
    apply(store, put("c", "1"));
    apply(store, put("b", "\377"));
    apply(store, put("a", "3"));
    apply(store, put("c", "1"));
  }

  private List<String> found(RangeRequest.Builder request) {
    return keys(read(store, request));
  }

  @Test
  void keysOrderAsUnsignedBytes() {
    apply(store, txn(put("\377", ""), put("\200", ""), put("a\0", "")));
    assertThat(found(all())).containsExactly("a", "a\0", "b", "c", "d", "\200", "\377");
  }

  @Test
  void theRangeEndIsEmptyOpenOrExclusive() {
    assertThat(found(get("b"))).containsExactly("b");
    assertThat(found(range("b", "\0"))).containsExactly("b", "c", "d");
    assertThat(found(range("b", "d"))).containsExactly("b", "c");
    assertThat(found(range("d", "b"))).isEmpty();
    assertThat(read(store, range("d", "b")).getCount()).isZero();
  }

  @Test
  void aNegativeRevisionOrLimitIsIgnored() {
    apply(store, compact(3));
    assertThat(read(store, all().setRevision(-5).setLimit(-1))).isEqualTo(read(store, all()));
  }

  @Test
  void countIgnoresLimitAndFiltersButMoreDoesNot() {
    var cut = read(store, all().setMinModRevision(4).setLimit(2));
    var whole = read(store, all().setMinModRevision(4).setLimit(3));

    assertThat(keys(cut)).containsExactly("a", "b");
    assertThat(cut.getCount()).isEqualTo(4);
    assertThat(cut.getMore()).isTrue();
    assertThat(whole.getMore()).isFalse();
    assertThat(read(store, get("d").setMinModRevision(4)).getCount()).isEqualTo(1);
  }

  @Test
  void filtersAreInclusive() {
    assertThat(found(all().setMinModRevision(4).setMaxModRevision(5))).containsExactly("a", "b");
    assertThat(found(all().setMinCreateRevision(3).setMaxCreateRevision(4)))
        .containsExactly("b", "c");
  }

  @Test
  void countOnlyGivesNoKeysAndNoMore() {
    var response = read(store, all().setCountOnly(true).setLimit(1));
    assertThat(response.toBuilder().clearHeader().build())
        .isEqualTo(RangeResponse.newBuilder().setCount(4).build());
  }

  @Test
  void sortingComesBeforeTheLimit() {
    var last = all().setSortOrder(SortOrder.DESCEND).setLimit(1);
    assertThat(found(last)).containsExactly("d");
    assertThat(found(last.setSortTarget(SortTarget.VERSION))).containsExactly("c");
    assertThat(found(last.setSortTarget(SortTarget.CREATE))).containsExactly("a");
    assertThat(found(last.setSortTarget(SortTarget.MOD))).containsExactly("c");
  }

  @Test
  void valuesAreSortedBeforeKeysOnlyDropsThem() {
    var response = read(store, all().setSortTarget(SortTarget.VALUE).setKeysOnly(true));
    assertThat(keys(response)).containsExactly("c", "d", "a", "b");
    assertThat(response.getKvsList()).allMatch(kv -> kv.getValue().isEmpty());
  }

  @Test
  void aTargetWithoutOrderOrFilterSortsOnlyOneKeyPastTheLimit() {
    var oldest = all().setSortTarget(SortTarget.CREATE).setLimit(1);
    assertThat(found(oldest)).containsExactly("b");
    assertThat(found(oldest.clone().setMinModRevision(1))).containsExactly("d");
    assertThat(found(oldest.setSortOrder(SortOrder.ASCEND))).containsExactly("d");
  }
}
