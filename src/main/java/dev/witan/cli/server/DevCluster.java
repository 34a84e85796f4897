package dev.witan.cli.server;

import static dev.witan.cli.shell.Syntax.option;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import dev.witan.api.Settings;
import dev.witan.api.TlsSettings;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.UsageException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** The layout of {@code witan dev}: members dev1, dev2 and so on, each with its two ports. */
record DevCluster(List<Integer> clientPorts, List<Integer> peerPorts) {
  private static final List<Integer> CLIENT_PORTS =
      List.of(2379, 22379, 32379, 42379, 52379, 62379, 12379);
  private static final int MAX_MEMBERS = CLIENT_PORTS.size();

  private static final Set<String> LAID_OUT_HERE =
      Set.of(
          "name",
          "data-dir",
          "listen-client-urls",
          "advertise-client-urls",
          "listen-peer-urls",
          "initial-advertise-peer-urls",
          "initial-cluster",
          "initial-cluster-state",
          "join");

  static List<OptionSpec> options() {
    return Stream.concat(
            Stream.of(
                option("--members", "N", "How many members to run, from 1 to 7. Default: 3"),
                option("--client-ports", "PORTS", "One per member. Default: 2379,22379,32379,..."),
                option("--peer-ports", "PORTS", "One per member. Default: 2380,22380,32380,..."),
                option(
                    "--data-dir", "DIR", "Where to keep data. If unset, it is removed on exit.")),
            Flag.ALL.stream().filter(f -> !LAID_OUT_HERE.contains(f.key())).map(Flag::option))
        .toList();
  }

  static DevCluster of(ParseResult arguments) {
    int size = OptionValue.ofFlag("--members", arguments, 3).intIn(1, MAX_MEMBERS);
    List<Integer> defaults = CLIENT_PORTS.subList(0, size);
    var cluster =
        new DevCluster(
            ports(arguments, "--client-ports", defaults),
            ports(arguments, "--peer-ports", defaults.stream().map(port -> port + 1).toList()));
    if (Stream.of(cluster.clientPorts, cluster.peerPorts).flatMap(List::stream).distinct().count()
        < 2L * size) {
      throw new UsageException(
          "A port occurs twice in --client-ports and --peer-ports. Give each its own.");
    }
    return cluster;
  }

  /** Each member's settings. Claims a directory for each under {@code root}. */
  List<Settings> members(Settings shared, Path root) throws IOException {
    int size = clientPorts.size();
    long found =
        IntStream.range(0, MAX_MEMBERS).filter(i -> Files.exists(root.resolve(name(i)))).count();
    if (found != 0 && found != size) {
      throw new UsageException(
          "%s holds a cluster of %d, not %d. Pass --members %d, or another --data-dir."
              .formatted(root, found, size, found));
    }
    TlsSettings clients = shared.security().clientTls();
    TlsSettings peers = shared.security().peerTls();
    List<String> founders =
        IntStream.range(0, size)
            .mapToObj(i -> name(i) + "=" + url(peers, peerPorts.get(i)))
            .toList();

    var members = new ArrayList<Settings>();
    for (int i = 0; i < size; i++) {
      members.add(
          shared
              .with("name", name(i))
              .with("data-dir", Files.createDirectories(root.resolve(name(i))))
              .with("listen-client-urls", url(clients, clientPorts.get(i)))
              .with("advertise-client-urls", url(clients, clientPorts.get(i)))
              .with("listen-peer-urls", url(peers, peerPorts.get(i)))
              .with("initial-advertise-peer-urls", url(peers, peerPorts.get(i)))
              .with("initial-cluster", founders)
              .with("initial-cluster-state", "new"));
    }
    return members;
  }

  String banner(TlsSettings tls) {
    String endpoints = clientPorts.stream().map(port -> url(tls, port)).collect(joining(","));
    String flags = "";
    if (tls.hasCertificate()) {
      flags = tls.certFile().isPresent() ? " --cacert=CA_FILE" : " --insecure-skip-tls-verify";
      if (tls.trustedCaFile().isPresent()) flags += " --cert=CERT_FILE --key=KEY_FILE";
    }
    return """
        Endpoints: %s
        Try: witan --endpoints=%s put greeting hello
        Stop with Ctrl-C."""
        .formatted(endpoints, endpoints + flags);
  }

  private static List<Integer> ports(ParseResult arguments, String flag, List<Integer> defaults) {
    if (!arguments.hasMatchedOption(flag)) return defaults;
    String text = arguments.matchedOptionValue(flag, "");
    List<Integer> ports =
        Splitter.on(',')
            .splitToStream(text)
            .map(port -> new OptionValue(port, flag).intIn(1, 65535))
            .toList();
    if (ports.size() != defaults.size()) {
      throw new UsageException(
          "%s lists %d, but --members is %d. Give one port per member."
              .formatted(flag, ports.size(), defaults.size()));
    }
    return ports;
  }

  private static String name(int index) {
    return "dev" + (index + 1);
  }

  private static String url(TlsSettings tls, int port) {
    return (tls.hasCertificate() ? "https" : "http") + "://localhost:" + port;
  }
}
