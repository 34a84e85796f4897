package dev.witan.cli.shell;

import java.io.IOException;

/** Standard output takes no more. */
final class OutputException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  OutputException(IOException cause) {
    super(cause.getMessage(), cause);
  }

  /** By the text, since the JDK passes on no error number. */
  boolean isClosedPipe() {
    return "Broken pipe".equals(getMessage());
  }
}
