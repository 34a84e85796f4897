package dev.witan.cli;

import static dev.witan.cli.Syntax.option;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Splitter;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.ClientSettings;
import dev.witan.client.Connections;
import dev.witan.client.StepException;
import dev.witan.tls.TlsException;
import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.io.Console;
import java.util.List;
import java.util.Map;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** etcdctl's flags for reaching a cluster, which every command that calls one takes. */
final class ConnectionFlags {
  private static final String ENDPOINTS = "127.0.0.1:2379";
  private static final String TIMEOUT = "5s";

  /** The flags for the client's settings that name files. */
  private static final Map<String, String> FILES =
      Map.of("trusted-ca-file", "--cacert", "cert-file", "--cert", "key-file", "--key");

  private ConnectionFlags() {}

  static List<OptionSpec> options() {
    return List.of(
        option(
            "--endpoints",
            "URLS",
            "The members' client URLs, or host:port, with commas between. Default: " + ENDPOINTS),
        option("--cacert", "FILE", "The CAs of the members' certificates. Default: the JDK's"),
        option("--cert", "FILE", "The certificate to show, if the members ask for one."),
        option("--key", "FILE", "That certificate's private key."),
        option("--user", "NAME[:PASSWORD]", "Whom to log in as. A missing password is asked for."),
        option("--password", "PASSWORD", "The password. With it, all of --user is the name."),
        option("--command-timeout", "TIME", "How long one call may take. Default: " + TIMEOUT));
  }

  static ClientSettings settings(ParseResult arguments, Terminal terminal) {
    boolean tls = FILES.values().stream().anyMatch(arguments::hasMatchedOption);
    String endpoints =
        Splitter.on(',')
            .trimResults()
            .omitEmptyStrings()
            .splitToStream(arguments.matchedOptionValue("--endpoints", ENDPOINTS))
            .map(url -> url.contains("://") ? url : (tls ? "https://" : "http://") + url)
            .collect(joining(","));
    String timeout = arguments.matchedOptionValue("--command-timeout", TIMEOUT);
    Config config =
        entry("endpoints", endpoints, "--endpoints")
            .withFallback(entry("timeout", timeout, "--command-timeout"));
    for (Map.Entry<String, String> file : FILES.entrySet()) {
      String path = arguments.matchedOptionValue(file.getValue(), "");
      config = config.withFallback(entry(file.getKey(), path, file.getValue()));
    }
    return withUser(ClientSettings.of(config), arguments);
  }

  /** Connections that have yet to be opened. */
  static Connections connections(ClientSettings settings, int count) {
    try {
      return new Connections(settings, count, key -> FILES.getOrDefault(key, key));
    } catch (TlsException e) {
      throw new UsageException(requireNonNull(e.getMessage()));
    }
  }

  /** What failed, and which flag may mend it. */
  static String explain(StepException failure) {
    return (failure.getMessage() + " " + remedy(failure.error())).strip();
  }

  private static String remedy(RpcError error) {
    String message = error.message();
    if (message.contains("authentication failed")) return "Check --user and its password.";
    if (message.contains("user name is empty")) return "The cluster needs a login: pass --user.";
    if (message.contains("permission denied")) return "Pass a --user whose roles allow it.";
    if (message.contains("Connection refused"))
      return "Check --endpoints, and that the member runs.";
    if (error.code() == Code.DEADLINE_EXCEEDED)
      return "Check --endpoints and that the cluster has a leader, or raise --command-timeout.";
    if (message.startsWith("etcdserver:") || message.startsWith("witan:")) return "";
    return error.code() == Code.RESOURCE_EXHAUSTED
        ? ""
        : "Check --endpoints, with http or https, and for TLS --cacert, --cert and --key.";
  }

  private static ClientSettings withUser(ClientSettings settings, ParseResult arguments) {
    String user = arguments.matchedOptionValue("--user", "");
    boolean apart = arguments.hasMatchedOption("--password");
    if (user.isEmpty() && !apart) return settings;
    List<String> parts =
        apart
            ? List.of(user, arguments.matchedOptionValue("--password", ""))
            : Splitter.on(':').limit(2).splitToList(user);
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
          "Cannot ask for a password without a terminal. Pass --user NAME:PASSWORD, or --password.");
    return new String(typed);
  }

  /** The origin lets an error name the flag. */
  private static Config entry(String key, String value, String flag) {
    return ConfigValueFactory.fromAnyRef(value, flag).atKey(key);
  }
}
