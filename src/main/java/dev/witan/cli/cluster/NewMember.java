package dev.witan.cli.cluster;

import static dev.witan.cli.shell.Words.forShell;
import static java.util.stream.Collectors.joining;

import dev.witan.api.MemberInfo;
import dev.witan.cli.shell.OptionValue;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.net.Address;
import java.net.URI;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.ParseResult;

/** A member that is to be added. */
record NewMember(String name, List<URI> peerUrls, List<URI> clientUrls) {
  private static final String CLIENT_PORT = "2379";

  /** Unless it is told otherwise, it serves clients with TLS if the given endpoint does. */
  static NewMember of(ParseResult arguments, URI endpoint) {
    String name = Usage.operands(arguments).get(0).strip();
    if (name.isEmpty() || name.contains(",") || name.contains("="))
      throw new OptionValue(name, "NAME").invalid("Give a name with no comma or equals sign.");
    List<URI> peerUrls = urls(arguments, "--peer-urls");
    if (peerUrls.isEmpty())
      throw new UsageException(
          "--peer-urls is missing. Give the URL at which the others will reach it, such as http://10.0.0.4:2380.");
    List<URI> clientUrls = urls(arguments, "--client-urls");
    if (clientUrls.isEmpty())
      clientUrls = List.of(beside(peerUrls.get(0), Address.isTls(endpoint)));
    return new NewMember(name, peerUrls, clientUrls);
  }

  /** The usual client URL at a peer URL's host, or in the folder of its Unix socket. */
  private static URI beside(URI peerUrl, boolean tls) {
    String scheme = (peerUrl.getScheme().startsWith("unix") ? "unix" : "http") + (tls ? "s" : "");
    String place = peerUrl.getRawSchemeSpecificPart().replaceFirst(":\\d+$", "");
    return URI.create("%s:%s:%s".formatted(scheme, place, CLIENT_PORT));
  }

  /** The table is the one that lists it. */
  String startCommand(MemberTable table) {
    Stream<String> others =
        table.members().stream()
            .filter(member -> !member.getName().isEmpty() && !member.getName().equals(name))
            .flatMap(
                member ->
                    member.getPeerUrlsList().stream().map(url -> member.getName() + "=" + url));
    String cluster =
        Stream.concat(others, peerUrls.stream().map(url -> name + "=" + url)).collect(joining(","));
    return """
        witan server --name %s --initial-cluster-state existing \\
          --initial-cluster %s \\
          --listen-peer-urls %s --listen-client-urls %s"""
        .formatted(forShell(name), forShell(cluster), list(peerUrls), list(clientUrls));
  }

  private static String list(List<URI> urls) {
    return forShell(urls.stream().map(URI::toString).collect(joining(",")));
  }

  private static List<URI> urls(ParseResult arguments, String flag) {
    var given = OptionValue.ofFlag(flag, arguments, "");
    try {
      return given.items().stream().map(MemberInfo::peerUrl).distinct().toList();
    } catch (IllegalArgumentException e) {
      throw new UsageException(
          "Invalid value \"%s\" for %s: %s".formatted(given.text(), flag, e.getMessage()));
    }
  }
}
