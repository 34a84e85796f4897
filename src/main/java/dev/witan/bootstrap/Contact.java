package dev.witan.bootstrap;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import java.net.InetAddress;
import java.util.Comparator;

/** A contact point. It is spelled by its IP address, so every process sorts them alike. */
record Contact(String ip, int port) implements Comparable<Contact> {
  private static final Comparator<Contact> ORDER =
      Comparator.comparing(Contact::ip).thenComparingInt(Contact::port);

  static Contact of(InetAddress address, int port) {
    return new Contact(InetAddresses.toAddrString(address), port);
  }

  static Contact parse(String text) {
    var parts = HostAndPort.fromString(text);
    return new Contact(parts.getHost(), parts.getPort());
  }

  InetAddress address() {
    return InetAddresses.forString(ip);
  }

  @Override
  public int compareTo(Contact other) {
    return ORDER.compare(this, other);
  }

  @Override
  public String toString() {
    return HostAndPort.fromParts(ip, port).toString();
  }
}
