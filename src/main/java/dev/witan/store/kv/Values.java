package dev.witan.store.kv;

import com.google.protobuf.ByteString;
import dev.witan.store.index.Version;
import dev.witan.store.values.EngineException;
import dev.witan.store.values.ValueEngine;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** A store's values: all in the engine, recent ones in a cache, each verified as it is read. */
public final class Values {
  public final ValueEngine engine;
  public final OpenViews views = new OpenViews(this);

  /** A sort by value takes heap that no share counts, so one runs at a time. */
  final Object sortLock = new Object();

  final long cacheBytes;
  final ValueCache cache;
  private long nextId = 1;

  public Values(ValueEngine engine, long cacheBytes) {
    this.engine = engine;
    this.cacheBytes = cacheBytes;
    cache = new ValueCache(cacheBytes);
  }

  static int checksum(ByteString value) {
    var checksum = new CRC32C();
    value.asReadOnlyByteBufferList().forEach(checksum::update);
    return (int) checksum.getValue();
  }

  Version store(
      byte[] key, ByteString value, long created, long modified, long number, long lease) {
    long id = value.isEmpty() ? 0 : nextId++;
    if (id != 0) engine.put(id, value);
    return new Version.Put(
        key, created, modified, number, lease, id, value.size(), checksum(value));
  }

  long lastId() {
    return nextId - 1;
  }

  public void givenAlready(long id) {
    nextId = Math.max(nextId, id + 1);
  }

  void delete(Version version) {
    if (version.valueId() == 0) return;
    engine.delete(version.valueId());
    cache.remove(version);
  }

  /** Null if it would take a read of the engine. */
  @Nullable ByteString cached(Version version) {
    return version.valueId() == 0 ? ByteString.EMPTY : cache.get(version);
  }

  /** For the writer, under whom nothing is deleted. */
  public ByteString read(Version version) {
    ByteString value = cached(version);
    if (value == null) value = stored(version);
    if (value == null) throw missing(version);
    return value;
  }

  /** Null if the engine has none. */
  @Nullable ByteString stored(Version version) {
    ByteString value = engine.get(version.valueId());
    if (value != null && (value.size() != version.size() || checksum(value) != version.checksum()))
      throw engine.damaged(
          "a value of revision %d fails its checksum".formatted(version.modRevision));
    return value;
  }

  EngineException missing(Version version) {
    return engine.damaged("a value of revision %d is missing".formatted(version.modRevision));
  }
}
