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
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import org.jspecify.annotations.Nullable;
import org.rocksdb.Checkpoint;
import org.rocksdb.CompactRangeOptions;
import org.rocksdb.FlushOptions;
import org.rocksdb.Options;
import org.rocksdb.RocksDB;
import org.rocksdb.RocksDBException;
import org.rocksdb.Status;
import org.rocksdb.WriteBatch;
import org.rocksdb.WriteOptions;

/** Values in one RocksDB database, without its write-ahead log: Raft's log is the only one. */
final class RocksEngine implements ValueEngine {
  private static final int MAX_BATCH_BYTES = 1 << 20;

  /** Looking costs a system call. */
  private static final int BYTES_PER_SPACE_CHECK = 1 << 20;

  enum Mode {
    CREATE,
    OPEN,
    /** It changes no file. */
    READ
  }

  private interface Work<T> {
    T run() throws RocksDBException, StorageException;
  }

  final Path folder;
  private final Engines owner;
  private final Options options;
  private final RocksDB db;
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

  private RocksEngine(Path folder, Engines owner, Options options, RocksDB db) {
    this.folder = folder;
    this.owner = owner;
    this.options = options;
    this.db = db;
  }

  static RocksEngine open(RocksLibrary library, Path folder, Mode mode, Engines owner)
      throws StorageException {
    Options options = library.options().setCreateIfMissing(mode == Mode.CREATE);
    try {
      String path = folder.toString();
      return new RocksEngine(
          folder,
          owner,
          options,
          mode == Mode.READ ? RocksDB.openReadOnly(options, path) : RocksDB.open(options, path));
    } catch (RocksDBException e) {
      options.close();
      throw explain("open the store's values", owner.space().directory(), e);
    }
  }

  @Override
  public synchronized void put(long id, ByteString value) {
    use(
        "write the store's values",
        () -> {
          batch.put(Longs.toByteArray(id), value.toByteArray());
          return true;
        });
    if (firstUncommittedId == Long.MAX_VALUE) firstUncommittedId = id;
    gathered(Long.BYTES + value.size());
  }

  @Override
  public synchronized void delete(long id) {
    use(
        "write the store's values",
        () -> {
          batch.delete(Longs.toByteArray(id));
          return true;
        });
    gathered(Long.BYTES);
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
                .require(batchBytes + db.getLongProperty("rocksdb.cur-size-all-mem-tables"));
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
            db.flush(waiting.setWaitForFlush(true));
          }
          return true;
        });
  }

  /** Rewrites the files that hold deleted values. Left alone, RocksDB waits for more writes. */
  void reclaim() {
    use(
        "free space",
        () -> {
          db.compactRange(db.getDefaultColumnFamily(), null, null, reclaiming);
          return true;
        });
  }

  long diskBytes() {
    return use("measure the store", () -> db.getLongProperty("rocksdb.live-sst-files-size"));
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
      db.cancelAllBackgroundWork(true);
    } finally {
      handles.writeLock().unlock();
    }
    owner.closed(this);
  }

  boolean isClosed() {
    return closed.get();
  }

  private void gathered(long bytes) {
    batchBytes += bytes;
    if (batchBytes >= MAX_BATCH_BYTES) commit();
  }

  @CanIgnoreReturnValue
  private <T> T use(String action, Work<T> work) {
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
