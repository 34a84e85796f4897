package dev.witan.journal;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.NavigableSet;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The journal's folder: a row of segments, each named after its first event. Not thread-safe. */
final class Segments implements Closeable {
  private static final String RELEASED = ".released";

  private final LevelDbEngine engine;
  private final Path folder;
  private final long capacity;
  private final NavigableSet<Long> firsts = new TreeSet<>();
  private @Nullable Segment current;
  private long highest;

  Segments(LevelDbEngine engine, Path folder, long capacity) throws IOException {
    this.engine = engine;
    this.folder = folder;
    this.capacity = capacity;
    for (String name : Disk.names(folder)) {
      Path segment = folder.resolve(name);
      boolean numbered = isNumbered(name);
      if (name.endsWith(RELEASED) || (numbered && Segment.hasNoData(segment))) {
        Disk.deleteTree(segment);
      } else if (numbered) {
        firsts.add(Long.parseLong(name));
      }
    }
    if (!firsts.isEmpty()) {
      highest = firsts.last() - 1;
      Segment.read(
          path(firsts.last()),
          (number, event) -> {
            highest = number;
            return true;
          });
    }
  }

  long highest() {
    return highest;
  }

  void append(long number, byte[] event) throws IOException {
    Segment segment = current;
    if (segment == null || segment.isFull()) {
      close();
      segment = Segment.create(engine, path(number), capacity);
      current = segment;
      firsts.add(number);
    }
    segment.append(number, event);
    highest = number;
  }

  /** Oldest first. */
  List<Path> all() {
    return firsts.stream().map(this::path).toList();
  }

  /**
   * The segments from the one that holds an event on. It tidies nothing, so another thread or
   * nobody may be writing.
   */
  static List<Path> from(Path folder, long number) throws IOException {
    List<String> names = Disk.names(folder).stream().filter(Segments::isNumbered).toList();
    int skipped = 0;
    while (skipped + 1 < names.size() && Long.parseLong(names.get(skipped + 1)) <= number)
      skipped++;
    return names.stream().skip(skipped).map(folder::resolve).toList();
  }

  private static boolean isNumbered(String name) {
    return name.matches("\\d{19}");
  }

  /** Gives up the segments that hold nothing above this event, for the caller to delete. */
  List<Path> detachThrough(long number) {
    Long keep = firsts.floor(Math.min(number, highest) + 1);
    List<Path> detached = new ArrayList<>();
    while (keep != null && firsts.first() < keep) {
      detached.add(path(firsts.first()));
      firsts.pollFirst();
    }
    return detached;
  }

  /** Safe to call from another thread. */
  void delete(List<Path> detached) throws IOException {
    for (Path segment : detached) {
      // Under its own name, a half-deleted segment would look damaged after a crash.
      Path released = folder.resolve(segment.getFileName() + RELEASED);
      Files.move(segment, released, ATOMIC_MOVE);
      Disk.sync(folder);
      Disk.deleteTree(released);
    }
  }

  private Path path(long first) {
    return folder.resolve(String.format(Locale.ROOT, "%019d", first));
  }

  /** Closes the segment being written. The next event starts another. */
  @Override
  public void close() throws IOException {
    Segment open = current;
    current = null;
    if (open != null) {
      open.close();
    }
  }
}
