package dev.witan.backup;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.Objects.requireNonNull;

import com.google.common.hash.HashCode;
import dev.witan.store.Backup;
import dev.witan.store.kv.StoreRecords;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * A backup that was verified and read from end to end.
 *
 * @param hasStaleData whether etcd has written to it since Witan saved entities or the like there,
 *     which are then no part of the contents
 * @param warnings what its reader should know, as sentences
 */
public record BackupFile(
    Path path,
    Writer writer,
    long bytes,
    HashCode checksum,
    Contents contents,
    boolean hasStaleData,
    List<String> warnings) {
  private static final int HEAD_BYTES = 32;

  public enum Writer {
    WITAN,
    ETCD;

    @Override
    public String toString() {
      return this == WITAN ? "Witan" : "etcd";
    }
  }

  /**
   * Tells etcd's format from that of the first release by the content.
   *
   * @param mayLackChecksum lets a database pass that was copied from etcd's directory
   */
  public static BackupFile read(Path path, boolean mayLackChecksum, BackupProgress progress)
      throws BackupException {
    if (!Files.isRegularFile(path))
      throw new BackupException("There is no file %s. Give the path of a backup.".formatted(path));
    try (FileChannel file = FileChannel.open(path)) {
      long size = file.size();
      boolean ours = isOfFirstRelease(file);
      if (!ours && !Bolt.recognizes(file))
        throw new BackupException(
            "%s is no backup of Witan or etcd. Give a file that 'snapshot save' wrote, unpacked if it was compressed."
                .formatted(path));
      BackupChecksum checksum = BackupChecksum.check(file, progress);
      if (ours) {
        if (!checksum.present())
          throw new IOException("it lacks the checksum at its end, so it is cut short or altered");
        var counter = new Contents.Counter(true);
        readOurs(file, watched("Reading", counter, progress));
        return new BackupFile(
            path, Writer.WITAN, size, checksum.digest(), counter.contents(), false, List.of());
      }
      if (!checksum.present() && !mayLackChecksum)
        throw new BackupException(
            "%s lacks the checksum that ends a snapshot, so it may be cut short. Use a whole one. If it was copied from etcd's data directory, pass --skip-hash-check."
                .formatted(path));
      var bolt = new Bolt(file);
      var etcd = new EtcdStore(bolt);
      var counter = new Contents.Counter(etcd.isCompactionFinished());
      etcd.copyTo(watched("Reading", counter, progress));
      var warnings = new ArrayList<>(etcd.warnings());
      if (bolt.hasTornMeta())
        warnings.add(
            "One of the file's two meta pages is damaged, so the data may lack its last commit.");
      etcd.staleSince()
          .ifPresent(
              revision ->
                  warnings.add(
                      "etcd has changed keys, leases or users since Witan saved this data at revision %d. So its state machines, entities, topics and persisted events are stale, and a restore needs --drop-stale-data."
                          .formatted(revision)));
      return new BackupFile(
          path,
          etcd.isAsWitanSavedIt() ? Writer.WITAN : Writer.ETCD,
          size,
          checksum.digest(),
          counter.contents(),
          etcd.staleSince().isPresent(),
          List.copyOf(warnings));
    } catch (BackupException.Unchecked e) {
      throw e.failure;
    } catch (FileSystemException e) {
      throw BackupException.cannot("open", path, e, "Let this user read it.");
    } catch (IOException e) {
      throw BackupException.cannot("use", path, e, "Copy it again, or take another backup.");
    }
  }

  /**
   * Reads it again, and fails at the end unless the records are the same.
   *
   * @throws IOException only if the sink does
   * @throws BackupException.Unchecked if the file fails
   */
  void copyTo(StoreRecords.Sink sink, BackupProgress progress) throws IOException {
    var again = new CRC32C();
    StoreRecords.Sink checked =
        watched(
            "Writing",
            record -> {
              again.update(record.toByteArray());
              try {
                sink.accept(record);
              } catch (IOException e) {
                throw new UncheckedIOException(e);
              }
            },
            progress);
    try (FileChannel file = FileChannel.open(path)) {
      if (isOfFirstRelease(file)) readOurs(file, checked);
      else new EtcdStore(new Bolt(file)).copyTo(checked);
      if ((int) again.getValue() != contents.checksum())
        throw new IOException("it has changed since it was checked");
    } catch (UncheckedIOException e) {
      throw requireNonNull(e.getCause());
    } catch (IOException e) {
      throw BackupException.cannot("use", path, e, "Leave it alone, and restore again.")
          .unchecked();
    }
  }

  private static boolean isOfFirstRelease(FileChannel file) throws IOException {
    byte[] head = Channels.newInputStream(file.position(0)).readNBytes(HEAD_BYTES);
    return new String(head, US_ASCII).startsWith(Backup.MARK);
  }

  private static void readOurs(FileChannel file, StoreRecords.Sink sink) throws IOException {
    Backup.readContent(
        new BufferedInputStream(Channels.newInputStream(file.position(0)), 1 << 16), sink);
  }

  private static StoreRecords.Sink watched(
      String stage, StoreRecords.Sink sink, BackupProgress progress) {
    long[] bytes = {0};
    return record -> {
      sink.accept(record);
      bytes[0] += record.getSerializedSize();
      progress.at(stage, bytes[0], 0);
    };
  }
}
