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
import java.util.OptionalLong;

/**
 * How a backup becomes the data directory of a new cluster's founder. It draws on no clock or
 * chance, so every founder gets the same state.
 *
 * @param bump added to the revision, after which all history is compacted. Empty keeps both
 * @param founders their peer URLs by name, or none to leave that to the first start
 */
public record Restore(OptionalLong bump, String token, Map<String, List<String>> founders) {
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
    if (bump.isPresent()) {
      var unused = store.apply(Command.newBuilder().setBumpRevision(bump.getAsLong()).build());
    }
    StoreView view = store.view();
    // With the state's hash in it, releases that read one file differently do not found together.
    long digest =
        Configurations.digest(
            "%s,%x,%x,%x,%s"
                .formatted(
                    backup.checksum(), view.revision(), view.compactRevision(), view.hash(), token)
                .getBytes(UTF_8));
    var restoration = Restoration.newBuilder().setDigest(digest);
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
