package dev.witan.cli;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.api.InvalidSettingException;
import dev.witan.api.Settings;
import dev.witan.member.MemberLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.Security;
import java.util.List;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** Exits 0 after an orderly stop, 1 if a member cannot start or fails, and 2 on a wrong flag. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    tuneJvm();
    int status = 1;
    try {
      status = run(List.of(arguments));
    } catch (UsageException | InvalidSettingException e) {
      System.err.println("witan: " + MemberLog.escape(String.valueOf(e.getMessage())));
      status = 2;
    } catch (RuntimeException | LinkageError e) {
      // Left uncaught, it would leave a half-started member's threads holding the process.
      LoggerFactory.getLogger(Main.class).error("Stopping after an unexpected error", e);
    }
    System.exit(status);
  }

  private static int run(List<String> arguments) {
    String first = arguments.isEmpty() ? "" : arguments.get(0);
    boolean dev = first.equals("dev");
    int flagsFrom = dev || first.equals("server") ? 1 : 0;
    ParseResult parsed =
        Syntax.parse(
            dev ? Syntax.dev() : Syntax.server(), arguments.subList(flagsFrom, arguments.size()));
    if (CommandLine.printHelpIfRequested(parsed)) return 0;

    var sources = new Sources(System.getenv(), System.getProperties());
    Settings settings = sources.settings(parsed);
    Logging.start(settings.logLevel(), dev);
    List<String> unknown = sources.unknownVariables();
    if (!unknown.isEmpty()) {
      LoggerFactory.getLogger(Main.class)
          .warn("Ignoring {}: no such setting. See witan --help.", String.join(", ", unknown));
    }
    return dev ? dev(DevCluster.of(parsed), settings) : Members.run(List.of(settings), () -> {});
  }

  private static int dev(DevCluster cluster, Settings shared) {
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
      LoggerFactory.getLogger(Main.class)
          .error("Cannot write {}. Pass a writable directory as --data-dir.", e.getMessage());
      return 1;
    }
  }

  /** Runs first, because the JDK reads each of these once. */
  private static void tuneJvm() {
    // A peer whose name moves to another address must be found again within seconds.
    Security.setProperty("networkaddress.cache.ttl", "1");
    Security.setProperty("networkaddress.cache.negative.ttl", "1");
    // Below 2, the JDK starts a thread for every asynchronous stage that a library runs.
    int parallelism = Math.max(2, Runtime.getRuntime().availableProcessors() - 1);
    System.getProperties()
        .putIfAbsent(
            "java.util.concurrent.ForkJoinPool.common.parallelism", String.valueOf(parallelism));
  }
}
