package dev.witan.store.values;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads rows in the order of their keys' unsigned bytes. Any thread may call it. */
public interface RowReader extends AutoCloseable {
  byte @Nullable [] get(byte[] key);

  /** From the one key up to the other. It stops once it has so many rows, or so many bytes. */
  List<Map.Entry<byte[], byte[]>> scan(byte[] from, byte[] to, int maxRows, int maxBytes);

  @Override
  void close();
}
