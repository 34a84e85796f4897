package dev.witan.store.rows;

import com.google.protobuf.UnsafeByteOperations;
import dev.witan.wire.store.Row;
import org.jspecify.annotations.Nullable;

/** A row that differs from the engine's. Without a value, it is deleted. */
final class RowChange {
  /** This, its two arrays and its place in the tree. */
  private static final int OVERHEAD = 96;

  final byte[] key;
  final byte @Nullable [] value;

  /** If not, deleting the row leaves nothing to write. */
  final boolean inBase;

  RowChange(byte[] key, byte @Nullable [] value, boolean inBase) {
    this.key = key;
    this.value = value;
    this.inBase = inBase;
  }

  long heap() {
    return OVERHEAD + key.length + (value == null ? 0L : value.length);
  }

  Row toRow() {
    var row = Row.newBuilder().setKey(UnsafeByteOperations.unsafeWrap(key));
    return value == null
        ? row.setDeleted(true).build()
        : row.setValue(UnsafeByteOperations.unsafeWrap(value)).build();
  }
}
