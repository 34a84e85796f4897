package dev.witan.journal;

import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Longs;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.ObjLongConsumer;
import org.iq80.leveldb.CompressionType;
import org.iq80.leveldb.DB;
import org.iq80.leveldb.DBIterator;
import org.iq80.leveldb.Options;
import org.iq80.leveldb.ReadOptions;
import org.iq80.leveldb.WriteOptions;

/** One LevelDB database that holds a run of consecutive events, keyed by their numbers. */
final class Segment implements Closeable {
  /** More than either engine spends on an entry of its memory table, beyond the value. */
  private static final int EVENT_OVERHEAD = 128;

  private final WriteOptions synced = new WriteOptions().sync(true);
  private final Engine engine;
  private final DB db;
  private final FileChannel log;
  private final long capacity;
  private long used;

  private Segment(Engine engine, DB db, FileChannel log, long capacity) {
    this.engine = engine;
    this.db = db;
    this.log = log;
    this.capacity = capacity;
  }

  static Segment create(Engine engine, Path folder, long capacity) throws IOException {
    Disk.createDirectories(folder);
    // The segment is full before its write buffer is. So LevelDB writes each byte once, and stays
    // with the one log file that it opens now.
    Options options = options().writeBufferSize(Math.toIntExact(2 * capacity + (1 << 20)));
    DB db = engine.factory().open(folder.toFile(), options.createIfMissing(true));
    try {
      // Syncing a log file does not sync its name, in either engine.
      Disk.syncDirectory(folder);
      String log =
          Iterables.getLast(Iterables.filter(Disk.names(folder), name -> name.endsWith(".log")));
      return new Segment(engine, db, FileChannel.open(folder.resolve(log), WRITE), capacity);
    } catch (IOException | RuntimeException e) {
      db.close();
      throw e;
    }
  }

  /** Returns once the event is durable. */
  void append(long number, byte[] event) throws IOException {
    db.put(Longs.toByteArray(number), event, synced);
    if (engine == Engine.JAVA) {
      // The port maps its log a mebibyte at a time and syncs only the latest window, which leaves
      // out the start of any record that crosses into it.
      log.force(false);
    }
    used += event.length + EVENT_OVERHEAD;
  }

  boolean isFull() {
    return used >= capacity;
  }

  /**
   * Passes on the events that LevelDB finds, using a copy in an empty folder. Opening skips the log
   * records that it cannot read, without a word, and then deletes the log.
   */
  static void read(Engine engine, Path folder, Path copy, ObjLongConsumer<byte[]> events)
      throws IOException {
    for (String name : Disk.names(folder)) {
      try (FileChannel file = FileChannel.open(folder.resolve(name), WRITE)) {
        // A killed process may have left a write unsynced, on which the member will now build.
        file.force(true);
      }
      Files.copy(folder.resolve(name), copy.resolve(name));
    }
    try (DB db = engine.factory().open(copy.toFile(), options().createIfMissing(false));
        DBIterator all = db.iterator(new ReadOptions().verifyChecksums(true).fillCache(false))) {

      all.seekToFirst();
      while (all.hasNext()) {
        Map.Entry<byte[], byte[]> event = all.next();
        events.accept(event.getValue(), Longs.fromByteArray(event.getKey()));
      }
    }
  }

  /** True of a segment whose creation was cut short, which LevelDB may be unable to open. */
  static boolean hasNoData(Path folder) throws IOException {
    for (String name : Disk.names(folder)) {
      if (name.endsWith(".sst") || (name.endsWith(".log") && !isBlank(folder.resolve(name))))
        return false;
    }
    return true;
  }

  /** Both engines extend a log with zeros before they write to it. */
  private static boolean isBlank(Path log) throws IOException {
    try (var bytes = new BufferedInputStream(Files.newInputStream(log))) {
      int next = 0;
      while (next == 0) next = bytes.read();
      return next < 0;
    }
  }

  private static Options options() {
    // A buffer above any segment's size makes one table of its log, and so no compaction.
    return new Options().compressionType(CompressionType.NONE).writeBufferSize(64 << 20);
  }

  @Override
  public void close() throws IOException {
    try (log) {
      db.close();
    }
  }
}
