package dev.witan.edge;

import dev.witan.api.SecuritySettings;
import java.io.IOException;
import java.net.StandardSocketOptions;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;

/** HTTP/1.1 has no pings, so the kernel is given the same times for its own probes. */
final class KeepAlive {
  private static final int PROBES = 3;
  private static final int MAX_SECONDS = Short.MAX_VALUE;

  private KeepAlive() {}

  static void apply(SocketChannel socket, SecuritySettings settings) {
    if (settings.keepaliveInterval().isZero()) return;
    try {
      socket.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      if (!socket.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) return;
      socket.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds(settings.keepaliveInterval()));
      socket.setOption(
          ExtendedSocketOptions.TCP_KEEPINTERVAL,
          seconds(settings.keepaliveTimeout().dividedBy(PROBES)));
      socket.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, PROBES);
    } catch (IOException closedAlready) {
      // The first read finds that out.
    }
  }

  private static int seconds(Duration duration) {
    return (int) Math.min(Math.max(duration.toSeconds(), 1), MAX_SECONDS);
  }
}
