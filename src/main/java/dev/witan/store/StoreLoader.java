package dev.witan.store;

import dev.witan.store.auth.Access;
import dev.witan.store.index.IndexWeights;
import dev.witan.store.index.KeyHistory;
import dev.witan.store.index.Version;
import dev.witan.store.kv.Keyspace;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.kv.Values;
import dev.witan.store.lease.LeaseTable;
import dev.witan.store.values.ValueEngine;
import dev.witan.wire.store.IndexEntry;
import dev.witan.wire.store.StoreRecord;
import java.io.IOException;
import java.util.Optional;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Builds a store from the records of its index, over the engine that has its values. */
public final class StoreLoader implements StoreRecords.Sink {
  private static final int CHANGES_PER_COLLECTION = 4096;

  private final Values values;
  private final long maxIndexBytes;
  private @Nullable Keyspace keyspace;
  private long changes;

  /** Once the index has passed its limit: roughly what it would take. */
  private long neededBytes;

  public StoreLoader(ValueEngine engine, long cacheBytes, long maxIndexBytes) {
    values = new Values(engine, cacheBytes);
    this.maxIndexBytes = maxIndexBytes;
  }

  @Override
  public void accept(StoreRecord record) throws IOException {
    if (record.hasStart()) {
      keyspace = begin(record.getStart());
    } else if (keyspace != null) {
      add(record, keyspace);
    } else if (record.hasIndexedBase() || record.hasIndexedChange()) {
      IndexEntry entry =
          record.hasIndexedBase() ? record.getIndexedBase() : record.getIndexedChange();
      neededBytes +=
          record.hasIndexedBase() || entry.getVersion() == 1
              ? IndexWeights.ofLiveKey(entry.getKey().size())
              : IndexWeights.PUT + IndexWeights.TREE_SLOT;
    }
  }

  /** The store, with compacted history freed. Empty if its index passed the limit. */
  public Optional<Store> finish() {
    if (keyspace == null) return Optional.empty();
    while (keyspace.sweep()) keyspace.collect();
    for (boolean more = true; more; ) more = keyspace.collect();
    return Optional.of(new Store(keyspace));
  }

  /** If there is no store: roughly what its index would take. */
  public long neededBytes() {
    return neededBytes;
  }

  private Keyspace begin(StoreRecord.Start start) {
    var begun = new Keyspace(values, start.getRevision(), start.getCompactRevision());
    begun.leases = LeaseTable.NONE.renewedThrough(start.getLastRenewal());
    begun.alarms = start.getAlarmsList();
    if (start.hasAccess()) begun.access = Access.of(start.getAccess());
    begun.machines.edit(states -> states.with(start.getMachines().toBuilder()));
    return begun;
  }

  /** A lease comes before the keys that name it. */
  private void add(StoreRecord record, Keyspace into) throws IOException {
    switch (record.getContentCase()) {
      case MACHINE -> into.machines.edit(states -> states.with(record.getMachine()));
      case TOPIC -> into.machines.edit(states -> states.with(record.getTopic()));
      case ROW -> StoreRecords.write(record.getRow(), values.engine.rows());
      case LEASE -> into.leases = into.leases.with(record.getLease());
      case INDEXED_BASE -> add(record.getIndexedBase(), into, into::index);
      case INDEXED_CHANGE -> {
        add(record.getIndexedChange(), into, into::write);
        // A restored store may have more compacted history than the heap holds.
        into.keepPace();
        if (++changes % CHANGES_PER_COLLECTION == 0) into.collect();
      }
      case GARBAGE -> {
        record.getGarbage().getValueIdsList().forEach(values.engine::delete);
        values.givenAlready(record.getGarbage().getLastValueId());
      }
      case END -> values.engine.rows().commit();
      default -> throw StoreRecords.unexpected(record);
    }
    long taken = into.peek().indexBytes();
    if (taken <= maxIndexBytes) return;
    neededBytes = taken;
    keyspace = null;
  }

  private void add(
      IndexEntry entry, Keyspace into, BiConsumer<@Nullable KeyHistory, Version> keep) {
    byte[] key = entry.getKey().toByteArray();
    KeyHistory history = into.history(key);
    Version version = Version.of(history == null ? key : history.firstKey(), entry);
    values.givenAlready(version.valueId());
    keep.accept(history, version);
  }
}
