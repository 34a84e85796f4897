package dev.witan.cli;

/** The command cannot run as it was given. The message gives the cause and the remedy. */
final class UsageException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  UsageException(String message) {
    super(message);
  }
}
