package dev.witan.cli.shell;

/** The command cannot run as it was given. The message gives the cause and the remedy. */
public final class UsageException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public UsageException(String message) {
    super(message);
  }
}
