package dev.witan.member.replica;

import com.google.common.collect.Iterables;
import dev.witan.journal.Snapshots;
import dev.witan.member.start.MemberException;
import dev.witan.member.start.Recovery;
import dev.witan.memory.HeapShares;
import dev.witan.raft.Effect;
import dev.witan.raft.LogWindow;
import dev.witan.raft.log.DurableState;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Journals;
import dev.witan.support.Stores;
import dev.witan.wire.log.Entry;
import dev.witan.wire.log.LogWrite;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Restoration;
import dev.witan.wire.log.SnapshotMeta;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** What survives a crash: synced writes and the latest snapshot. */
final class SimulatedDisk {
  final long incarnation;
  long memberId;
  long clusterId;

  private final List<LogWrite> journal = new ArrayList<>();
  private SnapshotMeta snapshot = SnapshotMeta.getDefaultInstance();
  private Stores.Image image = Stores.image(Stores.inMemory().view());
  private DurableState recovered;

  SimulatedDisk(long incarnation, long memberId, long clusterId) {
    this.incarnation = incarnation;
    this.memberId = memberId;
    this.clusterId = clusterId;
  }

  void sync(LogWrite write) {
    journal.add(write);
    recovered = null;
  }

  LogWrite lastWrite() {
    return journal.isEmpty() ? LogWrite.getDefaultInstance() : Iterables.getLast(journal);
  }

  void saveSnapshot(SnapshotMeta meta, Stores.Image saved) {
    if (meta.getPosition().getIndex() < snapshot.getPosition().getIndex()) return;
    snapshot = meta;
    image = saved;
    recovered = null;
  }

  /** As a restore leaves it. */
  void restore(StoreView backup) {
    saveSnapshot(
        SnapshotMeta.newBuilder()
            .setPosition(Position.newBuilder().setIndex(1))
            .setRestoration(Restoration.newBuilder().setDigest(1).setBeginsAtClock(true))
            .build(),
        Stores.image(backup));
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
      if (recovered == null) recovered = Journals.replay(snapshot, journal);
      return recovered;
    } catch (DurableState.GapException e) {
      throw new AssertionError(e);
    }
  }

  /** As a start replays it. */
  Recovery replay(long maxHeldBytes, Function<Stores.Image, Store> load) throws MemberException {
    var recovery =
        new Recovery(
            new Snapshots.Loaded<>(snapshot, load.apply(image)),
            new HeapShares(1L << 30),
            maxHeldBytes);
    for (LogWrite write : journal) recovery.add(write);
    return recovery;
  }

  /** From the first write that reaches the entry, as the journal finds it. */
  List<Entry> read(Effect.ReadLog request) {
    var window = new LogWindow(request);
    boolean unused =
        journal.stream()
            .dropWhile(
                write ->
                    write.getRestartAfter().getIndex() < request.after()
                        && write.getEntriesList().stream()
                            .allMatch(entry -> entry.getIndex() < request.after()))
            .allMatch(window::add);
    return window.entries();
  }
}
