package dev.witan.cli.server;

import static java.util.Objects.requireNonNull;

import dev.witan.api.Settings;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Logging;
import dev.witan.cli.shell.Signals;
import dev.witan.memory.HeapShares;
import dev.witan.server.Server;
import dev.witan.server.StartupException;
import dev.witan.store.machine.MachineCatalog;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** Runs this process's members until a signal comes, one fails, or all have stopped. */
final class RunningMembers {
  private static final Logger log = LoggerFactory.getLogger(RunningMembers.class);

  private final CompletableFuture<Boolean> over = new CompletableFuture<>();
  private final AtomicBoolean failed = new AtomicBoolean();
  private final AtomicInteger remaining;

  private RunningMembers(int count) {
    remaining = new AtomicInteger(count);
  }

  /** Blocks, and returns the exit status. {@code onReady} runs once every member has a leader. */
  static int run(List<Settings> settings, Runnable onReady) {
    return new RunningMembers(settings.size()).serve(settings, onReady);
  }

  private int serve(List<Settings> settings, Runnable onReady) {
    Signals.onStop(() -> over.complete(true));
    var sharing =
        new Server.TestHooks() {
          @Override
          public HeapShares heap() {
            return new HeapShares(HeapShares.ofThisJvm().heapBytes() / settings.size());
          }
        };
    var servers = new ArrayList<Server>();
    try {
      for (Settings member : settings) {
        if (over.isDone()) break;
        MDC.put(Logging.MEMBER, member.name());
        Server server = Server.start(member, MachineCatalog.EMPTY, sharing);
        servers.add(server);
        server.exited().thenAccept(exit -> onExit(member.name(), exit));
      }
      for (Server server : servers) {
        // A member that stops before it is ready says why through its exit.
        CompletableFuture.anyOf(server.ready().toCompletableFuture(), over)
            .exceptionallyCompose(stopped -> CompletableFuture.anyOf(over))
            .join();
      }
      if (!over.isDone()) onReady.run();
      over.join();
    } catch (StartupException e) {
      report(new Server.Exit(!e.isRemoved(), requireNonNull(e.getMessage())));
    } finally {
      MDC.remove(Logging.MEMBER);
      servers.forEach(Server::close);
    }
    return failed.get() ? Exit.FAILED : Exit.OK;
  }

  private void onExit(String name, Server.Exit exit) {
    MDC.put(Logging.MEMBER, name);
    report(exit);
    MDC.remove(Logging.MEMBER);
    if (remaining.decrementAndGet() == 0 || exit.failed()) over.complete(true);
  }

  private void report(Server.Exit exit) {
    if (exit.failed()) {
      log.error("{}", exit.message());
      failed.set(true);
    } else if (!exit.message().isEmpty()) {
      log.warn("{}", exit.message());
    }
  }
}
