package dev.witan.store;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.get;
import static dev.witan.store.Kv.kv;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.read;
import static dev.witan.store.Kv.refusal;
import static dev.witan.store.Kv.sweepAll;
import static dev.witan.store.Kv.txn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.store.kv.StoreErrors;
import dev.witan.support.Stores;
import dev.witan.wire.etcd.DeleteRangeResponse;
import dev.witan.wire.etcd.PutResponse;
import dev.witan.wire.etcd.ResponseHeader;
import dev.witan.wire.store.Command;
import org.junit.jupiter.api.Test;

class RevisionTest {
  private final Store store = Stores.inMemory();

  @Test
  void everyChangeAddsOneRevisionHoweverManyKeysItTouches() {
    assertThat(store.view().revision()).isEqualTo(1);
    apply(store, txn(put("a", "x"), put("b", "x")));
    apply(store, put("a", "x"));
    var deleted = (DeleteRangeResponse) apply(store, delete("a", "c").setPrevKv(true));

    assertThat(deleted.getHeader()).isEqualTo(ResponseHeader.newBuilder().setRevision(4).build());
    assertThat(deleted.getDeleted()).isEqualTo(2);
    assertThat(deleted.getPrevKvsList())
        .containsExactly(kv("a", "x", 2, 3, 2), kv("b", "x", 2, 2, 1));
  }

  @Test
  void requestsThatChangeNoKeyAddNoRevision() {
    apply(store, delete("a", "\0"));
    apply(store, txn(get("a"), delete("a", "")));
    apply(store, compact(1));
    assertThat(store.view().revision()).isEqualTo(1);
  }

  @Test
  void aRecreatedKeyStartsOver() {
    apply(store, put("a", "1"));
    apply(store, delete("a", ""));
    var response = (PutResponse) apply(store, put("a", "2").setPrevKv(true));

    assertThat(response.hasPrevKv()).isFalse();
    assertThat(read(store, get("a")).getKvsList()).containsExactly(kv("a", "2", 4, 4, 1));
  }

  @Test
  void aHistoricalReadCarriesTheCurrentRevision() {
    apply(store, put("a", "1"));
    apply(store, put("a", "2"));
    var response = read(store, get("a").setRevision(2));

    assertThat(response.getKvsList()).containsExactly(kv("a", "1", 2, 2, 1));
    assertThat(response.getHeader().getRevision()).isEqualTo(3);
    assertThat(refusal(store, get("a").setRevision(4))).isEqualTo(StoreErrors.FUTURE_REVISION);
  }

  @Test
  void theIgnoreFlagsNeedAKeyAndStillMakeARevision() {
    assertThat(refusal(store, put("a", "").setIgnoreValue(true)))
        .isEqualTo(StoreErrors.KEY_NOT_FOUND);
    assertThat(refusal(store, put("a", "").setIgnoreLease(true)))
        .isEqualTo(StoreErrors.KEY_NOT_FOUND);
    apply(store, put("a", "1"));
    apply(store, put("a", "2").setIgnoreLease(true));
    var response = (PutResponse) apply(store, put("a", "").setIgnoreValue(true).setPrevKv(true));

    assertThat(response.getPrevKv()).isEqualTo(kv("a", "2", 2, 3, 2));
    assertThat(read(store, get("a")).getKvsList()).containsExactly(kv("a", "2", 2, 4, 3));
  }

  @Test
  void aPutMayNotNameAnAbsentLease() {
    assertThat(refusal(store, put("a", "1").setLease(7))).isEqualTo(StoreErrors.LEASE_NOT_FOUND);
  }

  @Test
  void compactionKeepsItsOwnRevisionReadable() {
    apply(store, put("old", "1"));
    apply(store, put("a", "1"));
    apply(store, put("a", "2"));
    apply(store, put("a", "3"));
    apply(store, compact(4));
    sweepAll(store);

    assertThat(read(store, all().setRevision(4)).getKvsList())
        .containsExactly(kv("a", "2", 3, 4, 2), kv("old", "1", 2, 2, 1));
    assertThat(refusal(store, all().setRevision(3))).isEqualTo(StoreErrors.COMPACTED);
  }

  @Test
  void compactionOnlyMovesForwardAndNotPastThePresent() {
    assertThat(store.view().compactRevision()).isEqualTo(-1);
    apply(store, compact(0));
    assertThat(refusal(store, compact(0))).isEqualTo(StoreErrors.COMPACTED);
    assertThat(refusal(store, compact(2))).isEqualTo(StoreErrors.FUTURE_REVISION);
  }

  @Test
  void sweepingFreesOverwrittenValuesInSlices() {
    apply(store, put("a", "v"));
    long oneVersion = store.view().bytes();
    for (int i = 0; i < 5000; i++) apply(store, put("a", "v"));
    apply(store, compact(store.view().revision()));

    assertThat(store.sweep()).isTrue();
    sweepAll(store);
    assertThat(store.view().bytes()).isEqualTo(oneVersion);
    assertThat(store.view().changes().size()).isEqualTo(1);
  }

  @Test
  void aCommandWithoutAnActionIsNeverPassedOver() {
    assertThatThrownBy(() -> store.apply(Command.getDefaultInstance()))
        .hasMessageContaining("no known kind");
  }
}
