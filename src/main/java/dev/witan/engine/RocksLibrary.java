package dev.witan.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.witan.journal.Disk;
import dev.witan.journal.StorageException;
import dev.witan.memory.HeapShares;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.rocksdb.AbstractNativeReference;
import org.rocksdb.BlockBasedTableConfig;
import org.rocksdb.BloomFilter;
import org.rocksdb.Cache;
import org.rocksdb.ColumnFamilyDescriptor;
import org.rocksdb.ColumnFamilyOptions;
import org.rocksdb.CompressionType;
import org.rocksdb.DBOptions;
import org.rocksdb.Filter;
import org.rocksdb.IndexType;
import org.rocksdb.InfoLogLevel;
import org.rocksdb.LRUCache;
import org.rocksdb.NativeLibraryLoader;
import org.rocksdb.RocksDB;
import org.rocksdb.WriteBufferManager;

/**
 * RocksDB's native library, and the memory that all engines of the process share.
 *
 * @param cache holds blocks and the files' indexes, and is charged for the write buffers too
 */
record RocksLibrary(Cache cache, WriteBufferManager buffers, long bufferBytes) {
  private static final long LARGEST_BUFFER = 64 << 20;
  private static @Nullable RocksLibrary loaded;

  /**
   * Left to itself, RocksDB unpacks its library into the temporary folder, which may forbid running
   * it, and only a clean exit removes the copy. So may the data's volume, and then that folder
   * serves.
   */
  static synchronized RocksLibrary load(Path scratch) throws StorageException {
    if (loaded != null) return loaded;
    Path temporary = Path.of(System.getProperty("java.io.tmpdir"));
    try {
      unpackAndLoad(scratch);
    } catch (IOException | UnsatisfiedLinkError | RuntimeException first) {
      try {
        unpackAndLoad(temporary);
      } catch (IOException | UnsatisfiedLinkError | RuntimeException second) {
        throw new StorageException(
            ("Cannot load RocksDB's native library from %s (%s), nor from %s (%s). It needs Linux or macOS, and a writable folder"
                    + " that is not mounted noexec: name one with -Djava.io.tmpdir, in JAVA_OPTS or a pod's JDK_JAVA_OPTIONS.")
                .formatted(scratch, first.getMessage(), temporary, second.getMessage()),
            second);
      }
    }
    long bytes = HeapShares.ofThisJvm().engineBytes();
    var cache = new LRUCache(bytes, 2);
    loaded =
        new RocksLibrary(
            cache, new WriteBufferManager(bytes / 2, cache), Math.min(bytes / 4, LARGEST_BUFFER));
    return loaded;
  }

  private static void unpackAndLoad(Path parent) throws IOException {
    Path folder = Files.createTempDirectory(parent, "rocksdb");
    try {
      NativeLibraryLoader.getInstance().loadLibrary(folder.toString());
    } finally {
      Disk.deleteTree(folder);
    }
    RocksDB.loadLibrary();
  }

  /** The options of one database, which must outlive it. */
  record Tuned(
      DBOptions database, ColumnFamilyOptions values, ColumnFamilyOptions rows, Filter filter)
      implements AutoCloseable {
    /** The values' first. */
    List<ColumnFamilyDescriptor> families() {
      return List.of(
          new ColumnFamilyDescriptor(RocksDB.DEFAULT_COLUMN_FAMILY, values),
          new ColumnFamilyDescriptor("rows".getBytes(UTF_8), rows));
    }

    @Override
    public void close() {
      List.of(database, values, rows, filter).forEach(AbstractNativeReference::close);
    }
  }

  /** The caller closes them. */
  Tuned options() {
    // Unlike values, rows are often looked for where there is none.
    var filter = new BloomFilter(10);
    var database =
        new DBOptions()
            .setWriteBufferManager(buffers)
            // With one writer, RocksDB goes on from where it last inserted, which suits rising ids.
            .setAllowConcurrentMemtableWrite(false)
            .setMaxOpenFiles(1024)
            .setMaxFileOpeningThreads(1)
            // One large sync would hold up the journal's for as long as it took.
            .setBytesPerSync(1 << 20)
            .setAllowFAllocate(false)
            // Nothing rests on what is written after a checkpoint, nor on recovering from a
            // failure.
            .setAvoidFlushDuringShutdown(true)
            .setMaxBgErrorResumeCount(0)
            .setInfoLogLevel(InfoLogLevel.WARN_LEVEL)
            .setMaxLogFileSize(1 << 20)
            .setKeepLogFileNum(2)
            .setStatsDumpPeriodSec(0)
            .setStatsPersistPeriodSec(0);
    return new Tuned(
        database,
        family(tables()),
        family(tables().setFilterPolicy(filter).setPartitionFilters(true)),
        filter);
  }

  private BlockBasedTableConfig tables() {
    return new BlockBasedTableConfig()
        .setBlockCache(cache)
        // In partitions, or one file's whole index would be read to find one value.
        .setIndexType(IndexType.kTwoLevelIndexSearch)
        .setCacheIndexAndFilterBlocks(true)
        .setPinTopLevelIndexAndFilter(true);
  }

  private ColumnFamilyOptions family(BlockBasedTableConfig tables) {
    return new ColumnFamilyOptions()
        .setTableFormatConfig(tables)
        .setWriteBufferSize(bufferBytes)
        .setMaxWriteBufferNumber(3)
        .setCompressionType(CompressionType.LZ4_COMPRESSION)
        .setTargetFileSizeBase(32 << 20)
        .setMaxBytesForLevelBase(128 << 20)
        .setMaxCompactionBytes(256 << 20);
  }
}
