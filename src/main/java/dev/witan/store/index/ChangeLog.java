package dev.witan.store.index;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Every write in the order it was applied. Successive logs share their chunks, and each reads only
 * its own part of them, so an append disturbs no reader.
 */
public final class ChangeLog {
  private static final int CHUNK = 1024;

  private final Version[][] chunks;

  /** Where the log starts in the first chunk. */
  private final int offset;

  private final int size;

  private ChangeLog(Version[][] chunks, int offset, int size) {
    this.chunks = chunks;
    this.offset = offset;
    this.size = size;
  }

  public static ChangeLog empty() {
    return new ChangeLog(new Version[1][], 0, 0);
  }

  public int size() {
    return size;
  }

  public Version get(int index) {
    return chunks[(offset + index) / CHUNK][(offset + index) % CHUNK];
  }

  /** The index of the first write at or after a revision, or the size if there is none. */
  public int indexOf(long revision) {
    int low = 0;
    int high = size;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (get(middle).modRevision < revision) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The writes from one revision through another. */
  public Iterable<Version> between(long from, long through) {
    int first = indexOf(from);
    int end = indexOf(through + 1);
    return () -> IntStream.range(first, end).mapToObj(this::get).iterator();
  }

  /** Only for the newest log, since it writes to the shared chunks. */
  public ChangeLog append(Version change) {
    int chunk = (offset + size) / CHUNK;
    int slot = (offset + size) % CHUNK;
    // With no room to spare, through which an old view would keep later chunks alive.
    Version[][] room = slot == 0 ? Arrays.copyOf(chunks, chunk + 1) : chunks;
    if (slot == 0) room[chunk] = new Version[CHUNK];
    room[chunk][slot] = change;
    return new ChangeLog(room, offset, size + 1);
  }

  public ChangeLog withoutOldest(int count) {
    if (count == 0) return this;
    if (count == size) return empty();
    int start = offset + count;
    Version[][] kept = Arrays.copyOfRange(chunks, start / CHUNK, (offset + size) / CHUNK + 1);
    // The dropped part of the first chunk would keep its versions on the heap.
    kept[0] = kept[0].clone();
    Arrays.fill(kept[0], 0, start % CHUNK, null);
    return new ChangeLog(kept, start % CHUNK, size - count);
  }
}
