package dev.witan.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import dev.witan.journal.FreeSpace;
import dev.witan.store.rows.RowView;
import dev.witan.store.rows.RowWriter;
import dev.witan.store.values.EngineException;
import dev.witan.store.values.RowReader;
import dev.witan.support.Waits;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class RocksRowsTest {
  @TempDir Path directory;

  @Test
  void aReaderThatOverflowsItsStackLeavesTheEngineFreeToClose() throws Exception {
    var engines = new Engines(directory.resolve("live"), FreeSpace.of(directory));
    RowView rows = new RowWriter(engines.create().rows(), 0).first();
    assertThat(rows.get(new byte[1])).isNull();
    var overflows = new AtomicInteger();
    Runnable reader =
        () -> {
          for (int offset = 0; offset < 50; offset++) {
            try {
              readForEver(rows, offset);
            } catch (StackOverflowError expected) {
              overflows.incrementAndGet();
            }
          }
        };
    var thread = new Thread(null, reader, "reader", 200 << 10);
    thread.start();
    thread.join();

    assertThat(overflows).hasValue(50);
    assertThat(CompletableFuture.runAsync(engines::close)).succeedsWithin(Waits.PATIENCE);
  }

  @Test
  void aSnapshotSeesNoLaterWriteAndIsHarmlessOnceTheEngineIsClosed() throws Exception {
    RowReader before;
    try (var engines = new Engines(directory.resolve("live"), FreeSpace.of(directory))) {
      RocksRows rows = engines.create().rows();
      for (byte key = 1; key <= 4; key++) rows.put(new byte[] {key}, new byte[] {key});
      rows.commit();
      before = rows.snapshot();
      rows.deleteRange(new byte[] {2}, new byte[] {4});
      rows.commit();

      assertThat(keys(before, 9)).containsExactly(1, 2, 3, 4);
      assertThat(keys(before, 3)).containsExactly(1, 2);
      assertThat(keys(rows.latest(), 9)).containsExactly(1, 4);
    }

    assertThatThrownBy(() -> before.get(new byte[1])).isInstanceOf(EngineException.class);
    before.close();
  }

  private static List<Integer> keys(RowReader rows, int to) {
    return Lists.transform(
        rows.scan(RowView.START, new byte[] {(byte) to}, 10, 100), row -> (int) row.getKey()[0]);
  }

  /** The offset moves the place at which the stack ends. */
  private static int readForEver(RowView rows, int offset) {
    if (offset > 0) return 1 + readForEver(rows, offset - 1);
    return rows.get(new byte[1]) == null ? 1 + readForEver(rows, 0) : 0;
  }
}
