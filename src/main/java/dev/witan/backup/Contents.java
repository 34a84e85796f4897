package dev.witan.backup;

import dev.witan.memory.HeapShares;
import dev.witan.store.kv.StoreRecords;
import dev.witan.store.machine.MachineSummaries;
import dev.witan.wire.etcd.KeyValue;
import dev.witan.wire.store.StoreRecord;
import dev.witan.wire.v1.ListMachinesResponse;
import java.io.IOException;
import java.util.zip.CRC32C;

/**
 * What a saved store holds, found by one pass over its records.
 *
 * @param machines with only what is replicated
 * @param checksum of the records
 */
public record Contents(
    StoreRecord.Start start, long keys, long leases, ListMachinesResponse machines, int checksum) {

  static final class Counter implements StoreRecords.Sink {
    private final boolean compactionFinished;
    private final CRC32C checksum = new CRC32C();

    /** The keys that exist at the compact revision, where their records alone cannot tell. */
    private final KeyRevisions atCompaction = new KeyRevisions(HeapShares.ofThisJvm());

    private final ListMachinesResponse.Builder machines = ListMachinesResponse.newBuilder();
    private StoreRecord.Start start = StoreRecord.Start.getDefaultInstance();
    private long keys;
    private long leases;

    /** A finished compaction leaves each key one record from before its revision, or none. */
    Counter(boolean compactionFinished) {
      this.compactionFinished = compactionFinished;
    }

    @Override
    public void accept(StoreRecord record) throws IOException {
      checksum.update(record.toByteArray());
      switch (record.getContentCase()) {
        case START -> start = record.getStart();
        case LEASE -> leases++;
        case BASE -> keys++;
        case CHANGE -> count(record.getChange());
        case MACHINE -> machines.addMachines(MachineSummaries.of(record.getMachine()));
        case TOPIC -> machines.addTopics(MachineSummaries.of(record.getTopic()));
        case ROW, END -> {}
        default -> throw StoreRecords.unexpected(record);
      }
    }

    Contents contents() {
      machines.setTimeMillis(start.getMachines().getTimeMillis());
      MachineSummaries.ofPersistence(start.getMachines()).ifPresent(machines::setPersistence);
      return new Contents(
          start, keys + atCompaction.size(), leases, machines.build(), (int) checksum.getValue());
    }

    private void count(KeyValue change) {
      long compacted = start.getCompactRevision();
      if (change.getModRevision() > compacted) {
        if (change.getVersion() == 0) keys--;
        if (change.getVersion() == 1) keys++;
      } else if (change.getModRevision() < compacted && compactionFinished) {
        if (change.getVersion() > 0) keys++;
      } else if (change.getVersion() == 0) {
        atCompaction.remove(change.getKey());
      } else {
        atCompaction.put(change.getKey(), change.getModRevision());
      }
    }
  }
}
