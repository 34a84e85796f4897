package dev.witan.cli;

import com.google.protobuf.util.JsonFormat;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Logging;
import dev.witan.cli.shell.Terminal;
import dev.witan.client.grpc.ClientSystem;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.store.StoreRecord;
import java.security.Security;
import java.util.List;
import java.util.logging.LogManager;
import org.slf4j.LoggerFactory;

/** Runs the command that the first argument names, or else a member. */
public final class Main {
  private Main() {}

  public static void main(String[] arguments) {
    tuneJvm();
    // The other cores are idle while this thread reads the command line.
    var preloading = new Thread(Main::preload, "witan-preload");
    preloading.setDaemon(true);
    preloading.start();
    int status = Exit.FAILED;
    try {
      Terminal terminal = Terminal.ofProcess();
      status = Exit.of(terminal, () -> run(List.of(arguments), terminal));
    } catch (RuntimeException | LinkageError e) {
      // Left uncaught, it would leave a half-started member's threads holding the process.
      LoggerFactory.getLogger(Main.class).error("Stopping after an unexpected error", e);
    }
    System.exit(status);
  }

  private static int run(List<String> arguments, Terminal terminal) {
    Invocation invocation = Invocation.of(arguments);
    if (invocation instanceof Invocation.Run run && !run.command().runsMembers()) {
      Logging.start();
      // gRPC would log, with a stack trace, failures that the command reports anyway.
      LogManager.getLogManager().reset();
    }
    return invocation.run(terminal);
  }

  /** What every command but the help needs. None of it logs, which has yet to be set up. */
  private static void preload() {
    ClientSystem.preload();
    var unused =
        List.of(PutRequest.getDescriptor(), StoreRecord.getDescriptor(), JsonFormat.printer());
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
    // Netty's events for Flight Recorder take a tenth of a second to set up.
    for (String netty : List.of("io.netty", "io.grpc.netty.shaded.io.netty"))
      System.getProperties().putIfAbsent(netty + ".jfr.enabled", "false");
  }
}
