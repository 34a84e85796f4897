package dev.witan.api;

import com.google.common.net.HostAndPort;
import com.google.common.net.InetAddresses;
import com.typesafe.config.Config;
import dev.witan.net.Address;
import java.net.URI;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** How a member finds the others by itself. {@code reference.conf} describes each setting. */
public final class DiscoverySettings {
  /** Where the other processes are looked up. Later releases may add to these. */
  public sealed interface Source {}

  /** The running pods that match a label selector, at their port of the given name. */
  public record KubernetesApi(String selector, String portName, Path accountDir)
      implements Source {}

  /** The addresses of a name, or its SRV records if it begins with an underscore. */
  public record Dns(String name) implements Source {}

  /** A fixed list of contact points. */
  public record Listed(List<Endpoint> endpoints) implements Source {}

  /** A contact point. An IPv6 host has no brackets. */
  public record Endpoint(String host, int port) {}

  private static final Pattern POD_NAME = Pattern.compile("(.+)-(0|[1-9]\\d{0,8})");
  private static final int MAX_FOUNDERS = 64;

  private final Config config;
  private final Optional<String> namePrefix;
  private final Source source;
  private final IntFunction<List<String>> founders;
  private final String address;
  private final int port;
  private final int clusterPort;

  private DiscoverySettings(Config config, String name, List<URI> listenPeerUrls) {
    this.config = config;
    Matcher pod = POD_NAME.matcher(name);
    namePrefix = pod.matches() ? Optional.of(pod.group(1)) : Optional.empty();
    port = (int) setting("discovery-port").number(1, 65535);
    clusterPort = (int) setting("discovery-cluster-port").number(0, 65535);
    if (clusterPort == port)
      throw setting("discovery-cluster-port").invalid("discovery-port is the same. Give another.");
    source = readSource();
    founders = readFounders(setting("founders"), name);
    address = readAddress(setting("discovery-address"), listenPeerUrls);
    refuseWhatDiscoveryReplaces();
  }

  /** The URLs are those that were given, if any. */
  static Optional<DiscoverySettings> of(Config config, String name, List<URI> listenPeerUrls) {
    if (!new Setting(config, "discovery").isUnset())
      return Optional.of(new DiscoverySettings(config, name, listenPeerUrls));
    var survivor = new Setting(config, "force-new-cluster-from");
    if (!survivor.isUnset())
      throw survivor.invalid("it needs discovery. Without that, use force-new-cluster.");
    return Optional.empty();
  }

  public Source source() {
    return source;
  }

  /** The founders' names where ordinals begin at 0. They need not include this member's. */
  public List<String> founders() {
    return foundersFrom(0);
  }

  /** The same in a StatefulSet with this {@code ordinals.start}. A list of names ignores it. */
  public List<String> foundersFrom(int firstOrdinal) {
    return founders.apply(firstOrdinal);
  }

  /** With the Kubernetes API, the StatefulSet that this member's name points to. */
  public Optional<String> statefulSet() {
    return namePrefix.filter(unused -> source instanceof KubernetesApi);
  }

  /** This process's own address or host name. An IPv6 address has no brackets. */
  public String address() {
    return address;
  }

  public int port() {
    return port;
  }

  /** 0 for any free port. */
  public int clusterPort() {
    return clusterPort;
  }

  /** The member that is to force a new cluster. */
  public Optional<String> forceNewClusterFrom() {
    return Optional.of(setting("force-new-cluster-from").text()).filter(name -> !name.isEmpty());
  }

  private Source readSource() {
    if (setting("discovery").text().contains("://"))
      throw setting("discovery")
          .invalid(
              "etcd's discovery service is not supported. Use initial-cluster or join, or one of: kubernetes-api, dns, config.");
    return switch (setting("discovery").oneOf("kubernetes-api", "dns", "config")) {
      case "dns" -> new Dns(needed("discovery-dns-name", "the name to look up").text());
      case "config" ->
          new Listed(readEndpoints(needed("discovery-endpoints", "every host:port to contact")));
      default ->
          new KubernetesApi(
              namePrefix.isPresent() && setting("discovery-selector").isUnset()
                  ? "app.kubernetes.io/name=" + namePrefix.get()
                  : needed("discovery-selector", "the pods' labels, such as app=orders").text(),
              needed("discovery-port-name", "the name of the pods' contact port").text(),
              needed("kubernetes-account-dir", "the folder with the token").path().orElseThrow());
    };
  }

  private List<Endpoint> readEndpoints(Setting setting) {
    return setting.items().stream().map(item -> readEndpoint(setting, item)).distinct().toList();
  }

  private Endpoint readEndpoint(Setting setting, String item) {
    String complaint = item + " is not a contact point. Write each as host or host:port.";
    try {
      var endpoint = HostAndPort.fromString(item).withDefaultPort(port);
      if (!item.contains("/") && !endpoint.getHost().isEmpty() && endpoint.getPort() > 0)
        return new Endpoint(endpoint.getHost(), endpoint.getPort());
    } catch (IllegalArgumentException e) {
      throw setting.invalid(complaint);
    }
    throw setting.invalid(complaint);
  }

  private IntFunction<List<String>> readFounders(Setting setting, String name) {
    List<String> items = setting.items();
    if (items.isEmpty()) throw setting.invalid("it is empty. Give a number, or a list of names.");
    if (items.size() > 1 || !items.get(0).matches("-?\\d+")) {
      if (items.size() > MAX_FOUNDERS || items.stream().anyMatch(item -> item.contains("=")))
        throw setting.invalid("it is not a list of at most 64 names. Give names without URLs.");
      return first -> items.stream().distinct().sorted().toList();
    }
    int count = (int) setting.number(1, MAX_FOUNDERS);
    if (namePrefix.isEmpty())
      throw setting.invalid(
          "a number needs names that end in an ordinal, but this member is %s. Name it like witan-0, or list the founders' names."
              .formatted(name));
    return first ->
        IntStream.range(0, count).mapToObj(n -> namePrefix.get() + "-" + (first + n)).toList();
  }

  private static String readAddress(Setting setting, List<URI> listenPeerUrls) {
    String host =
        setting.isUnset()
            ? Urls.reachable(listenPeerUrls).stream()
                .flatMap(url -> Urls.tcp(url).stream())
                .map(Address.Tcp::host)
                .findFirst()
                // Peers that use only Unix sockets share a machine.
                .orElseGet(() -> listenPeerUrls.isEmpty() ? Urls.ownAddress() : "localhost")
            : setting.text();
    String bare = host.replaceAll("^\\[(.*)]$", "$1");
    boolean usable =
        InetAddresses.isInetAddress(bare)
            ? !InetAddresses.forString(bare).isAnyLocalAddress()
            : bare.matches("[\\w.-]+");
    if (!usable)
      throw setting.invalid("others cannot dial that. Give this process's own IP address alone.");
    return bare;
  }

  private void refuseWhatDiscoveryReplaces() {
    if (!setting("initial-cluster").isUnset())
      throw setting("initial-cluster").invalid("discovery finds the members. Leave one out.");
    if (setting("force-new-cluster").isOn())
      throw setting("force-new-cluster")
          .invalid("with discovery every member would force. Use force-new-cluster-from.");
    if (!setting("strict-reconfig-check").isOn())
      throw setting("strict-reconfig-check")
          .invalid("discovery removes members by itself, and needs the check. Leave it on.");
  }

  private Setting needed(String key, String what) {
    Setting setting = setting(key);
    if (setting.isUnset())
      throw setting.invalid(
          "discovery by %s needs it. Give %s.".formatted(setting("discovery").text(), what));
    return setting;
  }

  private Setting setting(String key) {
    return new Setting(config, key);
  }
}
