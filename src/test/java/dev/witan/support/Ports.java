package dev.witan.support;

import dev.witan.testkit.Inside;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;

/** Hands out loopback ports to tests that run servers of their own. */
public final class Ports {
  private Ports() {}

  /** A port on which nothing listens, and which stays reserved until this JVM ends. */
  public static int free() {
    return Inside.reservePort();
  }

  public static boolean isOpen(int port) {
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      return socket.isConnected();
    } catch (IOException refused) {
      return false;
    }
  }
}
