package dev.witan.engine;

import com.google.protobuf.ByteString;
import dev.witan.journal.FreeSpace;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.memory.HeapShares;
import dev.witan.store.Store;
import dev.witan.store.StoreLoader;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.rows.RowView;
import dev.witan.store.rows.RowWriter;
import dev.witan.store.values.EngineException;
import dev.witan.store.values.RowEngine;
import dev.witan.store.values.ValueEngine;
import dev.witan.wire.log.SnapshotMeta;
import java.nio.file.Path;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The store of a snapshot that must not be changed. It takes writes all the same, whose values go
 * to a scratch folder, until it is closed.
 */
public final class ReadOnlyStore implements AutoCloseable {
  /** The base may hold what was written after its index, so the top is asked first. */
  private record Layered(ValueEngine base, ValueEngine top) implements ValueEngine {

    /** Rows are overwritten and scanned, so they are all copied to the top. */
    static Layered of(ValueEngine base, ValueEngine top) {
      var rows = new RowWriter(base.rows(), 0).first().scanFrom(RowView.START);
      rows.forEachRemaining(row -> top.rows().put(row.getKey(), row.getValue()));
      top.rows().commit();
      return new Layered(base, top);
    }

    @Override
    public void put(long id, ByteString value) {
      top.put(id, value);
    }

    @Override
    public void delete(long id) {
      top.delete(id);
    }

    @Override
    public void commit() {
      top.commit();
    }

    @Override
    public @Nullable ByteString get(long id) {
      ByteString value = top.get(id);
      return value != null ? value : base.get(id);
    }

    @Override
    public RowEngine rows() {
      return top.rows();
    }

    @Override
    public EngineException damaged(String finding) {
      return base.damaged(finding);
    }

    @Override
    public void close() {
      base.close();
      top.close();
    }
  }

  private final Engines engines;

  /** Apart, so that a failure names the folder in which it lies. */
  private final Engines checkpoints;

  private volatile Optional<String> failure = Optional.empty();

  /** The scratch folder is made, and deleted at the close. */
  public ReadOnlyStore(Path directory, Path scratch) throws StorageException {
    engines = new Engines(scratch, FreeSpace.of(scratch));
    checkpoints = new Engines(scratch, FreeSpace.of(directory));
    checkpoints.onFailure(message -> failure = Optional.of(message));
    engines.onFailure(message -> failure = Optional.of(message));
  }

  public Snapshots.Loaded<Store> load(Optional<Snapshots.Saved> snapshot, HeapShares heap)
      throws StorageException {
    ValueEngine top = engines.create();
    if (snapshot.isEmpty())
      return new Snapshots.Loaded<>(SnapshotMeta.getDefaultInstance(), new Store(top, 0));
    Snapshots.Saved saved = snapshot.get();
    try {
      ValueEngine engine =
          saved.isWhole()
              ? top
              : Layered.of(checkpoints.open(saved.values(), RocksEngine.Mode.READ), top);
      var loader = new StoreLoader(engine, 0, heap.largestIndex());
      StoreRecords.Sink sink = saved.isWhole() ? StoreRecords.splitting(engine, loader) : loader;
      Snapshots.Loaded<StoreLoader> index =
          saved.read(
              (meta, body) -> {
                StoreRecords.read(body, sink);
                return loader;
              });
      return new Snapshots.Loaded<>(index.meta(), StoreFiles.finish(loader, heap));
    } catch (EngineException e) {
      throw StoreFiles.failure(e);
    }
  }

  /** The cause and remedy of a read that failed. */
  public Optional<String> failure() {
    return failure;
  }

  @Override
  public void close() {
    engines.close();
    checkpoints.close();
  }
}
