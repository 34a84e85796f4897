package dev.witan.api;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableMap;
import com.google.common.net.HostAndPort;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.net.URI;
import java.net.URISyntaxException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/** Reads the settings that hold URLs into one spelling, so that equal URLs compare equal. */
final class Urls {
  private static final Set<String> WILDCARDS = Set.of("0.0.0.0", "[::]");

  private Urls() {}

  static List<URI> listOrNone(Setting setting) {
    return setting.items().stream().map(Ascii::toLowerCase).toList().equals(List.of("none"))
        ? List.of()
        : list(setting);
  }

  static List<URI> list(Setting setting) {
    List<URI> urls =
        setting.items().stream().map(url -> parse(url, setting::invalid)).distinct().toList();
    if (urls.isEmpty()) throw setting.invalid("it holds no URL. Give one as http://host:port.");
    return urls;
  }

  static Map<String, List<URI>> cluster(Setting setting) {
    var members = new LinkedHashMap<String, List<URI>>();
    var seen = new HashSet<URI>();
    for (String item : setting.items()) {
      List<String> pair = Splitter.on('=').limit(2).trimResults().splitToList(item);
      if (pair.size() < 2 || pair.get(0).isEmpty()) {
        throw setting.invalid(item + " has no name. Write each member as name=http://host:port.");
      }
      URI url = parse(pair.get(1), setting::invalid);
      if (!seen.add(url)) {
        throw setting.invalid(url + " is listed twice. Give each member a peer URL of its own.");
      }
      members.computeIfAbsent(pair.get(0), name -> new ArrayList<>()).add(url);
    }
    members.replaceAll((name, urls) -> List.copyOf(urls));
    return ImmutableMap.copyOf(members);
  }

  /** The URLs at which others can reach a member that listens on {@code listening}. */
  static List<URI> reachable(List<URI> listening) {
    return reachable(listening, Urls::ownAddress);
  }

  /** The same schemes and ports, at another host. */
  static List<URI> at(String host, List<URI> urls) {
    return urls.stream().map(url -> withHost(url, host)).distinct().toList();
  }

  static List<URI> reachable(List<URI> listening, Supplier<String> ownAddress) {
    return listening.stream()
        .map(url -> WILDCARDS.contains(url.getHost()) ? withHost(url, ownAddress.get()) : url)
        .distinct()
        .toList();
  }

  static URI parse(String text, Function<String, RuntimeException> complaint) {
    String lower = Ascii.toLowerCase(text);
    if (lower.startsWith("unix:") || lower.startsWith("unixs:")) {
      throw complaint.apply("Unix sockets are not supported. Use http://localhost:port.");
    }
    if (!lower.startsWith("http://") && !lower.startsWith("https://")) {
      throw complaint.apply(
          "a URL must begin with http:// or https://. Write it as http://host:port.");
    }
    URI url;
    try {
      url = new URI(lower).parseServerAuthority();
    } catch (URISyntaxException e) {
      throw complaint.apply(
          "%s is not a URL (%s). Write it as http://host:port, with commas between URLs."
              .formatted(text, Ascii.toLowerCase(e.getReason())));
    }
    if (url.getHost() == null) {
      throw complaint.apply(text + " has no host. Write it as http://host:port.");
    }
    if (url.getPort() < 1 || url.getPort() > 65535) {
      throw complaint.apply(text + " needs a port. End it with one from :1 to :65535.");
    }
    URI plain = withHost(url, url.getHost());
    if (!url.equals(plain) && !url.equals(plain.resolve("/"))) {
      throw complaint.apply(text + " has more than a host and a port. Write it as " + plain + ".");
    }
    return plain;
  }

  private static URI withHost(URI url, String host) {
    return URI.create(url.getScheme() + "://" + HostAndPort.fromParts(host, url.getPort()));
  }

  /** The lowest-numbered interface is the machine's own; bridges and tunnels come later. */
  static String ownAddress() {
    try {
      List<NetworkInterface> interfaces = Collections.list(NetworkInterface.getNetworkInterfaces());
      interfaces.sort(Comparator.comparingInt(NetworkInterface::getIndex));
      for (NetworkInterface candidate : interfaces) {
        if (!candidate.isUp() || candidate.isLoopback()) continue;
        for (InetAddress address : Collections.list(candidate.getInetAddresses())) {
          if (address instanceof Inet4Address && !address.isLinkLocalAddress()) {
            return address.getHostAddress();
          }
        }
      }
      return "localhost";
    } catch (SocketException noNetwork) {
      return "localhost";
    }
  }
}
