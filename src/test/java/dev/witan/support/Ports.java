package dev.witan.support;

import dev.witan.testkit.Inside;

/** Hands out loopback ports to tests that run servers of their own. */
public final class Ports {
  private Ports() {}

  /** A port on which nothing listens, and which stays reserved until this JVM ends. */
  public static int free() {
    return Inside.reservePort();
  }
}
