package dev.witan.store.kv;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.store.Store;
import dev.witan.store.index.Version;
import dev.witan.support.Stores;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.WatchResponse;
import dev.witan.wire.store.Command;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ValueCacheTest {
  private static final int BYTES = 16 << 20;

  private final ValueCache cache = new ValueCache(BYTES);

  @Test
  void aBurstOfWritesKeepsItsLastValuesAndPushesOutNoneThatWasRead() {
    List<Version> read = add(cache::addRead, 10, 100);
    List<Version> written = add(cache::addWritten, 100_000, 100);

    assertThat(held(read)).isEqualTo(read);
    assertThat(held(written))
        .isEqualTo(written.subList(100_000 - ValueCache.MAX_WRITTEN_VALUES, 100_000));
  }

  @Test
  void bothKindsTogetherFillTheShareAndStayWithinIt() {
    int size = 100_000;
    List<Version> read = add(cache::addRead, 500, size);
    List<Version> written = add(cache::addWritten, 500, size);

    assertThat((held(read).size() + held(written).size()) * size)
        .isBetween(BYTES - 3 * size, BYTES);
  }

  @Test
  void aRemovedValueIsInNeither() {
    Version version = add(cache::addWritten, 1, 100).get(0);
    cache.addRead(version, cache.get(version));

    cache.remove(version);

    assertThat(cache.get(version)).isNull();
  }

  @Test
  void whatOneLateWatcherReadsFromTheEngineTheNextFindsOnTheHeap() {
    Store store = Stores.inMemory();
    ByteString text = ByteString.copyFromUtf8("a");
    var put = Command.newBuilder().setPut(PutRequest.newBuilder().setKey(text).setValue(text));
    for (int i = 0; i <= ValueCache.MAX_WRITTEN_VALUES; i++) store.applyUnanswered(put.build());
    StoreView view = store.view();
    KeyChange oldest = view.changesFrom(2).next();
    assertThat(oldest.cachedEvent(false)).isNull();

    var read =
        (WatchResponse)
            view.events(WatchResponse.getDefaultInstance(), 2, 2, change -> true, false)
                .toMessage();

    assertThat(read.getEventsList()).containsExactly(oldest.cachedEvent(false));
  }

  private static List<Version> add(BiConsumer<Version, ByteString> to, int count, int size) {
    ByteString value = ByteString.copyFrom(new byte[size]);
    List<Version> versions =
        IntStream.rangeClosed(1, count)
            .<Version>mapToObj(i -> new Version.Put(new byte[1], i, i, 1, 0, i, size, 0))
            .toList();
    versions.forEach(version -> to.accept(version, value));
    return versions;
  }

  private List<Version> held(List<Version> versions) {
    return versions.stream().filter(version -> cache.get(version) != null).toList();
  }
}
