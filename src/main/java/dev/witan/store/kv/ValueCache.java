package dev.witan.store.kv;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.protobuf.ByteString;
import dev.witan.store.index.Version;
import dev.witan.wire.Ropes;
import org.jspecify.annotations.Nullable;

/**
 * The values on the heap: the last ones written, for watchers that keep up, and those lately read
 * from the engine. They are kept apart, so that a burst of writes does not push out the latter.
 */
final class ValueCache {
  /** So few that most die young. To keep each write for long costs a busy member a quarter more. */
  static final int MAX_WRITTEN_VALUES = 4096;

  private static final int ENTRY_BYTES = 120;

  private final Cache<Version, ByteString> written;
  private final Cache<Version, ByteString> read;

  ValueCache(long bytes) {
    long forWrites = bytes / 4;
    // Guava limits the weight or the count, so the count is limited through a least weight.
    written = cacheOf(forWrites, Math.toIntExact(forWrites / MAX_WRITTEN_VALUES));
    read = cacheOf(bytes - forWrites, 0);
  }

  @Nullable ByteString get(Version version) {
    ByteString value = read.getIfPresent(version);
    return value != null ? value : written.getIfPresent(version);
  }

  void addWritten(Version version, ByteString value) {
    add(written, version, value);
  }

  void addRead(Version version, ByteString value) {
    add(read, version, value);
  }

  void remove(Version version) {
    written.invalidate(version);
    read.invalidate(version);
  }

  private static void add(Cache<Version, ByteString> cache, Version version, ByteString value) {
    // The collector would round a large one up, unseen by the cache's limit.
    if (!value.isEmpty() && !Ropes.isLarge(value)) cache.put(version, value);
  }

  private static Cache<Version, ByteString> cacheOf(long bytes, int leastWeight) {
    return CacheBuilder.newBuilder()
        .concurrencyLevel(1)
        .maximumWeight(bytes)
        .<Version, ByteString>weigher(
            (version, value) -> Math.max(leastWeight, ENTRY_BYTES + value.size()))
        .build();
  }
}
