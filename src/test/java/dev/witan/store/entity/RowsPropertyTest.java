package dev.witan.store.entity;

import static dev.witan.support.Script.A;
import static dev.witan.support.Script.ROWS;
import static dev.witan.support.Script.doing;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.api.entity.Rows;
import dev.witan.backup.Backups;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Script;
import dev.witan.support.Stores;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Tables against a sorted map, on replicas that flush, restart and catch up at different moments.
 */
class RowsPropertyTest {
  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5, 6})
  void aTableIsASortedMapWheneverItsRowsAreFlushed(long seed) {
    var random = new SplittableRandom(seed);
    List<EntityStore> replicas =
        Stream.of(0L, 20_000L, 1L << 30).map(cache -> new EntityStore(cache, A)).toList();
    var model = new TreeMap<Long, String>();

    for (int step = 0; step < 600; step++) {
      long key = random.nextLong(-20, 20);
      int limit = random.nextInt(8);
      String value = "v".repeat(random.nextInt(200));
      Script.Step command;
      Object expected;
      switch (random.nextInt(step % 200 < 100 ? 9 : 14)) {
        case 0, 1, 2, 3, 4 -> {
          command = doing(entity -> entity.table(ROWS).put(key, value));
          model.put(key, value);
          expected = "";
        }
        case 5 -> {
          command = entity -> entity.table(ROWS).scanFrom(key, limit);
          expected = rows(model.tailMap(key, true), limit);
        }
        case 6 -> {
          command =
              entity ->
                  entity.table(ROWS).scanAfter(key, limit) + " of " + entity.table(ROWS).size();
          expected = rows(model.tailMap(key, false), limit) + " of " + model.size();
        }
        case 7, 8 -> {
          command = entity -> entity.table(ROWS).delete(key);
          expected = Optional.ofNullable(model.remove(key));
        }
        default -> {
          command =
              entity ->
                  entity.table(ROWS).first().flatMap(row -> entity.table(ROWS).delete(row.key()));
          expected = Optional.ofNullable(model.pollFirstEntry()).map(Map.Entry::getValue);
        }
      }
      for (EntityStore replica : replicas) {
        assertThat(replica.submit(A, "x", command))
            .as("step %d", step)
            .isEqualTo(expected.toString());
        if (random.nextInt(50) == 0)
          replica.replaceBy(Stores.image(replica.store.view()).load(20_000));
        if (random.nextInt(100) == 0) replica.replaceBy(Stores.copyOf(replica.store.view()));
      }
    }

    ByteString saved = Stores.saved(replicas.get(0).store.view());
    for (EntityStore replica : replicas) {
      assertThat(Stores.saved(replica.store.view())).isEqualTo(saved);
      assertThat(Stores.saved(Backups.restored(replica.store.view()).view())).isEqualTo(saved);
    }
  }

  @Test
  void anOpenViewKeepsItsRowsThroughFlushesAndOneThatIsOvertakenSaysSo() {
    var entities = EntityStore.of(A);
    entities.submit(A, "x", Script.note("old"));
    StoreView old = entities.store.view();
    OpenView reader = old.open(OpenView.Use.READER).orElseThrow();
    OpenView snapshot = old.open(OpenView.Use.SNAPSHOT).orElseThrow();

    entities.submit(A, "x", Script.note(" and new"));

    assertThat(entities.query(old, A, "x", Script.READ)).isEqualTo("old");
    assertThat(Stores.image(snapshot)).isEmpty();
    reader.close();
    assertThat(old.open(OpenView.Use.READER)).isEmpty();
  }

  private static List<Rows.Row<Long, String>> rows(Map<Long, String> model, int limit) {
    return model.entrySet().stream()
        .limit(limit)
        .map(row -> new Rows.Row<>(row.getKey(), row.getValue()))
        .toList();
  }
}
