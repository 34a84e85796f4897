package dev.witan.store.kv;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.bytes;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.kv;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.read;
import static dev.witan.store.Kv.saved;
import static dev.witan.store.Kv.sweepAll;
import static dev.witan.store.Kv.txn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.store.Store;
import dev.witan.support.Mangler;
import dev.witan.support.Stores;
import dev.witan.wire.store.StoreRecord;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoreCodecTest {
  private final Store store = Stores.inMemory();

  StoreCodecTest() {
    apply(store, txn(put("z", "1"), put("y", "1"), put("gone", "1"), put("last", "1")));
    apply(store, delete("gone", ""));
    apply(store, delete("last", ""));
    apply(store, txn(put("z", "2"), put("a", "2")));
    apply(store, compact(4));
  }

  @Test
  void historyIsSavedInTheOrderAppliedWithTheDeletesAtTheCompactRevision() throws IOException {
    sweepAll(store);
    InputStream in = saved(store.view()).newInput();
    List<StoreRecord> records = new ArrayList<>();
    while (in.available() > 0) records.add(StoreRecord.parseDelimitedFrom(in));

    assertThat(records)
        .filteredOn(StoreRecord::hasBase)
        .map(StoreRecord::getBase)
        .containsExactly(kv("y", "1", 2, 2, 1), kv("z", "1", 2, 2, 1));
    assertThat(records)
        .filteredOn(StoreRecord::hasChange)
        .map(StoreRecord::getChange)
        .containsExactly(kv("last", "", 0, 4, 0), kv("z", "2", 2, 5, 2), kv("a", "2", 5, 5, 1));
  }

  @Test
  void readingStopsAtTheEndOfTheStore() throws IOException {
    InputStream in = saved(store.view()).concat(bytes("trailer")).newInput();
    assertThat(read(Stores.read(in), all())).isEqualTo(read(store, all()));
    assertThat(ByteString.readFrom(in)).isEqualTo(bytes("trailer"));
  }

  @Test
  void aStoreCutShortAnywhereIsRefused() {
    ByteString whole = saved(store.view());
    for (int length = 0; length < whole.size(); length++) {
      InputStream in = whole.substring(0, length).newInput();
      assertThatThrownBy(() -> Stores.read(in)).isInstanceOf(IOException.class);
    }
  }

  @Test
  void anUnknownRecordIsRefusedRatherThanSkipped() {
    ByteString whole = saved(store.view());
    int afterStart = 1 + whole.byteAt(0);
    ByteString emptyField15 = bytes("\2\172\0");
    InputStream in =
        whole
            .substring(0, afterStart)
            .concat(emptyField15)
            .concat(whole.substring(afterStart))
            .newInput();
    assertThatThrownBy(() -> Stores.read(in)).hasMessageContaining("newer Witan");
  }

  @Test
  void aMangledStoreIsReadOrRefusedAsAnIoError() {
    var refused = new HashSet<Boolean>();
    Mangler.feed(
        5000,
        List.of(saved(store.view()).toByteArray()),
        bytes -> {
          try {
            saved(Stores.read(new ByteArrayInputStream(bytes)).view());
            refused.add(false);
          } catch (IOException e) {
            refused.add(true);
          }
        });
    assertThat(refused).containsOnly(true, false);
  }
}
