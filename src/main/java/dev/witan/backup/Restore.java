package dev.witan.backup;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.witan.engine.StoreFiles;
import dev.witan.journal.StorageException;
import dev.witan.raft.config.Configurations;
import dev.witan.wire.log.Position;
import dev.witan.wire.log.Restoration;
import dev.witan.wire.log.SnapshotMeta;
import dev.witan.wire.store.StoreRecord;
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

  /** Returns the revision that was written. */
  public long write(BackupFile backup, Path directory, BackupProgress progress)
      throws BackupException, StorageException {
    // They are about members that the new cluster does not have.
    StoreRecord.Start.Builder start = backup.contents().start().toBuilder().clearAlarms();
    if (revision instanceof Bumped bumped) start.setRevision(start.getRevision() + bumped.by());
    // A member leaves out what this hides as it loads the store.
    if (!(revision instanceof Kept)) start.setCompactRevision(start.getRevision());
    boolean byClock = revision instanceof ByClock;
    // With the records' checksum in it, releases that read one file differently do not found
    // together.
    long digest =
        Configurations.digest(
            "%s,%x,%x,%x,%b,%s"
                .formatted(
                    backup.checksum(),
                    start.getRevision(),
                    start.getCompactRevision(),
                    backup.contents().checksum(),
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

    StoreRecord first = StoreRecord.newBuilder().setStart(start).build();
    try {
      StoreFiles.restore(
          directory,
          meta,
          sink ->
              backup.copyTo(
                  record -> sink.accept(record.hasStart() ? first : bumped(record)), progress));
    } catch (BackupException.Unchecked e) {
      throw e.failure;
    }
    return start.getRevision();
  }

  /** Topics' offsets jump as the revision does. */
  private StoreRecord bumped(StoreRecord record) {
    if (!record.hasTopic() || !(revision instanceof Bumped bumped)) return record;
    StoreRecord.Builder edited = record.toBuilder();
    edited.getTopicBuilder().setNextOffset(record.getTopic().getNextOffset() + bumped.by());
    return edited.build();
  }
}
