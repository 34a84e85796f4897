package dev.witan.edge;

import dev.witan.api.SecuritySettings;
import java.io.IOException;
import java.net.Socket;
import java.time.Duration;
import jdk.net.ExtendedSocketOptions;
import org.apache.pekko.io.Inet.AbstractSocketOption;

/** HTTP/1.1 has no pings, so the kernel is given the same times for its own probes. */
final class KeepAlive extends AbstractSocketOption {
  private static final int PROBES = 3;
  private static final int MAX_SECONDS = Short.MAX_VALUE;

  private final SecuritySettings settings;

  KeepAlive(SecuritySettings settings) {
    this.settings = settings;
  }

  @Override
  public void afterConnect(Socket socket) {
    if (settings.keepaliveInterval().isZero()) return;
    try {
      socket.setKeepAlive(true);
      if (!socket.supportedOptions().contains(ExtendedSocketOptions.TCP_KEEPIDLE)) return;
      socket.setOption(ExtendedSocketOptions.TCP_KEEPIDLE, seconds(settings.keepaliveInterval()));
      socket.setOption(
          ExtendedSocketOptions.TCP_KEEPINTERVAL,
          seconds(settings.keepaliveTimeout().dividedBy(PROBES)));
      socket.setOption(ExtendedSocketOptions.TCP_KEEPCOUNT, PROBES);
    } catch (IOException closedAlready) {
      // Pekko finds that out at its first read.
    }
  }

  private static int seconds(Duration duration) {
    return (int) Math.min(Math.max(duration.toSeconds(), 1), MAX_SECONDS);
  }
}
