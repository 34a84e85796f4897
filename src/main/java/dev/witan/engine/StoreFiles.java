package dev.witan.engine;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.CodedOutputStream;
import dev.witan.journal.DataDirectory;
import dev.witan.journal.RestoredDirectory;
import dev.witan.journal.SnapshotDraft;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StorageException;
import dev.witan.memory.HeapShares;
import dev.witan.store.Store;
import dev.witan.store.StoreLoader;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.kv.StoreView;
import dev.witan.store.values.EngineException;
import dev.witan.wire.RpcException;
import dev.witan.wire.log.SnapshotMeta;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A member's store on its disk: how it is opened, saved, received and kept small. It blocks. */
public final class StoreFiles implements AutoCloseable {
  /** Below this, rewriting files gains too little. */
  private static final long MAX_SLACK_BYTES = 32 << 20;

  private final Snapshots snapshots;
  private final Path directory;
  private final Engines engines;
  private final HeapShares heap;

  /** Of the latest snapshot. */
  private volatile long checkpointBytes;

  private volatile long indexFileBytes;

  public StoreFiles(DataDirectory directory, HeapShares heap) throws StorageException {
    this.directory = directory.path();
    this.heap = heap;
    snapshots = directory.snapshots();
    engines = new Engines(directory.liveFolder(), directory.space());
  }

  /** The listener is told cause and remedy, on whichever thread meets a failure of the engine. */
  public void onFailure(Consumer<String> listener) {
    engines.onFailure(listener);
  }

  /**
   * The store of the latest snapshot, or an empty one. A snapshot of format 1 is migrated first.
   */
  public Snapshots.Loaded<Store> load(Consumer<String> news) throws StorageException {
    try {
      Optional<Snapshots.Saved> latest = snapshots.latest();
      snapshots.tidy();
      if (latest.isEmpty())
        return new Snapshots.Loaded<>(
            SnapshotMeta.getDefaultInstance(), new Store(engines.create(), cacheBytes()));
      Snapshots.Saved saved = latest.get().isWhole() ? migrate(latest.get(), news) : latest.get();
      Snapshots.Loaded<StoreLoader> index = loadIndex(saved, heap.largestIndex());
      Store store = finish(index.state(), heap);
      measure(saved);
      return new Snapshots.Loaded<>(index.meta(), store);
    } catch (EngineException e) {
      throw failure(e);
    }
  }

  /**
   * Returns once it is durable. False if the store has moved on too far from the view, which was
   * not saved.
   */
  public boolean save(SnapshotMeta meta, StoreView state) throws StorageException {
    Optional<OpenView> opened = state.open(OpenView.Use.SNAPSHOT);
    if (opened.isEmpty()) return false;
    RocksEngine engine = engineOf(state);
    try (OpenView view = opened.get();
        SnapshotDraft draft = snapshots.draft()) {
      Optional<OpenView.Index> index = view.checkpoint(() -> engine.checkpoint(draft.values()));
      if (index.isEmpty()) return false;
      draft.write(meta, index.get()::writeTo);
      publish(draft);
      return true;
    } catch (IOException e) {
      throw StorageException.cannot("write a snapshot", directory, e);
    } catch (RpcException storeClosed) {
      return false;
    } catch (EngineException e) {
      if (engine.isClosed()) return false;
      throw failure(e);
    }
  }

  /**
   * Saves a whole store that another member sends, as {@link Snapshots#encode} wrote it. Returns
   * it, or nothing if the heap cannot hold it beside the present one: then only a new start can
   * load it.
   *
   * @throws IOException if the stream is broken or damaged; nothing is left behind
   * @throws StorageException if this member's disk fails
   */
  public Optional<Store> receive(InputStream in, Supplier<StoreView> present)
      throws IOException, StorageException {
    try (SnapshotDraft draft = snapshots.draft()) {
      var unused = Snapshots.decode(in, into(draft));
      Optional<Store> store = loadIndex(draft.saved(), roomBeside(present.get())).state().finish();
      publish(draft);
      return store;
    } catch (EngineException e) {
      throw failure(e);
    }
  }

  /**
   * What an engine takes of the disk, and what its store needs of that.
   *
   * @param diskBytes the engine's files and the saved index. What only the snapshot keeps is left
   *     out
   */
  public record Usage(RocksEngine engine, long valueBytes, long rowBytes, long diskBytes) {}

  public Usage usageOf(StoreView view) {
    RocksEngine engine = engineOf(view);
    long rowBytes = view.machines().rowBytes();
    return new Usage(
        engine,
        view.bytes() - rowBytes + view.readers().waitingBytes(),
        rowBytes + view.machines().rows().hidden(),
        engine.diskBytes(RocksEngine.Part.VALUES)
            + engine.diskBytes(RocksEngine.Part.ROWS)
            + indexFileBytes);
  }

  /**
   * Frees the engine's space if deleted values or rows take much of it. Returns whether a snapshot
   * would free more, since the latest one keeps the files of its time.
   */
  public boolean reclaim(Usage usage, long quotaBytes) {
    // A slow reader of rows keeps all that was there for it, so rewriting would be in vain.
    if (usage.engine.rows().hasSnapshots()) return false;
    long slack = Math.min(MAX_SLACK_BYTES, quotaBytes / 8);
    long values = usage.valueBytes + usage.valueBytes / 2 + slack;
    // Rows are overwritten all the time, and RocksDB keeps up with that by itself.
    long rowFiles = usage.engine.diskBytes(RocksEngine.Part.ROWS);
    long rows = 2 * usage.rowBytes + slack;
    if (usage.engine.diskBytes(RocksEngine.Part.VALUES) > values)
      usage.engine.reclaim(RocksEngine.Part.VALUES);
    if (rowFiles > rows) usage.engine.reclaim(RocksEngine.Part.ROWS);
    return checkpointBytes + indexFileBytes
        > values + (rowFiles == 0 && usage.rowBytes == 0 ? 0 : rows);
  }

  @Override
  public void close() {
    engines.close();
  }

  /** Makes a new data directory whose snapshot is a whole store. It holds one record at a time. */
  public static void restore(Path directory, SnapshotMeta meta, StoreRecords.Origin records)
      throws StorageException {
    RestoredDirectory.create(
        directory,
        (draft, scratch, space) -> {
          try (var engines = new Engines(scratch, space)) {
            fill(engines, draft, meta, records);
          } catch (EngineException e) {
            throw failure(e);
          }
        });
  }

  static StorageException failure(EngineException cause) {
    return new StorageException(requireNonNull(cause.getMessage()), cause);
  }

  /** The old file goes only once the new folder is durable, so a crash leaves one of them whole. */
  private Snapshots.Saved migrate(Snapshots.Saved whole, Consumer<String> news)
      throws StorageException {
    news.accept("Migrating the snapshot of format 1, which needs as much disk again for a moment");
    try (SnapshotDraft draft = snapshots.draft()) {
      var unused = whole.read(into(draft));
      draft.publish();
    }
    news.accept("Migrated the data to format 2");
    return snapshots.latest().orElseThrow();
  }

  private Snapshots.Reader<SnapshotDraft> into(SnapshotDraft draft) {
    return (meta, body) -> fill(engines, draft, meta, sink -> StoreRecords.read(body, sink));
  }

  @CanIgnoreReturnValue
  private static SnapshotDraft fill(
      Engines engines, SnapshotDraft draft, SnapshotMeta meta, StoreRecords.Origin records)
      throws IOException, StorageException {
    try (RocksEngine engine = engines.open(draft.values(), RocksEngine.Mode.CREATE)) {
      draft.write(
          meta,
          out -> {
            var coded = CodedOutputStream.newInstance(out);
            records.copyTo(StoreRecords.splitting(engine, coded::writeMessageNoTag));
            coded.flush();
          });
      engine.flush();
    }
    return draft;
  }

  /** If the index passes the limit, the engine is closed again. */
  private Snapshots.Loaded<StoreLoader> loadIndex(Snapshots.Saved saved, long maxIndexBytes)
      throws StorageException {
    RocksEngine engine = engines.copyOf(saved.values());
    var loader = new StoreLoader(engine, cacheBytes(), maxIndexBytes);
    boolean loaded = false;
    try {
      Snapshots.Loaded<StoreLoader> index =
          saved.read(
              (meta, body) -> {
                StoreRecords.read(body, loader);
                return loader;
              });
      loaded = loader.neededBytes() == 0;
      return index;
    } finally {
      if (!loaded) engine.close();
    }
  }

  private void publish(SnapshotDraft draft) throws StorageException {
    measure(draft.saved());
    draft.publish();
  }

  private void measure(Snapshots.Saved saved) {
    indexFileBytes = saved.file().toFile().length();
    checkpointBytes =
        Stream.ofNullable(saved.values().toFile().listFiles())
            .flatMap(Stream::of)
            .filter(file -> file.getName().endsWith(".sst"))
            .mapToLong(File::length)
            .sum();
  }

  private long roomBeside(StoreView present) {
    return heap.forStores() - present.heapBytes() - present.readers().heapBeside(present);
  }

  private long cacheBytes() {
    return heap.of(HeapShares.Share.VALUE_CACHE);
  }

  static Store finish(StoreLoader loader, HeapShares heap) throws StorageException {
    return loader
        .finish()
        .orElseThrow(() -> new StorageException(heapTooSmall(heap, loader.neededBytes())));
  }

  public static String heapTooSmall(HeapShares heap, long neededBytes) {
    return "The index of the store's keys needs about %d MiB, which a heap of %d MiB cannot hold. The data is intact: %s."
        .formatted(neededBytes >> 20, heap.heapBytes() >> 20, HeapShares.remedyFor(neededBytes));
  }

  private static RocksEngine engineOf(StoreView view) {
    return (RocksEngine) view.engine();
  }
}
