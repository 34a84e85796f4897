package dev.witan.member;

import static java.util.Objects.requireNonNull;

import dev.witan.journal.Snapshots;
import dev.witan.journal.StoppedDirectory;
import dev.witan.journal.StorageException;
import dev.witan.raft.DurableState;
import dev.witan.store.MachineException;
import dev.witan.store.Store;
import dev.witan.store.StoreView;
import java.nio.file.Path;
import java.util.List;

/**
 * The store of a member that does not run. Its whole log counts, as when it forces a cluster: the
 * others may have acknowledged what it does not know to be committed.
 *
 * @param unconfirmed how many entries are of that kind
 */
public record StoppedMember(StoreView view, long unconfirmed) {
  public static StoppedMember read(Path directory) throws StorageException, MemberException {
    StoppedDirectory<Store> found = StoppedDirectory.read(directory, Store::readFrom);
    Snapshots.Loaded<Store> snapshot = found.snapshot().orElseGet(Member::noSnapshot);
    DurableState state = Member.replay(snapshot.meta(), found.writes(), directory);
    if (state.lastIndex() == 0) throw StoppedDirectory.noData(directory);
    List<Committed> entries =
        state.entries().stream()
            .filter(entry -> entry.getIndex() > snapshot.meta().getPosition().getIndex())
            .map(entry -> new Committed(entry, null))
            .toList();
    var machine = new Machine(snapshot.meta(), snapshot.state());
    try {
      if (!entries.isEmpty()) machine.apply(entries, Runnable::run, (command, view) -> {});
    } catch (MachineException e) {
      throw new MemberException(
          "The log in %s needs state machines that only their own service has. Start that, even without a quorum, and save from its client port with --endpoints."
              .formatted(directory));
    } catch (UnknownEntryException e) {
      throw new MemberException(requireNonNull(e.getMessage()));
    }
    return new StoppedMember(machine.applied().view(), state.lastIndex() - state.commit());
  }
}
