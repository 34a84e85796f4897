package dev.witan.support;

import com.google.protobuf.ByteString;
import dev.witan.store.values.EngineException;
import dev.witan.store.values.MemoryRows;
import dev.witan.store.values.ValueEngine;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;

/** An engine of which a crash leaves only what a checkpoint took. */
public final class MemoryEngine implements ValueEngine {
  private final Map<Long, ByteString> committed;
  private final Map<Long, Optional<ByteString>> gathered = new LinkedHashMap<>();
  private int reads;

  private final MemoryRows rows;

  /** What was committed at one moment. */
  public record Checkpoint(Map<Long, ByteString> values, MemoryRows rows) {}

  public MemoryEngine() {
    this(new Checkpoint(Map.of(), new MemoryRows()));
  }

  public MemoryEngine(Checkpoint checkpoint) {
    committed = new HashMap<>(checkpoint.values());
    rows = checkpoint.rows().copy();
  }

  @Override
  public MemoryRows rows() {
    return rows;
  }

  /** Without what has not been committed. */
  public synchronized Checkpoint checkpoint() {
    return new Checkpoint(Map.copyOf(committed), rows.copy());
  }

  public synchronized int reads() {
    return reads;
  }

  @Override
  public synchronized void put(long id, ByteString value) {
    gathered.put(id, Optional.of(value));
  }

  @Override
  public synchronized void delete(long id) {
    gathered.put(id, Optional.empty());
  }

  @Override
  public synchronized void commit() {
    gathered.forEach(
        (id, value) ->
            value.ifPresentOrElse(put -> committed.put(id, put), () -> committed.remove(id)));
    gathered.clear();
  }

  @Override
  public synchronized ByteString get(long id) {
    reads++;
    return gathered.getOrDefault(id, Optional.ofNullable(committed.get(id))).orElse(null);
  }

  @Override
  public EngineException damaged(String finding) {
    return new EngineException(finding, null);
  }

  @Override
  public void close() {}
}
