package dev.witan.bootstrap.pekko;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.util.Comparator;

/** A contact point. It is spelled by its IP address, so every process sorts them alike. */
public record ContactPoint(String ip, int port) implements Comparable<ContactPoint> {
  private static final Comparator<ContactPoint> ORDER =
      Comparator.comparing(ContactPoint::ip).thenComparingInt(ContactPoint::port);

  public static ContactPoint of(InetAddress address, int port) {
    return new ContactPoint(InetAddresses.toAddrString(address), port);
  }

  static ContactPoint parse(String text) {
    var parts = HostAndPort.fromString(text);
    return new ContactPoint(parts.getHost(), parts.getPort());
  }

  InetAddress address() {
    return InetAddresses.forString(ip);
  }

  @Override
  public int compareTo(ContactPoint other) {
    return ORDER.compare(this, other);
  }

  @Override
  public String toString() {
    return HostAndPort.fromParts(ip, port).toString();
  }
}
