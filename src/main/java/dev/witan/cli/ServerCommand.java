package dev.witan.cli;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.api.Settings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** {@code witan server} and {@code witan dev}, which run members until they are stopped. */
final class ServerCommand {
  private ServerCommand() {}

  static CommandLine serverSyntax() {
    CommandLine command = Syntax.command("witan", Flag.ALL.stream().map(Flag::option).toList());
    command
        .getCommandSpec()
        .usageMessage()
        .customSynopsis("witan [server] [FLAGS]")
        .description("%nWitan is a replicated coordination store that speaks etcd's v3 protocol.")
        .footer(
            "%nA flag such as --data-dir may also be given as, in falling order of precedence,"
                + " WITAN_DATA_DIR, ETCD_DATA_DIR, -Dwitan.data-dir in JAVA_OPTS, or"
                + " witan.data-dir in the HOCON file named by%n-Dconfig.file.");
    return command;
  }

  static CommandLine devSyntax() {
    CommandLine command = Syntax.command("witan dev", DevCluster.options());
    command
        .getCommandSpec()
        .usageMessage()
        .customSynopsis("witan dev [FLAGS]")
        .description("%nRun a cluster on localhost in one process, and print its endpoints.");
    return command;
  }

  static int server(ParseResult parsed) {
    return Members.run(List.of(settings(parsed, false)), () -> {});
  }

  /** Reads the members' settings, and starts the log that they ask for. */
  private static Settings settings(ParseResult parsed, boolean nameMembers) {
    var sources = new Sources(System.getenv(), System.getProperties());
    Settings settings = sources.settings(parsed);
    Logging.start(settings.logLevel(), nameMembers);
    List<String> unknown = sources.unknownVariables();
    if (!unknown.isEmpty()) {
      LoggerFactory.getLogger(ServerCommand.class)
          .warn("Ignoring {}: no such setting. See witan --help.", String.join(", ", unknown));
    }
    return settings;
  }

  static int dev(ParseResult parsed) {
    Settings shared = settings(parsed, true);
    DevCluster cluster = DevCluster.of(parsed);
    boolean temporary = shared.toConfig().getString("witan.data-dir").isBlank();
    try {
      Path root = temporary ? Files.createTempDirectory("witan-dev-") : shared.dataDir();
      try {
        return Members.run(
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
