package dev.witan.member;

import com.google.common.collect.Iterables;
import dev.witan.raft.DurableState;
import dev.witan.store.Store;
import dev.witan.store.StoreView;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Restoration;
import dev.witan.wire.log.SnapshotMeta;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;

/** What survives a crash: synced writes and the latest snapshot. */
final class SimulatedDisk {
  final long incarnation;
  long memberId;
  long clusterId;

  private final List<LogWrite> journal = new ArrayList<>();
  private SnapshotMeta snapshot = SnapshotMeta.getDefaultInstance();
  private byte[] snapshotBytes = bytesOf(new Store().view());
  private DurableState recovered;

  SimulatedDisk(long incarnation, long memberId, long clusterId) {
    this.incarnation = incarnation;
    this.memberId = memberId;
    this.clusterId = clusterId;
  }

  static byte[] bytesOf(StoreView view) {
    try {
      var out = new ByteArrayOutputStream();
      view.writeTo(out);
      return out.toByteArray();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Store storeOf(byte[] bytes) {
    try {
      return Store.readFrom(new ByteArrayInputStream(bytes));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void sync(LogWrite write) {
    journal.add(write);
    recovered = null;
  }

  LogWrite lastWrite() {
    return journal.isEmpty() ? LogWrite.getDefaultInstance() : Iterables.getLast(journal);
  }

  void saveSnapshot(SnapshotMeta meta, byte[] bytes) {
    if (meta.getPosition().getIndex() < snapshot.getPosition().getIndex()) return;
    snapshot = meta;
    snapshotBytes = bytes;
    recovered = null;
  }

  /** As a restore leaves it. */
  void restore(StoreView backup) {
    saveSnapshot(
        SnapshotMeta.newBuilder()
            .setPosition(Position.newBuilder().setIndex(1))
            .setRestoration(Restoration.newBuilder().setDigest(1).setBeginsAtClock(true))
            .build(),
        bytesOf(backup));
  }

  void release(long index) {
    while (journal.size() > 1
        && journal.get(0).getEntriesList().stream().allMatch(entry -> entry.getIndex() <= index)) {
      journal.remove(0);
      recovered = null;
    }
  }

  DurableState recover() {
    try {
      if (recovered == null) recovered = DurableState.replay(snapshot, journal);
      return recovered;
    } catch (DurableState.GapException e) {
      throw new AssertionError(e);
    }
  }

  Machine machine() {
    return new Machine(snapshot, storeOf(snapshotBytes));
  }
}
