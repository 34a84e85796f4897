package dev.witan.bootstrap.pekko;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.google.common.base.Splitter;
import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import java.io.IOException;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;

/** A name server on loopback, with A and SRV records that last an hour but change at will. */
public final class NameServer implements AutoCloseable {
  private static final short A = 1;
  private static final short SRV = 33;
  private static final int HEADER_BYTES = 12;

  private final DatagramSocket socket = new DatagramSocket(0, InetAddresses.forString("127.0.0.1"));
  private final Map<String, List<Integer>> places = new ConcurrentHashMap<>();

  private final IntFunction<HostAndPort> targets;

  NameServer(int servicePort) throws IOException {
    this(place -> HostAndPort.fromParts(host(place), servicePort));
  }

  /** The function gives what the SRV record of each place leads to. */
  public NameServer(IntFunction<HostAndPort> targets) throws IOException {
    this.targets = targets;
    new Thread(this::serve, "name-server").start();
  }

  public int port() {
    return socket.getLocalPort();
  }

  public void list(String name, Integer... listed) {
    places.put(name, List.of(listed));
  }

  Config config() {
    return ConfigFactory.parseMap(
            Map.of(
                "nameservers", List.of("127.0.0.1:" + socket.getLocalPort()),
                "search-domains", List.of(),
                "ndots", 1))
        .atPath("pekko.io.dns.async-dns");
  }

  private void serve() {
    try {
      while (true) {
        var packet = new DatagramPacket(new byte[1024], 1024);
        socket.receive(packet);
        packet.setLength(answer(ByteBuffer.wrap(packet.getData())));
        socket.send(packet);
      }
    } catch (IOException closed) {
      socket.close();
    }
  }

  /** Turns the question into its answer, and returns the length. */
  private int answer(ByteBuffer message) {
    message.position(HEADER_BYTES);
    var labels = new ArrayList<String>();
    for (int length = message.get(); length > 0; length = message.get()) {
      byte[] label = new byte[length];
      message.get(label);
      labels.add(new String(label, US_ASCII));
    }
    short type = message.getShort();
    message.getShort();
    List<Integer> listed =
        type == A || type == SRV
            ? places.getOrDefault(String.join(".", labels), List.of())
            : List.of();
    message.putShort(2, (short) 0x8180).putShort(6, (short) listed.size()).putInt(8, 0);
    for (int place : listed) {
      if (type == A) put(message, String.join(".", labels), A, address(place));
      else put(message, String.join(".", labels), SRV, service(place));
    }
    if (type == SRV) {
      message.putShort(10, (short) listed.size());
      for (int place : listed) put(message, host(place), A, address(place));
    }
    return message.position();
  }

  private static ByteBuffer address(int place) {
    return ByteBuffer.wrap(InetAddresses.forString(Attendees.ip(place)).getAddress());
  }

  private ByteBuffer service(int place) {
    HostAndPort target = targets.apply(place);
    return putName(
            ByteBuffer.allocate(64).putInt(0).putShort((short) target.getPort()), target.getHost())
        .flip();
  }

  private static String host(int place) {
    return "pod" + place + ".test";
  }

  private static void put(ByteBuffer message, String name, short type, ByteBuffer data) {
    putName(message, name).putShort(type).putShort((short) 1).putInt(3600);
    message.putShort((short) data.remaining()).put(data);
  }

  private static ByteBuffer putName(ByteBuffer buffer, String name) {
    for (String label : Splitter.on('.').split(name))
      buffer.put((byte) label.length()).put(label.getBytes(US_ASCII));
    return buffer.put((byte) 0);
  }

  @Override
  public void close() {
    socket.close();
  }
}
