package dev.witan.store.rows;

import static java.util.Objects.requireNonNull;

import com.google.common.collect.AbstractIterator;
import com.google.common.collect.Iterators;
import com.google.common.collect.PeekingIterator;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Ints;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Merges a view's changes with the engine's rows, of which it holds one page at a time. */
final class RowScan extends AbstractIterator<Map.Entry<byte[], byte[]>> {
  private static final int PAGE_ROWS = 1024;
  private static final int PAGE_BYTES = 256 << 10;

  private final RowBase base;
  private final PeekingIterator<RowChange> changes;
  private final Deque<Map.Entry<byte[], byte[]>> page = new ArrayDeque<>();
  private final byte[] to;

  /** Where the next page begins, or null after the last. */
  private byte @Nullable [] from;

  private int pageRows;

  RowScan(RowView view, byte[] from, byte[] to, int expected) {
    base = view.base;
    changes = Iterators.peekingIterator(view.changes.valuesFrom(from));
    this.from = Arrays.compareUnsigned(from, to) < 0 ? from : null;
    this.to = to;
    pageRows = Ints.constrainToRange(expected, 1, PAGE_ROWS);
  }

  @Override
  protected Map.@Nullable Entry<byte[], byte[]> computeNext() {
    while (true) {
      if (page.isEmpty() && from != null) readPage(from);
      Map.Entry<byte[], byte[]> stored = page.peek();
      int order =
          changes.hasNext()
              ? Arrays.compareUnsigned(
                  requireNonNull(changes.peek()).key, stored == null ? to : stored.getKey())
              : 1;
      if (stored == null && order >= 0) return endOfData();
      if (order > 0) return page.remove();
      if (order == 0) page.remove();
      RowChange change = requireNonNull(changes.next());
      if (change.value != null) return Map.entry(change.key, change.value);
    }
  }

  private void readPage(byte[] start) {
    page.addAll(base.read(rows -> rows.scan(start, to, pageRows, PAGE_BYTES)));
    long bytes = 0;
    for (Map.Entry<byte[], byte[]> row : page) bytes += row.getKey().length + row.getValue().length;
    boolean full = page.size() == pageRows || bytes >= PAGE_BYTES;
    from = full ? Bytes.concat(page.getLast().getKey(), new byte[1]) : null;
    pageRows = Math.min(PAGE_ROWS, 2 * pageRows);
  }
}
