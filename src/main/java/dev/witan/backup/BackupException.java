package dev.witan.backup;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;

/** A backup cannot be read or written. The message names cause and remedy. */
public final class BackupException extends Exception {
  private static final long serialVersionUID = 1;

  BackupException(String message) {
    super(message);
  }

  static BackupException cannot(String action, Path path, IOException cause, String remedy) {
    // Such a message may be just the path, with the reason in its type.
    String reason = cause instanceof FileSystemException ? cause.toString() : cause.getMessage();
    return new BackupException(
        "Cannot %s %s: %s. %s"
            .formatted(action, path, String.valueOf(reason).replaceFirst("\\.$", ""), remedy));
  }
}
