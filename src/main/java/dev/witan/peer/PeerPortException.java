package dev.witan.peer;

import dev.witan.net.Port;
import java.io.IOException;
import java.net.MalformedURLException;
import java.net.URI;

/** A peer port could not be opened. The message names the address, the cause and the remedy. */
public final class PeerPortException extends Exception {
  private static final long serialVersionUID = 1;

  PeerPortException(URI url, IOException failure) {
    super("Cannot listen for peers on " + url + ": " + explain(failure));
  }

  private static String explain(IOException failure) {
    return failure instanceof MalformedURLException
        ? StageCallbacks.describe(failure)
            + ". Give --listen-peer-urls a URL such as http://localhost:2380."
        : Port.explain(failure, "--listen-peer-urls");
  }
}
