package dev.witan.edge;

import dev.witan.net.Port;
import java.io.IOException;
import java.net.URI;

/** The client port could not be opened. The message is complete, and meant for the operator. */
public final class ClientPortException extends Exception {
  private static final long serialVersionUID = 1;

  ClientPortException(String flag, URI url, IOException failure) {
    super("Cannot listen for clients on %s: %s".formatted(url, Port.explain(failure, flag)));
  }
}
