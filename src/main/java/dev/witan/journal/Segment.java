package dev.witan.journal;

import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.collect.Iterables;
import com.google.common.primitives.Longs;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.iq80.leveldb.DB;
import org.iq80.leveldb.Options;
import org.iq80.leveldb.WriteOptions;

/** One LevelDB database that holds a run of consecutive events, keyed by their numbers. */
final class Segment implements Closeable {
  /** More than either engine spends on an entry of its memory table, beyond the value. */
  private static final int EVENT_OVERHEAD = 128;

  private final WriteOptions synced = new WriteOptions().sync(true);
  private final LevelDbEngine engine;
  private final DB db;
  private final FileChannel log;
  private final long capacity;
  private long used;

  private Segment(LevelDbEngine engine, DB db, FileChannel log, long capacity) {
    this.engine = engine;
    this.db = db;
    this.log = log;
    this.capacity = capacity;
  }

  static Segment create(LevelDbEngine engine, Path folder, long capacity) throws IOException {
    Disk.createDirectories(folder);
    // The segment is full before its write buffer is. So LevelDB writes each byte once, and stays
    // with the one log file that it opens now.
    Options options = new Options().writeBufferSize(Math.toIntExact(2 * capacity + (1 << 20)));
    DB db = engine.factory().open(folder.toFile(), options.createIfMissing(true));
    try {
      // Syncing a log file does not sync its name, in either engine.
      Disk.sync(folder);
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
    if (engine == LevelDbEngine.JAVA) {
      // The port maps its log a mebibyte at a time and syncs only the latest window, which leaves
      // out the start of any record that crosses into it.
      log.force(false);
    }
    used += event.length + EVENT_OVERHEAD;
  }

  boolean isFull() {
    return used >= capacity;
  }

  /** Passes on the events that are intact, and changes nothing. False if it was told to stop. */
  @CanIgnoreReturnValue
  static boolean read(Path folder, SegmentLog.Events events) throws IOException {
    for (String name : Disk.names(folder)) {
      if (!name.endsWith(".log")) continue;
      // A killed process may have left a write unsynced, on which the member will now build.
      Disk.sync(folder.resolve(name));
      if (!SegmentLog.read(folder.resolve(name), events)) return false;
    }
    return true;
  }

  /** True of a segment whose creation was cut short. */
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

  @Override
  public void close() throws IOException {
    try (log) {
      db.close();
    }
  }
}
