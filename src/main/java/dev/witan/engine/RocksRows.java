package dev.witan.engine;

import dev.witan.store.values.RowEngine;
import dev.witan.store.values.RowReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.ReadOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksIterator;
import org.rocksdb.Slice;
import org.rocksdb.Snapshot;

/** Entities' rows, in a column family of an engine's database. */
final class RocksRows implements RowEngine {
  private final RocksEngine engine;
  private final RocksDB db;
  private final ColumnFamilyHandle family;
  private final Reader latest = new Reader(null);
  private final Set<Reader> snapshots = ConcurrentHashMap.newKeySet();

  RocksRows(RocksEngine engine, RocksDB db, ColumnFamilyHandle family) {
    this.engine = engine;
    this.db = db;
    this.family = family;
  }

  @Override
  public void put(byte[] key, byte[] value) {
    engine.gather((long) key.length + value.length, batch -> batch.put(family, key, value));
  }

  @Override
  public void delete(byte[] key) {
    engine.gather(key.length, batch -> batch.delete(family, key));
  }

  @Override
  public void deleteRange(byte[] from, byte[] to) {
    engine.gather(from.length, batch -> batch.deleteRange(family, from, to));
  }

  @Override
  public void commit() {
    engine.commit();
  }

  @Override
  public RowReader latest() {
    return latest;
  }

  @Override
  public RowReader snapshot() {
    return engine.use(
        "read entities",
        () -> {
          var reader = new Reader(db.getSnapshot());
          snapshots.add(reader);
          return reader;
        });
  }

  /** While there is one, overwritten rows and deleted values cannot leave the disk. */
  boolean hasSnapshots() {
    return !snapshots.isEmpty();
  }

  /** To be called as the engine closes, when nothing else can use it. */
  void close() {
    latest.options.close();
    snapshots.forEach(Reader::release);
  }

  private final class Reader implements RowReader {
    private final @Nullable Snapshot snapshot;
    private final ReadOptions options;

    Reader(@Nullable Snapshot snapshot) {
      this.snapshot = snapshot;
      options = new ReadOptions().setSnapshot(snapshot);
    }

    @Override
    public byte @Nullable [] get(byte[] key) {
      return engine
          .use("read entities", () -> Optional.ofNullable(db.get(family, options, key)))
          .orElse(null);
    }

    @Override
    public List<Map.Entry<byte[], byte[]>> scan(byte[] from, byte[] to, int maxRows, int maxBytes) {
      return engine.use(
          "read entities",
          () -> {
            var page = new ArrayList<Map.Entry<byte[], byte[]>>();
            // Without a bound, it would pass every deleted row up to the next live one.
            try (var end = new Slice(to);
                var bounded = new ReadOptions();
                RocksIterator rows =
                    db.newIterator(
                        family, bounded.setSnapshot(snapshot).setIterateUpperBound(end))) {
              long bytes = 0;
              for (rows.seek(from); rows.isValid(); rows.next()) {
                Map.Entry<byte[], byte[]> row = Map.entry(rows.key(), rows.value());
                page.add(row);
                bytes += row.getKey().length + row.getValue().length;
                if (page.size() == maxRows || bytes >= maxBytes) break;
              }
              rows.status();
            }
            return page;
          });
    }

    @Override
    public void close() {
      if (snapshot != null) engine.unlessClosed(this::release);
    }

    private void release() {
      if (!snapshots.remove(this)) return;
      options.close();
      db.releaseSnapshot(snapshot);
    }
  }
}
