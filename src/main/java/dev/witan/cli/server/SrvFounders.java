package dev.witan.cli.server;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.typesafe.config.Config;
import dev.witan.api.Settings;
import dev.witan.cli.shell.UsageException;
import dev.witan.journal.DataDirectory;
import dev.witan.net.Resolver;
import java.io.IOException;
import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Properties;
import java.util.function.Consumer;
import javax.naming.Context;
import javax.naming.NameNotFoundException;
import javax.naming.NamingException;
import javax.naming.directory.Attribute;
import javax.naming.directory.DirContext;
import javax.naming.directory.InitialDirContext;

/** Turns {@code --discovery-srv} into the initial cluster that its SRV records stand for. */
final class SrvFounders {
  private static final String FLAG = "--discovery-srv";

  /** No wrong setting, since DNS may answer otherwise at the next start. */
  static final class LookupException extends RuntimeException {
    private static final long serialVersionUID = 1;

    LookupException(String message) {
      super(message);
    }
  }

  private SrvFounders() {}

  /** The properties may name the DNS server, as {@code java.naming.provider.url}. */
  static Settings addTo(Settings settings, Properties properties, Consumer<String> warnings) {
    if (!settings.isSet("discovery-srv")) return settings;
    for (String other : List.of("initial-cluster", "join", "discovery")) {
      if (settings.isSet(other))
        throw new UsageException(
            "%s and --%s both say who the members are. Leave one out.".formatted(FLAG, other));
    }
    try {
      return withFounders(settings, lookUp(settings, properties));
    } catch (LookupException e) {
      // A member of a cluster knows the others, and must start while DNS is down.
      if (!DataDirectory.isInCluster(settings.dataDir())) throw e;
      warnings.accept("Using the members in the data directory. " + e.getMessage());
      return settings;
    }
  }

  private static List<URI> lookUp(Settings settings, Properties properties) {
    Config given = settings.toConfig().getConfig("witan");
    String domain = given.getString("discovery-srv").strip();
    String suffix = given.getString("discovery-srv-name").strip();
    String rest = (suffix.isEmpty() ? "" : "-" + suffix) + "._tcp." + domain;
    var environment = new Properties();
    environment.put(Context.INITIAL_CONTEXT_FACTORY, "com.sun.jndi.dns.DnsContextFactory");
    environment.put(Context.PROVIDER_URL, properties.getProperty(Context.PROVIDER_URL, "dns:"));
    var urls = new ArrayList<URI>();
    try {
      DirContext dns = new InitialDirContext(environment);
      try {
        urls.addAll(records(dns, "_etcd-server-ssl" + rest, "https"));
        urls.addAll(records(dns, "_etcd-server" + rest, "http"));
      } finally {
        dns.close();
      }
    } catch (NamingException | IllegalArgumentException e) {
      throw new LookupException(
          "Cannot use %s: looking up _etcd-server%s failed (%s). Check DNS, or use --initial-cluster."
              .formatted(FLAG, rest, e.getMessage()));
    }
    if (urls.isEmpty())
      throw new LookupException(
          "Cannot use %s: there is no SRV record _etcd-server-ssl%s or _etcd-server%2$s. Add one for each founder."
              .formatted(FLAG, rest));
    return urls.stream().distinct().sorted().toList();
  }

  @SuppressWarnings("BanJNDI") // The DNS provider gives records as text, and loads no object.
  private static List<URI> records(DirContext dns, String name, String scheme)
      throws NamingException {
    Attribute found;
    try {
      found = dns.getAttributes(name, new String[] {"SRV"}).get("SRV");
    } catch (NameNotFoundException none) {
      return List.of();
    }
    var urls = new ArrayList<URI>();
    for (int i = 0; found != null && i < found.size(); i++) {
      // Priority, weight, port and host.
      List<String> fields = Splitter.on(' ').splitToList(String.valueOf(found.get(i)));
      String host = Ascii.toLowerCase(fields.get(3)).replaceFirst("\\.$", "");
      urls.add(URI.create("%s://%s:%s".formatted(scheme, host, fields.get(2))));
    }
    return urls;
  }

  /** Ids derive from peer URLs, so this member takes its own as the others will read it. */
  private static Settings withFounders(Settings settings, List<URI> listed) {
    List<URI> own =
        listed.stream()
            .filter(
                url ->
                    settings.initialAdvertisePeerUrls().stream()
                        .anyMatch(mine -> isSame(mine, url)))
            .toList();
    if (own.size() != 1)
      throw new LookupException(
          "Cannot use %s: its records lead to %s, of which %s this member's %s. Correct the records, or --initial-advertise-peer-urls."
              .formatted(
                  FLAG,
                  listed,
                  own.isEmpty() ? "none is" : "several are",
                  settings.initialAdvertisePeerUrls()));
    List<String> founders =
        listed.stream()
            .map(url -> (own.contains(url) ? settings.name() : url.getAuthority()) + "=" + url)
            .toList();
    return settings.with("initial-advertise-peer-urls", own).with("initial-cluster", founders);
  }

  private static boolean isSame(URI one, URI other) {
    try {
      return one.equals(other)
          || (one.getScheme().equals(other.getScheme())
              && !Collections.disjoint(
                  Resolver.SYSTEM.addressesOf(one), Resolver.SYSTEM.addressesOf(other)));
    } catch (IOException unknownHost) {
      // Another founder's name may appear only once its machine is up.
      return false;
    }
  }
}
