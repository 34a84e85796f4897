package dev.witan.store;

import static dev.witan.store.Kv.all;
import static dev.witan.store.Kv.apply;
import static dev.witan.store.Kv.command;
import static dev.witan.store.Kv.compact;
import static dev.witan.store.Kv.delete;
import static dev.witan.store.Kv.keys;
import static dev.witan.store.Kv.kv;
import static dev.witan.store.Kv.put;
import static dev.witan.store.Kv.range;
import static dev.witan.store.Kv.read;
import static dev.witan.store.Kv.saved;
import static dev.witan.store.Kv.sweepAll;
import static dev.witan.store.Kv.value;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.Message;
import dev.witan.store.kv.Answer;
import dev.witan.store.kv.StoreView;
import dev.witan.support.KvGenerator;
import dev.witan.support.Stores;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeRequest.SortOrder;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StorePropertyTest {
  /** Enough for a tree of three levels. */
  private static final int KEYS = 9000;

  /** The naive store: every write in a list, replayed for each read. */
  private static final class Model {
    final List<KeyValue> writes = new ArrayList<>();
    final NavigableMap<String, KeyValue> latest = new TreeMap<>();
    long revision = 1;

    void put(String key, String value) {
      revision++;
      KeyValue old = latest.getOrDefault(key, kv(key, "", revision, 0, 0));
      latest.put(key, kv(key, value, old.getCreateRevision(), revision, old.getVersion() + 1));
      writes.add(latest.get(key));
    }

    void delete(String from, String to) {
      Map<String, KeyValue> doomed = latest.subMap(from, to);
      if (!doomed.isEmpty()) revision++;
      doomed.keySet().forEach(key -> writes.add(kv(key, "", 0, revision, 0)));
      doomed.clear();
    }

    NavigableMap<String, KeyValue> at(long wanted) {
      NavigableMap<String, KeyValue> keys = new TreeMap<>();
      for (KeyValue write : writes) {
        if (write.getModRevision() > wanted) break;
        if (write.getVersion() == 0) keys.remove(write.getKey().toStringUtf8());
        else keys.put(write.getKey().toStringUtf8(), write);
      }
      return keys;
    }
  }

  private static String key(int number) {
    return Integer.toString(100_000 + number);
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void everyViewAnswersLikeTheModelWhateverHappensAfterIt(long seed) throws IOException {
    var random = new Random(seed);
    var model = new Model();
    var store = Stores.inMemory();
    List<StoreView> views = new ArrayList<>();
    for (int round = 0; round < 12; round++) {
      // The tree grows for two rounds and then loses most keys, so that nodes split and merge.
      boolean shrinking = round % 3 == 2;
      for (int step = 0; step < 4000; step++) {
        int number = random.nextInt(random.nextInt(10) == 0 ? 5 : KEYS);
        if (random.nextInt(shrinking ? 4 : 50) == 0) {
          String end = key(number + random.nextInt(shrinking ? 100 : 5));
          apply(store, delete(key(number), end));
          model.delete(key(number), end);
        } else {
          apply(store, put(key(number), "v" + step));
          model.put(key(number), "v" + step);
        }
        if (random.nextInt(2000) == 0) views.add(store.view());
        if (random.nextInt(400) == 0) store.sweep();
      }
      apply(store, compact(model.revision - random.nextInt(1500)));
      views.add(store.view());
      if (round == 6) store = Stores.read(saved(store.view()).newInput());
    }
    for (StoreView view : views) {
      long oldest = Math.max(1, view.compactRevision());
      for (long revision :
          List.of(oldest, random.nextLong(oldest, view.revision() + 1), view.revision())) {
        assertPagesMatch(view, revision, model.at(revision), random);
      }
    }
  }

  private static void assertPagesMatch(
      StoreView view, long revision, NavigableMap<String, KeyValue> expected, Random random) {
    assertThat(Stores.range(view, all().setRevision(revision).build()).getKvsList())
        .isEqualTo(List.copyOf(expected.values()));
    for (int i = 0; i < 10; i++) {
      int from = random.nextInt(KEYS);
      int to = from + random.nextInt(random.nextBoolean() ? KEYS : 100);
      boolean descending = random.nextBoolean();
      var request =
          range(key(from), key(to))
              .setRevision(revision)
              .setLimit(20)
              .setSortOrder(descending ? SortOrder.DESCEND : SortOrder.NONE);
      var page = Stores.range(view, request.build());

      var part = expected.subMap(key(from), true, key(to), false);
      var ordered = descending ? part.descendingMap() : part;
      assertThat(page.getKvsList()).isEqualTo(ordered.values().stream().limit(20).toList());
      assertThat(page.getCount()).isEqualTo(part.size());
      assertThat(page.getMore()).isEqualTo(part.size() > 20);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void neitherSweepingNorReloadingChangesAnyAnswerEvenToUncheckedRequests(long seed)
      throws IOException {
    var generator = new KvGenerator(seed);
    var unswept = Stores.inMemory();
    var swept = Stores.inMemory();
    var reloaded = Stores.inMemory();
    for (int step = 1; step <= 4000; step++) {
      Message request = generator.next(unswept.view().revision());
      Result<?> expected = Stores.whole(answer(unswept, request));
      assertThat(Stores.whole(answer(swept, request))).isEqualTo(expected);
      assertThat(Stores.whole(answer(reloaded, request))).isEqualTo(expected);
      sweepAll(swept);
      swept.collect();
      if (step % 25 == 0) {
        ByteString saved = saved(unswept.view());
        assertThat(saved(swept.view())).isEqualTo(saved);
        assertThat(saved(reloaded.view())).isEqualTo(saved);
        reloaded = Stores.read(saved.newInput());
        assertThat(swept.view().bytes())
            .as("what sweeping leaves")
            .isEqualTo(reloaded.view().bytes());
      }
    }
    assertThat(swept.view().bytes()).isLessThan(unswept.view().bytes());
  }

  private static Result<Answer> answer(Store store, Message request) {
    return request instanceof RangeRequest range
        ? store.view().range(range)
        : store.apply(command(request));
  }

  @Test
  void aTreeThatLosesEveryKeyGivesAllItsBytesBack() {
    var store = Stores.inMemory();
    apply(store, put("last", "v"));
    long oneKey = store.view().bytes();
    for (int i = 0; i < KEYS; i++) apply(store, put(key(i), "v"));
    apply(store, delete("\0", "\0"));
    apply(store, compact(store.view().revision()));
    sweepAll(store);
    apply(store, put("last", "v"));
    apply(store, compact(store.view().revision()));
    sweepAll(store);

    assertThat(store.view().bytes()).isEqualTo(oneKey);
    assertThat(keys(read(store, all()))).containsExactly("last");
  }
}
