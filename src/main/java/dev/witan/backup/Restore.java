package dev.witan.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.witan.journal.RestoredDirectory;
import dev.witan.journal.StorageException;
import dev.witan.raft.Configurations;
import dev.witan.store.Store;
import dev.witan.store.StoreView;
import dev.witan.wire.etcd.AlarmMember;
import dev.witan.wire.etcd.AlarmRequest;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Restoration;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.Command;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * How a backup becomes the data directory of a new cluster's founder. It draws on no clock or
 * chance, so every founder gets the same state.
 *
 * @param founders their peer URLs by name, or none to leave that to the first start
 */
public record Restore(Revision revision, String token, Map<String, List<String>> founders) {
  /** What becomes of the backup's revision. Unless it is kept, all history is compacted. */
  public sealed interface Revision {}

  /** The founders agree on a {@link dev.witan.store.FirstRevision}. */
  public record ByClock() implements Revision {}

  public record Bumped(long by) implements Revision {}

  public record Kept() implements Revision {}

  /** Changes the backup's store, and returns it as it was written. */
  public StoreView write(BackupFile backup, Path directory, Progress progress)
      throws StorageException {
    Store store = backup.store();
    // They are about members that the new cluster does not have.
    for (AlarmMember alarm : store.view().alarms()) {
      var disarm =
          AlarmRequest.newBuilder()
              .setAction(AlarmRequest.AlarmAction.DEACTIVATE)
              .setMemberID(alarm.getMemberID())
              .setAlarmValue(alarm.getAlarmValue());
      var unused = store.apply(Command.newBuilder().setAlarm(disarm).build());
    }
    if (!(revision instanceof Kept)) {
      long bump = revision instanceof Bumped bumped ? bumped.by() : 0;
      var unused = store.apply(Command.newBuilder().setBumpRevision(bump).build());
    }
    boolean byClock = revision instanceof ByClock;
    StoreView view = store.view();
    // With the state's hash in it, releases that read one file differently do not found together.
    long digest =
        Configurations.digest(
            "%s,%x,%x,%x,%b,%s"
                .formatted(
                    backup.checksum(),
                    view.revision(),
                    view.compactRevision(),
                    view.hash(),
                    byClock,
                    token)
                .getBytes(UTF_8));
    var restoration = Restoration.newBuilder().setDigest(digest).setBeginsAtClock(byClock);
    if (!founders.isEmpty())
      restoration.setFounders(Configurations.restoredFounders(founders, digest));
    var meta =
        SnapshotMeta.newBuilder()
            .setPosition(Position.newBuilder().setIndex(1))
            .setRestoration(restoration)
            .build();
    RestoredDirectory.create(
        directory, meta, out -> view.writeTo(progress.watching("Writing", 0, out)));
    return view;
  }
}
