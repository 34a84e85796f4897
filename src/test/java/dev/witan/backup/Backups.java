package dev.witan.backup;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreView;
import dev.witan.support.Stores;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Takes stores through backups' files. */
public final class Backups {
  static final BackupProgress UNHEARD = (stage, done, total) -> {};

  private Backups() {}

  @CanIgnoreReturnValue
  public static Path save(StoreView store, Path file) throws BackupException {
    try (var draft = new BackupDraft(file)) {
      draft.write(store, UNHEARD);
      draft.publish(UNHEARD);
    }
    return file;
  }

  public static Store load(Path file) throws BackupException, IOException {
    BackupFile backup = BackupFile.read(file, false, UNHEARD);
    return Stores.read(sink -> backup.copyTo(sink, UNHEARD));
  }

  /** What a backup of it holds. */
  public static Store restored(StoreView store) {
    try {
      Path file = Files.createTempFile("witan-test-", ".db");
      try {
        return load(save(store, file));
      } finally {
        Files.delete(file);
      }
    } catch (BackupException | IOException e) {
      throw new AssertionError(e);
    }
  }
}
