package dev.witan.backup;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import com.google.common.hash.Hashing;
import com.google.common.hash.HashingOutputStream;
import com.google.protobuf.ByteString;
import dev.witan.journal.Disk;
import dev.witan.store.Backup;
import dev.witan.store.etcd.EtcdFile;
import dev.witan.store.kv.OpenView;
import dev.witan.store.kv.StoreView;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A backup being written. It gets its name only once it is whole and synced, and else is removed.
 */
public final class BackupDraft implements AutoCloseable {
  static final String SUFFIX = ".part";
  static final String SCRATCH_SUFFIX = ".work";
  private static final String REMEDY = "Check that its folder exists, is writable and has room.";

  private final Path target;
  private final Path draft;
  private final FileChannel file;

  /** Only its owner may read the file, since it holds every key and password hash. */
  public BackupDraft(Path target) throws BackupException {
    this.target = target.toAbsolutePath();
    // Renaming over a device or a pipe would replace it.
    if (Files.exists(target) && !Files.isRegularFile(target))
      throw new BackupException(
          "%s is not a file. Name a file, or a folder to keep backups in.".formatted(target));
    try {
      draft = Files.createTempFile(folder(), target.getFileName() + ".", SUFFIX);
      file = FileChannel.open(draft, READ, WRITE);
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Takes the next part of a backup that a member sends. */
  public void append(ByteString part) throws BackupException {
    try {
      part.writeTo(Channels.newOutputStream(file));
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** A path beside the draft that nothing has. */
  public Path scratch() {
    return draft.resolveSibling(draft.getFileName() + SCRATCH_SUFFIX);
  }

  public void write(StoreView store, BackupProgress progress) throws BackupException {
    try (OpenView view = Backup.open(store).orElseThrow()) {
      var saved = new EtcdFile(view);
      var content =
          new HashingOutputStream(
              Hashing.sha256(),
              new BufferedOutputStream(
                  progress.watching("Saving", saved.bytes(), Channels.newOutputStream(file)),
                  1 << 16));
      saved.writeTo(content);
      content.flush();
      append(ByteString.copyFrom(content.hash().asBytes()));
    } catch (IOException e) {
      throw failure(e);
    }
  }

  /** Reads the file back, replaces any older one of its name, and returns its size. */
  public long publish(BackupProgress progress) throws BackupException {
    try {
      file.force(true);
      if (!BackupChecksum.check(file, progress).present())
        throw new IOException("it lacks the checksum at its end");
    } catch (IOException e) {
      throw BackupException.cannot("keep", target, e, "Check the disk, and save again.");
    }
    try {
      Files.move(draft, target, ATOMIC_MOVE);
      Disk.sync(folder());
      return file.size();
    } catch (IOException e) {
      throw failure(e);
    }
  }

  @Override
  public void close() throws BackupException {
    try (file) {
      Files.deleteIfExists(draft);
    } catch (IOException e) {
      throw BackupException.cannot("remove", draft, e, "Delete it by hand.");
    }
  }

  private Path folder() {
    return requireNonNull(target.getParent());
  }

  private BackupException failure(IOException cause) {
    return BackupException.cannot("write", target, cause, REMEDY);
  }
}
