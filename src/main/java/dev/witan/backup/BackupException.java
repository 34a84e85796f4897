package dev.witan.backup;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;

/** A backup cannot be read or written. The message names cause and remedy. */
public final class BackupException extends Exception {
  private static final long serialVersionUID = 1;

  /** Carries one through code that would take an I/O failure for its own. */
  static final class Unchecked extends RuntimeException {
    private static final long serialVersionUID = 1;

    final BackupException failure;

    private Unchecked(BackupException failure) {
      super(failure);
      this.failure = failure;
    }
  }

  public BackupException(String message) {
    super(message);
  }

  Unchecked unchecked() {
    return new Unchecked(this);
  }

  static BackupException cannot(String action, Path path, IOException cause, String remedy) {
    // Such a message may be just the path, with the reason in its type.
    String reason = cause instanceof FileSystemException ? cause.toString() : cause.getMessage();
    return new BackupException(
        "Cannot %s %s: %s. %s"
            .formatted(action, path, String.valueOf(reason).replaceFirst("\\.$", ""), remedy));
  }
}
