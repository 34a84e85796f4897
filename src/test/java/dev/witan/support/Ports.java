package dev.witan.support;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Hands out loopback ports. They lie below the ephemeral range, so no outgoing connection can take
 * one before its server binds it or while that server restarts.
 */
public final class Ports {
  private static final int FIRST = 10_000;
  private static final int COUNT = 22_000;

  // A random start keeps builds that run side by side apart.
  private static final AtomicInteger next =
      new AtomicInteger(ThreadLocalRandom.current().nextInt(COUNT));

  private Ports() {}

  /** A port on which nothing listens, and which no earlier call returned. */
  public static int free() {
    for (int attempt = 0; attempt < COUNT; attempt++) {
      int port = FIRST + next.getAndIncrement() % COUNT;
      if (isFree(port)) return port;
    }
    throw new IllegalStateException("No free port from " + FIRST + " to " + (FIRST + COUNT));
  }

  private static boolean isFree(int port) {
    try (var socket = new ServerSocket(port, 1, InetAddress.getLoopbackAddress())) {
      return socket.isBound();
    } catch (IOException taken) {
      return false;
    }
  }
}
