package dev.witan.store.entity;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Bytes;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.api.entity.EntityLimits;
import dev.witan.api.entity.Rows;
import dev.witan.api.entity.Table;
import dev.witan.wire.store.TableHead;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One entity's table, for its handler. The table's head knows its first key, since the engine is
 * slow to pass the deleted rows that a queue leaves before it.
 */
record TableRows<K, V>(HandlerContext<?> entity, Table<K, V> table) implements Rows<K, V> {
  @Override
  public Optional<V> get(K key) {
    return entity.reading(() -> decoded(entity.read(rowKey(encoded(key)))));
  }

  @Override
  public void put(K key, V value) {
    entity.writing(
        () -> {
          ByteString name = encoded(key);
          byte[] bytes = Work.item("a row of " + table.name(), table.values().encode(value));
          entity.work.bytes(name.size());
          entity.serialToWrite();
          if (entity.write(rowKey(name), bytes) == null) added(name);
        });
  }

  @Override
  public Optional<V> delete(K key) {
    return entity.reading(
        () -> {
          entity.requireWritable();
          ByteString name = encoded(key);
          byte[] row = rowKey(name);
          byte[] old = entity.read(row);
          if (old != null) {
            entity.edit.replace(entity.state.getDataBuilder(), row, old, null);
            removed(name);
          }
          return decoded(old);
        });
  }

  @Override
  public Optional<Rows.Row<K, V>> first() {
    return entity.reading(
        () -> {
          TableHead head = head();
          if (head.getSize() == 0) return Optional.empty();
          byte[] value = requireNonNull(entity.read(rowKey(head.getFirst())));
          return Optional.of(row(head.getFirst().toByteArray(), value));
        });
  }

  @Override
  public List<Rows.Row<K, V>> scan(int limit) {
    return entity.reading(() -> scan(ByteString.EMPTY, limit));
  }

  @Override
  public List<Rows.Row<K, V>> scanFrom(K key, int limit) {
    return entity.reading(() -> scan(encoded(key), limit));
  }

  @Override
  public List<Rows.Row<K, V>> scanAfter(K key, int limit) {
    return entity.reading(() -> scan(after(encoded(key)), limit));
  }

  @Override
  public long size() {
    return entity.reading(() -> head().getSize());
  }

  private List<Rows.Row<K, V>> scan(ByteString from, int limit) {
    checkArgument(limit >= 0, "a scan's limit cannot be negative");
    entity.work.row(0);
    TableHead head = head();
    int most = (int) Math.min(limit, head.getSize());
    byte[] prefix = prefix();
    byte[] start = rowKey(isBelow(from, head.getFirst()) ? head.getFirst() : from);
    Iterator<Map.Entry<byte[], byte[]>> stored =
        entity.edit.rows().scan(start, RowKeys.end(prefix), most);
    var rows = new ArrayList<Rows.Row<K, V>>();
    while (rows.size() < most && stored.hasNext()) {
      Map.Entry<byte[], byte[]> next = stored.next();
      byte[] key = Arrays.copyOfRange(next.getKey(), prefix.length, next.getKey().length);
      entity.work.row(key.length + next.getValue().length);
      rows.add(row(key, next.getValue()));
    }
    return rows;
  }

  private void added(ByteString key) {
    TableHead head = head();
    TableHead.Builder next = head.toBuilder().setSize(head.getSize() + 1);
    if (head.getSize() == 0) next.setFirst(key).setSecondFrom(after(key));
    else if (isBelow(key, head.getFirst())) next.setFirst(key).setSecondFrom(head.getFirst());
    else if (isBelow(key, head.getSecondFrom())) next.setSecondFrom(key);
    save(next);
  }

  private void removed(ByteString key) {
    entity.work.removedRows++;
    TableHead head = head();
    TableHead.Builder next = head.toBuilder().setSize(head.getSize() - 1);
    if (next.getSize() > 0 && key.equals(head.getFirst())) {
      byte[] prefix = prefix();
      byte[] found =
          entity
              .edit
              .rows()
              .scan(rowKey(head.getSecondFrom()), RowKeys.end(prefix), 1)
              .next()
              .getKey();
      next.setFirst(ByteString.copyFrom(found).substring(prefix.length));
      next.setSecondFrom(after(next.getFirst()));
    }
    save(next);
  }

  private TableHead head() {
    byte[] saved = entity.edit.rows().get(headKey());
    return saved == null
        ? TableHead.getDefaultInstance()
        : MachineEdit.parse(TableHead.parser(), saved);
  }

  private void save(TableHead.Builder head) {
    entity.edit.put(
        entity.state.getDataBuilder(),
        headKey(),
        head.getSize() == 0 ? null : head.build().toByteArray());
  }

  private ByteString encoded(K key) {
    byte[] bytes = table.keys().encode(key);
    Work.requireSize("a table's key", bytes.length, EntityLimits.KEY_BYTES);
    return ByteString.copyFrom(bytes);
  }

  private Optional<V> decoded(byte @Nullable [] value) {
    return value == null ? Optional.empty() : Optional.of(table.values().decode(value.clone()));
  }

  private Rows.Row<K, V> row(byte[] key, byte[] value) {
    return new Rows.Row<>(table.keys().decode(key), table.values().decode(value.clone()));
  }

  private byte[] headKey() {
    return RowKeys.state(entity.state.getNumber(), entity.serial(), RowKeys.TABLE, table.name());
  }

  private byte[] prefix() {
    return RowKeys.tableRows(entity.state.getNumber(), entity.serial(), table.name());
  }

  private byte[] rowKey(ByteString key) {
    return Bytes.concat(prefix(), key.toByteArray());
  }

  private static ByteString after(ByteString key) {
    return UnsafeByteOperations.unsafeWrap(RowKeys.after(key.toByteArray()));
  }

  private static boolean isBelow(ByteString key, ByteString other) {
    return ByteString.unsignedLexicographicalComparator().compare(key, other) < 0;
  }
}
