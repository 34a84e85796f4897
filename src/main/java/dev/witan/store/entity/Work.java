package dev.witan.store.entity;

import static com.google.common.base.Preconditions.checkArgument;
import static com.google.common.base.Preconditions.checkState;

import com.google.common.base.Utf8;
import dev.witan.api.entity.EntityLimits;

/**
 * How much a command, or an entry, has touched. It follows from the rows, so members agree on it.
 */
final class Work {
  /** An entry takes on no more commands past these, so that others get their turn. */
  private static final int ROWS_PER_ENTRY = 4096;

  private static final int BYTES_PER_ENTRY = 1 << 20;

  /** An effect writes about so many rows. */
  private static final int ROWS_PER_EFFECT = 3;

  private int rows;
  private long bytes;
  private int effects;

  /** Table rows that were deleted, and not only looked for. */
  int removedRows;

  /** These throw past what one command may do. */
  void row(int size) {
    require(++rows <= EntityLimits.ROWS_PER_COMMAND, EntityLimits.ROWS_PER_COMMAND, "rows");
    bytes(size);
  }

  void effect(int size) {
    require(
        ++effects <= EntityLimits.EFFECTS_PER_COMMAND,
        EntityLimits.EFFECTS_PER_COMMAND,
        "timers, monitors, messages and events");
    bytes(size);
  }

  static byte[] item(String what, byte[] bytes) {
    requireSize(what, bytes.length, EntityLimits.ITEM_BYTES);
    // A codec may give an array that it uses again.
    return bytes.clone();
  }

  static String name(String what, String name) {
    requireSize(what, Utf8.encodedLength(name), EntityLimits.KEY_BYTES);
    return name;
  }

  static void requireSize(String what, int size, int limit) {
    checkArgument(size <= limit, "%s has %s bytes, past the limit of %s", what, size, limit);
  }

  /** Adds to an entry's, which has no hard limit. */
  void add(int moreRows, long moreBytes) {
    rows += moreRows;
    bytes += moreBytes;
  }

  void add(Work command) {
    add(1 + command.rows + ROWS_PER_EFFECT * command.effects, command.bytes);
  }

  boolean fillsAnEntry() {
    return rows >= ROWS_PER_ENTRY || bytes >= BYTES_PER_ENTRY;
  }

  void bytes(int size) {
    bytes += size;
    require(bytes <= EntityLimits.BYTES_PER_COMMAND, EntityLimits.BYTES_PER_COMMAND, "bytes");
  }

  private static void require(boolean within, int limit, String what) {
    checkState(
        within,
        "one command may touch %s %s: do the rest in another, such as by a timer",
        limit,
        what);
  }
}
