package dev.witan.peer;

/** A peer port could not be opened. The message names the address, the cause and the remedy. */
public final class PeerPortException extends Exception {
  private static final long serialVersionUID = 1;

  PeerPortException(String message) {
    super(message);
  }
}
