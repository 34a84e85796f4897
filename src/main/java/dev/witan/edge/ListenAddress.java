package dev.witan.edge;

import com.google.common.base.Throwables;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URI;
import java.net.UnknownHostException;

/** A listen URL and the socket address it stands for. */
record ListenAddress(String flag, URI url, InetSocketAddress socket) {
  static ListenAddress resolve(String flag, URI url) throws ClientPortException {
    try {
      var host = InetAddress.getByName(url.getHost());
      return new ListenAddress(flag, url, new InetSocketAddress(host, url.getPort()));
    } catch (UnknownHostException e) {
      throw new ClientPortException(
          flag, url, "the host name does not resolve", "Correct it, or give an IP address, in");
    }
  }

  /** The JDK tells the reasons apart only by the operating system's words. */
  ClientPortException explain(Throwable failure) {
    String reason = String.valueOf(Throwables.getRootCause(failure).getMessage());
    if (reason.contains("already in use")) {
      return new ClientPortException(
          flag,
          url,
          "the port is in use",
          "Stop the program that holds it, or choose another port with");
    }
    if (reason.contains("assign requested address")) {
      return new ClientPortException(
          flag,
          url,
          "that is not an address of this machine",
          "Give one of its own, or 0.0.0.0 for all of them, in");
    }
    if (reason.contains("Permission denied")) {
      return new ClientPortException(
          flag, url, "this user is not permitted to open the port", "Choose one above 1023 with");
    }
    return new ClientPortException(flag, url, reason, "Choose another address with");
  }
}
