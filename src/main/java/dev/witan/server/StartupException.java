package dev.witan.server;

/** A member cannot start. The message names cause and remedy, and is fit to print as it is. */
public final class StartupException extends Exception {
  private final boolean removed;

  StartupException(Exception cause) {
    super(cause.getMessage(), cause);
    removed = false;
  }

  StartupException(String message, boolean removed) {
    super(message);
    this.removed = removed;
  }

  /** Whether nothing went wrong, and the member only has no cluster to return to. */
  public boolean isRemoved() {
    return removed;
  }
}
