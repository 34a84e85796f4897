package dev.witan.store;

import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.store.Lease;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.StoreRecord;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** Builds a store from the records of a saved one, given in the order in which they are saved. */
public final class StoreLoader {
  private final Keyspace keyspace;

  public StoreLoader(StoreRecord.Start start) {
    keyspace = new Keyspace(start.getRevision(), start.getCompactRevision());
    keyspace.leases = Leases.NONE.renewedThrough(start.getLastRenewal());
    keyspace.alarms = start.getAlarmsList();
    if (start.hasAccess()) keyspace.access = Access.of(start.getAccess());
  }

  /** Comes before the keys that name it. */
  public void addLease(Lease lease) {
    keyspace.leases = keyspace.leases.with(lease);
  }

  void addMachine(MachineState machine) {
    keyspace.machines = keyspace.machines.with(machine);
  }

  void addBase(KeyValue saved) {
    add(saved, keyspace::index);
  }

  /** Version 0 is a deletion. What the compact revision hides is left out of the next save. */
  public void addChange(KeyValue saved) {
    add(saved, keyspace::write);
  }

  /** Roughly the heap taken so far. */
  public long bytes() {
    return keyspace.peek().bytes();
  }

  public Store finish() {
    return new Store(keyspace);
  }

  private void add(KeyValue saved, BiConsumer<@Nullable KeyHistory, Version> keep) {
    byte[] key = saved.getKey().toByteArray();
    KeyHistory history = keyspace.history(key);
    keep.accept(
        history,
        new Version(
            history == null ? key : history.firstKey(),
            saved.getValue(),
            saved.getCreateRevision(),
            saved.getModRevision(),
            saved.getVersion(),
            saved.getLease()));
  }
}
