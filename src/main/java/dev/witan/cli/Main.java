package dev.witan.cli;

import dev.witan.api.InvalidSettingException;
import dev.witan.member.MemberLog;
import java.security.Security;
import java.util.List;
import java.util.function.ToIntBiFunction;
import java.util.function.ToIntFunction;
import java.util.logging.LogManager;
import org.slf4j.LoggerFactory;
import org.slf4j.event.Level;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** Runs the command that the first argument names, or else a member. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    tuneJvm();
    int status = Exit.FAILED;
    try {
      status = run(List.of(arguments));
    } catch (UsageException | InvalidSettingException e) {
      System.err.println("witan: " + MemberLog.escape(String.valueOf(e.getMessage())));
      status = Exit.USAGE;
    } catch (RuntimeException | LinkageError e) {
      // Left uncaught, it would leave a half-started member's threads holding the process.
      LoggerFactory.getLogger(Main.class).error("Stopping after an unexpected error", e);
    }
    System.exit(status);
  }

  private static int run(List<String> arguments) {
    List<String> rest = arguments.stream().skip(1).toList();
    return switch (arguments.isEmpty() ? "" : arguments.get(0)) {
      case "server" -> run(ServerCommand.serverSyntax(), rest, ServerCommand::server);
      case "dev" -> run(ServerCommand.devSyntax(), rest, ServerCommand::dev);
      case "bench" -> run(BenchFlags.syntax(), rest, client(BenchCommand::run));
      default -> run(ServerCommand.serverSyntax(), arguments, ServerCommand::server);
    };
  }

  private static int run(
      CommandLine syntax, List<String> arguments, ToIntFunction<ParseResult> command) {
    ParseResult parsed = Syntax.parse(syntax, arguments);
    return CommandLine.printHelpIfRequested(parsed) ? Exit.OK : command.applyAsInt(parsed);
  }

  /** A command that calls a cluster, and speaks to its user and not to a log. */
  private static ToIntFunction<ParseResult> client(ToIntBiFunction<ParseResult, Terminal> command) {
    return parsed -> {
      Logging.start(Level.WARN, false);
      // gRPC would log, with a stack trace, failures that the command reports anyway.
      LogManager.getLogManager().reset();
      return command.applyAsInt(parsed, Terminal.ofProcess());
    };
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
