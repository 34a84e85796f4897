package dev.witan.api;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.base.Utf8;
import com.google.common.collect.ImmutableMap;
import com.google.common.net.HostAndPort;
import dev.witan.net.Address;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.MalformedURLException;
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
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;

/** Reads the settings that hold URLs into one spelling, so that equal URLs compare equal. */
final class Urls {
  private static final Set<String> WILDCARDS = Set.of("0.0.0.0", "::");

  /** The JDK's limit on Linux. */
  private static final int MAX_SOCKET_BYTES = 106;

  private Urls() {}

  static List<URI> listOrNone(Setting setting) {
    return setting.items().stream().map(Ascii::toLowerCase).toList().equals(List.of("none"))
        ? List.of()
        : list(setting);
  }

  static List<URI> listIfSet(Setting setting) {
    return setting.isUnset() ? List.of() : list(setting);
  }

  static boolean isAnyPort(URI url) {
    return tcp(url).filter(at -> at.port() == 0).isPresent();
  }

  /** For the URLs that are dialled. */
  static URI parse(String text, Function<String, RuntimeException> complaint) {
    URI url = parseWithAnyPort(text, complaint);
    if (isAnyPort(url)) throw needsPort(text, complaint);
    return url;
  }

  private static RuntimeException needsPort(
      String text, Function<String, RuntimeException> complaint) {
    return complaint.apply(text + " needs a port. End it with one from :1 to :65535.");
  }

  static List<URI> list(Setting setting) {
    return list(setting, url -> parseWithAnyPort(url, setting::invalid));
  }

  static List<URI> listToDial(Setting setting) {
    return list(setting, url -> parse(url, setting::invalid));
  }

  private static List<URI> list(Setting setting, Function<String, URI> parser) {
    List<URI> urls = setting.items().stream().map(parser).distinct().toList();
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
      URI url = parseWithAnyPort(pair.get(1), setting::invalid);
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

  /** The same schemes and ports, at another host. Unix sockets stay as they are. */
  static List<URI> at(String host, List<URI> urls) {
    return urls.stream().map(url -> withHost(url, host)).distinct().toList();
  }

  static List<URI> reachable(List<URI> listening, Supplier<String> ownAddress) {
    return listening.stream()
        .map(
            url ->
                tcp(url).filter(at -> WILDCARDS.contains(at.host())).isPresent()
                    ? withHost(url, ownAddress.get())
                    : url)
        .distinct()
        .toList();
  }

  /** Empty for a Unix socket. The URL is one that {@link #parse} gave. */
  static Optional<Address.Tcp> tcp(URI url) {
    try {
      return Address.of(url) instanceof Address.Tcp tcp ? Optional.of(tcp) : Optional.empty();
    } catch (MalformedURLException e) {
      throw new IllegalArgumentException(e);
    }
  }

  private static URI parseWithAnyPort(String text, Function<String, RuntimeException> complaint) {
    String lower = Ascii.toLowerCase(text);
    if (lower.startsWith("unix:") || lower.startsWith("unixs:")) return parseUnix(text, complaint);
    if (lower.startsWith("http://") || lower.startsWith("https://"))
      return parseTcp(text, complaint);
    throw complaint.apply(
        "a URL must begin with http:// or https://, or with unix:// or unixs:// for a Unix socket. Write it as http://host:port.");
  }

  /** As in etcd, the file is all that follows the scheme, and the two slashes may be left out. */
  private static URI parseUnix(String text, Function<String, RuntimeException> complaint) {
    int colon = text.indexOf(':');
    String scheme = Ascii.toLowerCase(text.substring(0, colon));
    String file = text.substring(colon + 1).replaceFirst("^//", "").replaceAll("/+", "/");
    String remedy = "Write it as %s:///path/to/socket".formatted(scheme);
    if (file.isEmpty() || file.endsWith("/"))
      throw complaint.apply("%s names no file. %s.".formatted(text, remedy));
    if (file.matches("[^/]*@.*|.*[?#].*"))
      throw complaint.apply("%s has more than a file's path. %s.".formatted(text, remedy));
    // URI.equals takes what precedes the first slash for a host, and so ignores its letter case.
    if (file.matches("[^/]*[A-Z].*")) file = "./" + file;
    try {
      var url = new URI(scheme + "://" + file);
      int bytes = Utf8.encodedLength(((Address.Unix) Address.of(url)).file().toString());
      if (bytes > MAX_SOCKET_BYTES)
        throw complaint.apply(
            "the path in %s has %d bytes. Give a Unix socket one of at most %d."
                .formatted(text, bytes, MAX_SOCKET_BYTES));
      return url;
    } catch (URISyntaxException | MalformedURLException e) {
      throw complaint.apply(
          "%s is not a URL. %s, with %%20 for a space and commas between URLs."
              .formatted(text, remedy));
    }
  }

  private static URI parseTcp(String text, Function<String, RuntimeException> complaint) {
    String lower = Ascii.toLowerCase(text);
    // URI knows no host with an underscore, so it checks one that has a letter in that place.
    String masked = lower.replace('_', 'x');
    URI url;
    try {
      url = new URI(masked).parseServerAuthority();
    } catch (URISyntaxException e) {
      throw complaint.apply(
          "%s is not a URL (%s). Write it as http://host:port, with commas between URLs."
              .formatted(text, Ascii.toLowerCase(e.getReason())));
    }
    if (url.getHost() == null) {
      throw complaint.apply(text + " has no host. Write it as http://host:port.");
    }
    if (url.getPort() < 0 || url.getPort() > 65535) throw needsPort(text, complaint);
    int start = masked.indexOf(url.getHost(), masked.indexOf("//"));
    String host = lower.substring(start, start + url.getHost().length());
    URI plain = of(url.getScheme(), host, url.getPort());
    URI bare = of(url.getScheme(), url.getHost(), url.getPort());
    if (!url.equals(bare) && !url.equals(bare.resolve("/"))) {
      throw complaint.apply(text + " has more than a host and a port. Write it as " + plain + ".");
    }
    return plain;
  }

  private static URI withHost(URI url, String host) {
    return tcp(url).map(at -> of(url.getScheme(), host, at.port())).orElse(url);
  }

  private static URI of(String scheme, String host, int port) {
    return URI.create(scheme + "://" + HostAndPort.fromParts(host, port));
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
