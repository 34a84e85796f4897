package dev.witan.store.values;

import com.google.protobuf.ByteString;
import org.jspecify.annotations.Nullable;

/** The engine of a store to which no key is written. */
public final class NoValues implements ValueEngine {
  private final RowEngine rows = new MemoryRows();

  @Override
  public RowEngine rows() {
    return rows;
  }

  @Override
  public void put(long id, ByteString value) {
    throw new UnsupportedOperationException();
  }

  @Override
  public void delete(long id) {}

  @Override
  public void commit() {}

  @Override
  public @Nullable ByteString get(long id) {
    return null;
  }

  @Override
  public EngineException damaged(String finding) {
    return new EngineException(finding, null);
  }

  @Override
  public void close() {}
}
