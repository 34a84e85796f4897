package dev.witan.member.start;

import dev.witan.engine.ReadOnlyStore;
import dev.witan.journal.Snapshots;
import dev.witan.journal.StoppedDirectory;
import dev.witan.journal.StorageException;
import dev.witan.member.apply.DeepStack;
import dev.witan.memory.HeapShares;
import dev.witan.raft.log.DurableState;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.store.machine.MachineCatalog;
import dev.witan.store.machine.MachineException;
import dev.witan.wire.RpcException;
import java.nio.file.Path;

/**
 * The store of a member that does not run. Its whole log counts, as when it forces a cluster: the
 * others may have acknowledged what it does not know to be committed.
 */
public final class StoppedMember {
  /** Is lent the store. {@code unconfirmed} says how many entries are of that kind. */
  @FunctionalInterface
  public interface Reader<E extends Exception> {
    void read(StoreView view, long unconfirmed) throws E;
  }

  private StoppedMember() {}

  /**
   * Changes nothing in the directory.
   *
   * @param scratch a folder for the values in the log, which is made and then deleted
   * @param machines are needed only if the log since the snapshot has their commands
   */
  public static <E extends Exception> void read(
      Path directory, Path scratch, MachineCatalog machines, Reader<E> reader)
      throws StorageException, MemberException, E {
    HeapShares heap = HeapShares.ofThisJvm();
    try (StoppedDirectory stopped = StoppedDirectory.open(directory);
        var store = new ReadOnlyStore(directory, scratch)) {
      Snapshots.Loaded<Store> snapshot = store.load(stopped.snapshot(), heap);
      snapshot.state().useIfNeeded(machines.withDeepStack(DeepStack::run));
      var recovery = new Recovery(snapshot, heap, heap.of(HeapShares.Share.LOG_TAIL));
      stopped.replay(recovery::add);
      DurableState state = recovery.state(directory);
      if (state.lastIndex() == 0) throw StoppedDirectory.noData(directory);
      long applied = state.snapshot().getPosition().getIndex();
      recovery.apply(state.entries().stream().filter(entry -> entry.getIndex() > applied).toList());
      try {
        reader.read(recovery.machine().applied().view(), state.lastIndex() - state.commit());
      } catch (RpcException unreadable) {
        throw new StorageException(
            store.failure().orElse(unreadable.error().message()), unreadable);
      }
    } catch (MachineException e) {
      throw new MemberException(
          "The log in %s holds commands of state machines or entities, which only their own code can run. Give that with --machine-jars. Or start the member, even without a quorum, and save from its client port with --endpoints. %s"
              .formatted(directory, e.getMessage()));
    }
  }
}
