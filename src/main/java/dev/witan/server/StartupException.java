package dev.witan.server;

/** A member cannot start. The message names cause and remedy, and is fit to print as it is. */
public final class StartupException extends Exception {
  StartupException(Exception cause) {
    super(cause.getMessage(), cause);
  }

  StartupException(String removal) {
    super(removal);
  }

  /** Whether nothing went wrong, and the member only has no cluster to return to. */
  public boolean isRemoved() {
    return getCause() == null;
  }
}
