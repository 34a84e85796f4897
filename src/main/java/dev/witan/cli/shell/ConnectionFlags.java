package dev.witan.cli.shell;

import static dev.witan.cli.shell.Syntax.hidden;
import static dev.witan.cli.shell.Syntax.option;
import static dev.witan.cli.shell.Syntax.toggle;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.ClientSettings;
import dev.witan.client.grpc.Connections;
import dev.witan.client.grpc.Dialing;
import dev.witan.tls.TlsException;
import java.io.Console;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** etcdctl's flags for reaching a cluster, and their variables. */
public record ConnectionFlags(ParseResult arguments, Terminal terminal) {
  private static final String ENDPOINTS = "127.0.0.1:2379";
  private static final String TIMEOUT = "5s";
  private static final String UNVERIFIED = "--insecure-skip-tls-verify";

  /** The flags for the client's settings that name files. */
  private static final Map<String, String> FILES =
      Map.of("trusted-ca-file", "--cacert", "cert-file", "--cert", "key-file", "--key");

  public static List<OptionSpec> options() {
    return List.of(
        option(
            "--endpoints",
            "URLS",
            "The members' client URLs, or host:port, with commas between. Default: " + ENDPOINTS),
        option("--cacert", "FILE", "The CAs of the members' certificates. Default: the JDK's"),
        option("--cert", "FILE", "The certificate to show, if the members ask for one."),
        option("--key", "FILE", "That certificate's private key."),
        toggle(UNVERIFIED, "Believe any certificate, and so whoever answers."),
        option("--user", "NAME[:PASSWORD]", "Whom to log in as. A missing password is asked for."),
        option("--password", "PASSWORD", "The password. With it, all of --user is the name."),
        option("--command-timeout", "TIME", "How long one call may take. Default: " + TIMEOUT),
        option("--dial-timeout", "TIME", "How long connecting may take. Default: as a call"),
        // For scripts that were written for etcdctl.
        hidden(toggle("--insecure-transport", "If false, a bare host:port uses TLS.")),
        hidden(option("--keepalive-time", "TIME", "Ignored.")),
        hidden(option("--keepalive-timeout", "TIME", "Ignored.")));
  }

  /** One connection to each endpoint. They have yet to be opened. */
  public Connections connections() {
    ClientSettings settings = settings();
    return connections(settings, settings.endpoints().size());
  }

  public Connections connections(int count) {
    return connections(settings(), count);
  }

  /** Asks for the password if it is missing. */
  ClientSettings settings() {
    Config config =
        endpoints().at("endpoints").withFallback(given("--command-timeout", TIMEOUT).at("timeout"));
    for (Map.Entry<String, String> file : FILES.entrySet())
      config = config.withFallback(given(file.getValue(), "").at(file.getKey()));
    // The members say what is too large.
    return withUser(
        ClientSettings.of(
            config.withValue("max-send-bytes", ConfigValueFactory.fromAnyRef(Integer.MAX_VALUE))));
  }

  private Connections connections(ClientSettings settings, int count) {
    var dialing =
        new Dialing(
            given("--dial-timeout").map(OptionValue::duration).orElse(settings.timeout()),
            !given(UNVERIFIED, "false").isOn(),
            key -> given(FILES.getOrDefault(key, key), "").origin());
    try {
      return Connections.standalone(settings, dialing, count);
    } catch (TlsException e) {
      throw new UsageException(requireNonNull(e.getMessage()));
    }
  }

  private OptionValue endpoints() {
    // Ignored, it would send the command to whichever cluster has the default endpoint.
    Optional<OptionValue> records = given("--discovery-srv");
    if (records.isPresent() && given("--endpoints").isEmpty())
      throw records.get().invalid("SRV records are not looked up. Pass --endpoints.");
    boolean tls =
        FILES.values().stream().anyMatch(flag -> !given(flag, "").text().isEmpty())
            || given(UNVERIFIED, "false").isOn()
            || !given("--insecure-transport", "true").isOn();
    OptionValue endpoints = given("--endpoints", ENDPOINTS);
    String urls = endpoints.items().stream().map(url -> withScheme(url, tls)).collect(joining(","));
    return new OptionValue(urls, endpoints.origin());
  }

  /** As in etcdctl, the flags decide on TLS for a bare host:port, and for unix: too. */
  private static String withScheme(String url, boolean tls) {
    if (url.matches("(?i)unixs?:.*")) return tls ? url.replaceFirst("(?i)^unix:", "unixs:") : url;
    return url.contains("://") ? url : (tls ? "https://" : "http://") + url;
  }

  private ClientSettings withUser(ClientSettings settings) {
    String user = given("--user", "").text();
    // A password in the environment is not meant for a user who brings one along.
    boolean whole = arguments.hasMatchedOption("--user") && user.contains(":");
    Optional<OptionValue> password =
        given("--password").filter(apart -> !whole || apart.origin().equals("--password"));
    if (user.isEmpty() && password.isEmpty()) return settings;
    List<String> parts =
        password
            .map(apart -> List.of(user, apart.text()))
            .orElseGet(() -> Splitter.on(':').limit(2).splitToList(user));
    if (parts.get(0).isBlank())
      throw new UsageException("A password needs a user. Pass --user NAME:PASSWORD.");
    return settings.withCredentials(parts.get(0), parts.size() == 2 ? parts.get(1) : askPassword());
  }

  @SuppressWarnings("SystemConsoleNull") // A console without a terminal reads standard input.
  private static String askPassword() {
    Console console = System.console();
    char[] typed = console == null ? null : console.readPassword("Password: ");
    if (typed == null)
      throw new UsageException(
          "Cannot ask for a password while input or output is redirected. Set ETCDCTL_PASSWORD, or pass --user NAME:PASSWORD.");
    return new String(typed);
  }

  private Optional<OptionValue> given(String flag) {
    return OptionValue.of(flag, arguments, terminal);
  }

  private OptionValue given(String flag, String fallback) {
    return given(flag).orElse(new OptionValue(fallback, flag));
  }
}
