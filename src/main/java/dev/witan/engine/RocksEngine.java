package dev.witan.engine;

import static java.util.Objects.requireNonNull;

import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import dev.witan.journal.StorageException;
import dev.witan.store.values.EngineException;
import dev.witan.store.values.ValueEngine;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;
import org.rocksdb.Checkpoint;
import org.rocksdb.ColumnFamilyHandle;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.DBOptions;
import org.rocksdb.FlushOptions;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/**
 * Values and rows in one RocksDB database, without its write-ahead log: Raft's log is the only one.
 */
final class RocksEngine implements ValueEngine {
  private static final int MAX_BATCH_BYTES = 1 << 20;

  /** Looking costs a system call. */
  private static final int BYTES_PER_SPACE_CHECK = 1 << 20;

  enum Part {
    VALUES,
    ROWS
  }

  enum Mode {
    CREATE,
    OPEN,
    /** It changes no file. */
    READ
  }

  interface Edit {
    void addTo(WriteBatch batch) throws RocksDBException;
  }

  interface Work<T> {
    T run() throws RocksDBException, StorageException;
  }

  final Path folder;
  private final Engines owner;
  private final RocksLibrary.Tuned options;
  private final RocksDB db;
  private final ColumnFamilyHandle valuesFamily;
  private final ColumnFamilyHandle rowsFamily;
  private final RocksRows rows;
  private final WriteOptions unlogged = new WriteOptions().setDisableWAL(true);
  private final WriteBatch batch = new WriteBatch();
  private final CompactRangeOptions reclaiming =
      new CompactRangeOptions().setExclusiveManualCompaction(false).setCanceled(false);

  /** A handle that is used after its close crashes the JVM, so each use holds this for reading. */
  private final ReadWriteLock handles = new ReentrantReadWriteLock();

  private final AtomicBoolean closed = new AtomicBoolean();
  private volatile long firstUncommittedId = Long.MAX_VALUE;
  private long batchBytes;
  private long bytesSinceCheck;

  private RocksEngine(
      Path folder,
      Engines owner,
      RocksLibrary.Tuned options,
      RocksDB db,
      List<ColumnFamilyHandle> families) {
    this.folder = folder;
    this.owner = owner;
    this.options = options;
    this.db = db;
    valuesFamily = families.get(0);
    rowsFamily = families.get(1);
    rows = new RocksRows(this, db, rowsFamily);
  }

  static RocksEngine open(RocksLibrary library, Path folder, Mode mode, Engines owner)
      throws StorageException {
    RocksLibrary.Tuned options = library.options();
    DBOptions database =
        options
            .database()
            .setCreateIfMissing(mode == Mode.CREATE)
            .setCreateMissingColumnFamilies(mode == Mode.CREATE);
    var families = new ArrayList<ColumnFamilyHandle>();
    try {
      String path = folder.toString();
      RocksDB db =
          mode == Mode.READ
              ? RocksDB.openReadOnly(database, path, options.families(), families)
              : RocksDB.open(database, path, options.families(), families);
      return new RocksEngine(folder, owner, options, db, families);
    } catch (RocksDBException e) {
      options.close();
      throw explain("open the store's values", owner.space().directory(), e);
    }
  }

  @Override
  public synchronized void put(long id, ByteString value) {
    if (firstUncommittedId == Long.MAX_VALUE) firstUncommittedId = id;
    gather(Long.BYTES + value.size(), into -> into.put(Longs.toByteArray(id), value.toByteArray()));
  }

  @Override
  public void delete(long id) {
    gather(Long.BYTES, into -> into.delete(Longs.toByteArray(id)));
  }

  @Override
  public RocksRows rows() {
    return rows;
  }

  synchronized void gather(long bytes, Edit edit) {
    use(
        "write the store's values",
        () -> {
          edit.addTo(batch);
          return true;
        });
    batchBytes += bytes;
    if (batchBytes >= MAX_BATCH_BYTES) commit();
  }

  @Override
  public synchronized void commit() {
    if (batchBytes == 0) return;
    use(
        "write the store's values",
        () -> {
          bytesSinceCheck += batchBytes;
          if (bytesSinceCheck >= BYTES_PER_SPACE_CHECK) {
            bytesSinceCheck = 0;
            // The buffers are written later, and must not take the journal's reserve.
            owner
                .space()
                .require(
                    batchBytes + db.getAggregatedLongProperty("rocksdb.cur-size-all-mem-tables"));
          }
          db.write(unlogged, batch);
          batch.clear();
          batchBytes = 0;
          firstUncommittedId = Long.MAX_VALUE;
          return true;
        });
  }

  @Override
  public @Nullable ByteString get(long id) {
    // Not only after a miss: a checkpoint may have brought an earlier run's value of this id.
    if (id >= firstUncommittedId) commit();
    return use("read the store's values", () -> Optional.ofNullable(db.get(Longs.toByteArray(id))))
        .map(UnsafeByteOperations::unsafeWrap)
        .orElse(null);
  }

  @Override
  public EngineException damaged(String finding) {
    return report(StorageException.damaged(owner.space().directory(), finding));
  }

  /** Writes out what it buffers, and links its files into a new folder. Writes go on meanwhile. */
  void checkpoint(Path target) {
    use(
        "write a snapshot",
        () -> {
          try (Checkpoint checkpoint = Checkpoint.create(db)) {
            checkpoint.createCheckpoint(target.toString());
          }
          return true;
        });
  }

  /** Makes the folder hold all that was committed. */
  void flush() {
    use(
        "write a snapshot",
        () -> {
          try (var waiting = new FlushOptions()) {
            db.flush(waiting.setWaitForFlush(true), List.of(valuesFamily, rowsFamily));
          }
          return true;
        });
  }

  /** Rewrites the files that hold deleted values. Left alone, RocksDB waits for more writes. */
  void reclaim(Part part) {
    use(
        "free space",
        () -> {
          db.compactRange(familyOf(part), null, null, reclaiming);
          return true;
        });
  }

  long diskBytes(Part part) {
    return use(
        "measure the store",
        () -> db.getLongProperty(familyOf(part), "rocksdb.live-sst-files-size"));
  }

  private ColumnFamilyHandle familyOf(Part part) {
    return part == Part.VALUES ? valuesFamily : rowsFamily;
  }

  @Override
  public void close() {
    if (closed.getAndSet(true)) return;
    reclaiming.setCanceled(true);
    handles.writeLock().lock();
    try (options;
        unlogged;
        batch;
        reclaiming;
        db) {
      rows.close();
      db.cancelAllBackgroundWork(true);
    } finally {
      handles.writeLock().unlock();
    }
    owner.closed(this);
  }

  boolean isClosed() {
    return closed.get();
  }

  void unlessClosed(Runnable work) {
    handles.readLock().lock();
    try {
      if (!closed.get()) work.run();
    } finally {
      handles.readLock().unlock();
    }
  }

  @CanIgnoreReturnValue
  <T> T use(String action, Work<T> work) {
    handles.readLock().lock();
    try {
      if (closed.get()) throw closedFailure();
      return work.run();
    } catch (RocksDBException e) {
      throw closed.get() ? closedFailure() : report(explain(action, owner.space().directory(), e));
    } catch (StorageException e) {
      throw report(e);
    } finally {
      handles.readLock().unlock();
    }
  }

  private EngineException closedFailure() {
    return new EngineException(
        "The store in " + owner.space().directory() + " has been closed.", null);
  }

  private EngineException report(StorageException failure) {
    String message = requireNonNull(failure.getMessage());
    owner.failed(message);
    return new EngineException(message, failure);
  }

  private static StorageException explain(String action, Path directory, RocksDBException cause) {
    Status status = cause.getStatus();
    // A file that the database lists and lacks is reported as any of these.
    boolean damage =
        status != null
            && (status.getCode() == Status.Code.Corruption
                || status.getCode() == Status.Code.InvalidArgument
                || status.getCode() == Status.Code.NotSupported
                || status.getCode() == Status.Code.NotFound
                || String.valueOf(cause.getMessage()).contains("No such file"));
    return damage
        ? StorageException.damaged(directory, "RocksDB finds: " + cause.getMessage())
        : StorageException.cannot(action, directory, cause);
  }
}
