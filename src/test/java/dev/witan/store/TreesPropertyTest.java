package dev.witan.store;

import static dev.witan.store.Kv.bytes;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.HashMultiset;
import dev.witan.store.index.KeyRange;
import dev.witan.store.index.SortedTree;
import dev.witan.store.index.Version;
import dev.witan.store.kv.KeyChange;
import dev.witan.support.Stores;
import dev.witan.watch.RangeIndex;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Random;
import java.util.TreeMap;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TreesPropertyTest {
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void everyVersionOfASortedTreeStaysLikeATreeMapAndBalanced(long seed) {
    var random = new Random(seed);
    var model = new TreeMap<Integer, Integer>();
    SortedTree<Integer, Integer> tree = SortedTree.empty(Integer::compare);
    var past = new HashMap<SortedTree<Integer, Integer>, List<Integer>>();
    for (int step = 0; step < 9000; step++) {
      // Rising keys are what unbalances a tree, and lease ids may rise.
      int key = step < 1000 ? step : random.nextInt(1000);
      if (step < 1000 || random.nextInt(10) < (step / 3000 == 1 ? 1 : 7)) {
        tree = tree.with(key, step);
        model.put(key, step);
      } else {
        tree = tree.without(key);
        model.remove(key);
      }
      int probe = random.nextInt(1000);
      assertThat(tree.get(probe)).isEqualTo(model.get(probe));
      assertThat((double) tree.height())
          .isLessThan(1.45 * Math.log(model.size() + 2.0) / Math.log(2));
      if (step % 100 == 0) past.put(tree, List.copyOf(model.values()));
    }
    past.forEach((version, values) -> assertThat(version.values()).isEqualTo(values));
  }

  private record Span(String key, String end) {
    KeyRange range() {
      return KeyRange.of(bytes(key), bytes(end));
    }

    boolean covers(String other) {
      if (end.isEmpty()) return other.equals(key);
      return key.compareTo(other) <= 0 && (end.equals("\0") || other.compareTo(end) < 0);
    }
  }

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3})
  void aRangeIndexFindsExactlyTheRangesOverAKey(long seed) {
    var random = new Random(seed);
    var index = new RangeIndex<Span>();
    var model = new ArrayList<Span>();
    for (int step = 0; step < 2000; step++) {
      if (model.size() > random.nextInt(120)) {
        index.remove(model.remove(random.nextInt(model.size())).range());
      } else {
        var span =
            new Span(
                key(random),
                List.of("", "", "\0", key(random), key(random)).get(random.nextInt(5)));
        assertThat(index.obtain(span.range(), () -> span)).isEqualTo(span);
        if (!model.contains(span)) model.add(span);
      }
      String key = key(random);
      var found = new ArrayList<Span>();
      index.forEachOver(
          new KeyChange(
              Stores.inMemory().view(), new Version.Tombstone(bytes(key).toByteArray(), 2)),
          found::add);
      assertThat(HashMultiset.create(found))
          .isEqualTo(HashMultiset.create(model.stream().filter(span -> span.covers(key)).toList()));
    }
    var all = new ArrayList<Span>();
    index.forEach(all::add);
    assertThat(all).containsExactlyInAnyOrderElementsOf(model);
    model.forEach(span -> index.remove(span.range()));
    assertThat(index.isEmpty()).isTrue();
  }

  /** With bytes on both sides of the sign bit. */
  private static String key(Random random) {
    var key = new StringBuilder();
    for (int left = random.nextInt(3); left >= 0; left--)
      key.append("ab\u0080\u00ff".charAt(random.nextInt(4)));
    return key.toString();
  }
}
