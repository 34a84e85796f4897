package dev.witan.cli.server;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.api.Settings;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Logging;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParseResult;

/** {@code witan server} and {@code witan dev}, which run members until they are stopped. */
public final class ServerCommand {
  private ServerCommand() {}

  public static CommandLine serverSyntax() {
    CommandLine command =
        new Usage("server")
            .about(
                "Run one member of a cluster. It takes etcd's flags, variables and YAML file. A flag of",
                "etcd's that is not listed is ignored with a line in the log, or refused if that is unsafe.",
                "",
                "A flag such as --data-dir may also be given as, in falling order of precedence,",
                "WITAN_DATA_DIR, a key in --config-file or else ETCD_DATA_DIR, -Dwitan.data-dir in",
                "JAVA_OPTS, or witan.data-dir in the HOCON file named by -Dconfig.file.")
            .flags(
                Syntax.option(
                    "--" + SettingSources.CONFIG_FILE,
                    "FILE",
                    "A YAML file of settings, as etcd reads it. With it, ETCD_* variables are ignored."))
            .flags(Flag.ALL.stream().map(Flag::option).toList())
            .flags(EtcdFlag.ALL.stream().map(EtcdFlag::option).toList())
            .examples(
                "witan server",
                "witan server --name m1 --listen-client-urls http://10.0.0.1:2379 \\",
                "  --listen-peer-urls http://10.0.0.1:2380",
                "witan server --name m2 --listen-client-urls http://10.0.0.2:2379 \\",
                "  --listen-peer-urls http://10.0.0.2:2380 --join http://10.0.0.1:2379",
                "witan server --config-file /etc/etcd/etcd.yaml --data-dir /var/lib/witan")
            .exit(Exit.OK, "Stopped in order, or removed from its cluster")
            .exit(Exit.FAILED, "Could not start, or failed")
            .syntax();
    command.getCommandSpec().preprocessor(ServerCommand::addSecondDashes);
    return command;
  }

  /** Go takes -name for --name. Returns false, so that picocli goes on to parse. */
  private static boolean addSecondDashes(
      List<String> arguments,
      CommandSpec command,
      @Nullable ArgSpec none,
      Map<String, Object> info) {
    arguments.replaceAll(
        word -> command.optionsMap().containsKey("-" + Syntax.flagName(word)) ? "-" + word : word);
    return false;
  }

  public static CommandLine devSyntax() {
    return new Usage("dev")
        .about("Run a cluster on localhost in one process, and print its endpoints.")
        .flags(DevCluster.options())
        .examples(
            "witan dev",
            "witan dev --members 1 --data-dir ./data",
            "witan dev --client-ports 4001,4002,4003 --peer-ports 5001,5002,5003")
        .exit(Exit.OK, "Stopped in order")
        .exit(Exit.FAILED, "Could not start, or failed")
        .syntax();
  }

  public static int server(ParseResult parsed, Terminal terminal) {
    Settings settings;
    try {
      settings = settings(parsed, false);
    } catch (SrvFounders.LookupException e) {
      terminal.note(String.valueOf(e.getMessage()));
      return Exit.FAILED;
    }
    bypassedData(settings).ifPresent(LoggerFactory.getLogger(ServerCommand.class)::warn);
    return RunningMembers.run(List.of(settings), Systemd::notifyReady);
  }

  /** etcd's command, run where etcd ran, would otherwise seem to have lost the data. */
  static Optional<String> bypassedData(Settings settings) {
    if (settings.isSet("data-dir")) return Optional.empty();
    Path etcdDir = Path.of(settings.name() + ".etcd");
    if (!Files.isDirectory(etcdDir.resolve("member"))) return Optional.empty();
    return Optional.of(
        "Using %s, and not etcd's data in %s. To bring that over, see witan snapshot restore --help."
            .formatted(settings.dataDir(), etcdDir));
  }

  /** Reads the members' settings, and starts the log that they ask for. */
  public static Settings settings(ParseResult parsed, boolean nameMembers) {
    SettingSources.Reading reading =
        new SettingSources(System.getenv(), System.getProperties()).read(parsed);
    Logging.start(reading.settings().logging(), nameMembers);
    Logger log = LoggerFactory.getLogger(ServerCommand.class);
    reading.notes().forEach(log::info);
    reading.warnings().forEach(log::warn);
    return reading.settings();
  }

  public static int dev(ParseResult parsed) {
    Settings shared = settings(parsed, true);
    DevCluster cluster = DevCluster.of(parsed);
    boolean temporary = shared.toConfig().getString("witan.data-dir").isBlank();
    try {
      Path root = temporary ? Files.createTempDirectory("witan-dev-") : shared.dataDir();
      try {
        return RunningMembers.run(
            cluster.members(shared, root),
            () -> System.out.println(cluster.banner(shared.security().clientTls())));
      } finally {
        if (temporary) MoreFiles.deleteRecursively(root, RecursiveDeleteOption.ALLOW_INSECURE);
      }
    } catch (IOException e) {
      LoggerFactory.getLogger(ServerCommand.class)
          .error("Cannot write {}. Pass a writable directory as --data-dir.", e.getMessage());
      return Exit.FAILED;
    }
  }
}
