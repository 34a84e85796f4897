package dev.witan;

/** A member cannot start. The message names cause and remedy, and is fit to print as it is. */
public final class StartupException extends Exception {
  StartupException(Exception cause) {
    super(cause.getMessage(), cause);
  }
}
