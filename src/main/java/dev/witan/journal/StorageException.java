package dev.witan.journal;

import com.google.common.base.Throwables;
import java.nio.file.FileSystemException;
import java.nio.file.Path;

/** A fault of the data directory. The message names cause and remedy, for the operator to read. */
public final class StorageException extends Exception {
  private static final long serialVersionUID = 1;

  static final String REPLACE_MEMBER =
      "Put back this member's own volume, or remove the member from the cluster and add it anew"
          + " with an empty data directory.";

  public StorageException(String message) {
    super(message);
  }

  public StorageException(String message, Throwable cause) {
    super(message, cause);
  }

  public static StorageException damaged(Path directory, String finding) {
    return new StorageException(
        "The data directory %s is damaged: %s. %s".formatted(directory, finding, REPLACE_MEMBER));
  }

  public static StorageException cannot(String action, Path directory, Throwable cause) {
    return new StorageException(
        ("Cannot %s in %s: %s. Check that the volume is healthy, has free space and is writable"
                + " by this user, then start the member again.")
            .formatted(action, directory, describe(cause)),
        cause);
  }

  public static String describe(Throwable failure) {
    Throwable root = Throwables.getRootCause(failure);
    String message = root.getMessage();
    // A file system exception's message may be just a path, with the reason in its type.
    return message == null || root instanceof FileSystemException ? root.toString() : message;
  }
}
