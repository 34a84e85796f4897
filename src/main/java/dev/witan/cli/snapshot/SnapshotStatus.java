package dev.witan.cli.snapshot;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** {@code witan snapshot status}: reads a backup as a restore would, and writes nothing. */
public final class SnapshotStatus {
  private SnapshotStatus() {}

  public static CommandLine syntax() {
    return new Usage("snapshot status", "FILE")
        .about(
            "Check a backup of Witan or etcd from end to end, and say what it holds.",
            "A folder stands for the newest backup that snapshot save put there.")
        .flags(SnapshotWork.skipHashCheck())
        .flags(Json.options())
        .examples("witan snapshot status backup.db", "witan snapshot status /backups --json")
        .exit(Exit.OK, "It can be restored")
        .exit(Exit.FAILED, "It is missing, cut short or damaged")
        .exit(Exit.INTERRUPTED, "Interrupted")
        .syntax();
  }

  public static int run(ParseResult arguments, Terminal terminal) {
    boolean json = Json.isWanted(arguments, terminal);
    return SnapshotWork.run(
        terminal,
        work -> {
          SnapshotReport report = new SnapshotReport(work.read(arguments));
          terminal.result(json ? report.json().toString() : report.text());
        });
  }
}
