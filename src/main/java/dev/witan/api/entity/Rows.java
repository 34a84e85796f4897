package dev.witan.api.entity;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Optional;

/** One entity's table. It lies on disk, and each call costs only the rows that it touches. */
public interface Rows<K, V> {
  record Row<K, V>(K key, V value) {}

  Optional<V> get(K key);

  void put(K key, V value);

  /** Returns the value that the key had. */
  @CanIgnoreReturnValue
  Optional<V> delete(K key);

  /** The row with the lowest key. */
  Optional<Row<K, V>> first();

  /** Up to so many rows, from the lowest key on. */
  List<Row<K, V>> scan(int limit);

  /** Up to so many rows, from this key on. */
  List<Row<K, V>> scanFrom(K key, int limit);

  /** The same without that key, which gives the next page. */
  List<Row<K, V>> scanAfter(K key, int limit);

  /** It is kept as a count, and reads no row. */
  long size();
}
