package dev.witan.edge;

import java.net.URI;

/** The client port could not be opened. The message is complete, and meant for the operator. */
public final class ClientPortException extends Exception {
  private static final long serialVersionUID = 1;

  ClientPortException(String flag, URI url, String cause, String remedy) {
    super("Cannot listen for clients on %s: %s. %s %s.".formatted(url, cause, remedy, flag));
  }
}
