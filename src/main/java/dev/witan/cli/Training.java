package dev.witan.cli;

import com.google.common.base.Splitter;
import dev.witan.api.Settings;
import dev.witan.cli.server.ServerCommand;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import dev.witan.server.Server;
import dev.witan.server.StartupException;
import java.util.List;

/**
 * Does once what members and commands do, so that the launcher can archive the classes which that
 * loads. It keeps to its working directory, and opens only Unix sockets there.
 */
public final class Training {
  private static final List<String> COMMANDS =
      List.of("put a b", "get a", "del a", "status", "member list", "snapshot save backup.db");

  private Training() {}

  public static void main(String[] arguments) throws StartupException {
    try (Server first = Server.start(member("m1", "--initial-cluster-state=new"));
        Server second = Server.start(member("m2", "--join=unix://m1.sock"))) {
      first.ready().thenCompose(led -> second.ready()).toCompletableFuture().join();
      Terminal terminal = Terminal.ofProcess();
      for (String command : COMMANDS) run(command + " --endpoints=unix://m1.sock", terminal);
      run("get a --endpoints=unixs://m1.tls --insecure-skip-tls-verify", terminal);
    }
    System.exit(Exit.OK);
  }

  private static void run(String line, Terminal terminal) {
    int status =
        Exit.of(terminal, () -> Invocation.of(Splitter.on(' ').splitToList(line)).run(terminal));
    if (status != Exit.OK) System.exit(status);
  }

  private static Settings member(String name, String entry) {
    return ServerCommand.settings(
        Syntax.parse(
            ServerCommand.serverSyntax(),
            List.of(
                "--name=" + name,
                "--listen-client-urls=unix://%s.sock,unixs://%1$s.tls".formatted(name),
                "--listen-peer-urls=unix://%s.peer".formatted(name),
                entry,
                "--auto-tls")),
        false);
  }
}
