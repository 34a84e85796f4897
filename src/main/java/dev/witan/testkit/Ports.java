package dev.witan.testkit;

import com.google.common.net.InetAddresses;
import java.io.IOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Reserves loopback ports until it is closed. They lie below the ephemeral range, so no outgoing
 * connection can take one while its member is down. Each is claimed by holding the UDP port of the
 * same number, which keeps off every other cluster on the machine, in this JVM or another.
 */
final class Ports implements AutoCloseable {
  static final String HOST = "127.0.0.1";
  static final InetAddress ADDRESS = InetAddresses.forString(HOST);
  private static final int FIRST = 10_000;
  private static final int COUNT = 22_000;

  /** In turn, so that a client of a closed cluster does not reach the next one. */
  private static final AtomicInteger next =
      new AtomicInteger(ThreadLocalRandom.current().nextInt(COUNT));

  private final List<DatagramSocket> claims = new ArrayList<>();

  synchronized int reserve() {
    IOException last = null;
    for (int attempt = 0; attempt < COUNT; attempt++) {
      var address =
          new InetSocketAddress(ADDRESS, FIRST + Math.floorMod(next.getAndIncrement(), COUNT));
      try {
        claims.add(claim(address));
        return address.getPort();
      } catch (IOException taken) {
        last = taken;
      }
    }
    throw new IllegalStateException(
        "No port of %s from %d to %d is free. Close the clusters that are no longer used."
            .formatted(HOST, FIRST, FIRST + COUNT - 1),
        last);
  }

  private static DatagramSocket claim(InetSocketAddress address) throws IOException {
    // First, since even a trial of the TCP port could fail its rightful owner's start.
    var claim = new DatagramSocket(address);
    try (var trial = new ServerSocket()) {
      trial.bind(address);
      return claim;
    } catch (IOException taken) {
      claim.close();
      throw taken;
    }
  }

  @Override
  public synchronized void close() {
    claims.forEach(DatagramSocket::close);
    claims.clear();
  }
}
