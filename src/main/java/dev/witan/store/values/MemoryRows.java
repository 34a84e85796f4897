package dev.witan.store.values;

import com.google.common.base.Suppliers;
import dev.witan.store.index.SortedTree;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Rows on the heap, for a store that has no disk. */
public final class MemoryRows implements RowEngine {
  private record Reader(Supplier<SortedTree<byte[], Map.Entry<byte[], byte[]>>> rows)
      implements RowReader {
    @Override
    public byte @Nullable [] get(byte[] key) {
      Map.Entry<byte[], byte[]> row = rows.get().get(key);
      return row == null ? null : row.getValue();
    }

    @Override
    public List<Map.Entry<byte[], byte[]>> scan(byte[] from, byte[] to, int maxRows, int maxBytes) {
      var page = new ArrayList<Map.Entry<byte[], byte[]>>();
      Iterator<Map.Entry<byte[], byte[]>> rest = rows.get().valuesFrom(from);
      for (long bytes = 0; rest.hasNext() && page.size() < maxRows && bytes < maxBytes; ) {
        Map.Entry<byte[], byte[]> row = rest.next();
        if (Arrays.compareUnsigned(row.getKey(), to) >= 0) break;
        page.add(row);
        bytes += row.getKey().length + row.getValue().length;
      }
      return page;
    }

    @Override
    public void close() {}
  }

  private SortedTree<byte[], Map.Entry<byte[], byte[]>> gathered =
      SortedTree.empty(Arrays::compareUnsigned);
  private volatile SortedTree<byte[], Map.Entry<byte[], byte[]>> committed = gathered;

  /** Another engine, with what this one has committed. */
  public MemoryRows copy() {
    var copy = new MemoryRows();
    copy.gathered = committed;
    copy.commit();
    return copy;
  }

  @Override
  public void put(byte[] key, byte[] value) {
    gathered = gathered.with(key, Map.entry(key, value));
  }

  @Override
  public void delete(byte[] key) {
    gathered = gathered.without(key);
  }

  @Override
  public void deleteRange(byte[] from, byte[] to) {
    new Reader(() -> gathered)
        .scan(from, to, Integer.MAX_VALUE, Integer.MAX_VALUE)
        .forEach(row -> delete(row.getKey()));
  }

  @Override
  public void commit() {
    committed = gathered;
  }

  @Override
  public RowReader latest() {
    return new Reader(() -> committed);
  }

  @Override
  public RowReader snapshot() {
    return new Reader(Suppliers.ofInstance(committed));
  }
}
