package dev.witan.cli.snapshot;

import static java.util.Objects.requireNonNull;

import dev.witan.backup.BackupException;
import dev.witan.backup.BackupFile;
import dev.witan.backup.BackupFolder;
import dev.witan.backup.BackupProgress;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.Usage;
import dev.witan.cli.shell.UsageException;
import dev.witan.cli.shell.Words;
import dev.witan.journal.StorageException;
import dev.witan.member.start.MemberException;
import dev.witan.store.Alarms;
import dev.witan.wire.etcd.AlarmType;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.concurrent.CancellationException;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** What the snapshot commands share: progress, Ctrl-C, and how a failure ends them. */
final class SnapshotWork implements BackupProgress {
  interface Task {
    void run(SnapshotWork work) throws BackupException, StorageException, MemberException;
  }

  private final Terminal terminal;
  private volatile boolean stopped;
  private volatile Runnable unblock = () -> {};
  private String shownStage = "";
  private long shownMiB;

  private SnapshotWork(Terminal terminal) {
    this.terminal = terminal;
  }

  static int run(Terminal terminal, Task task) {
    var work = new SnapshotWork(terminal);
    terminal.onStop(work::stop, "Stopped before the clean-up. Delete what was half written.");
    try {
      task.run(work);
      return Exit.OK;
    } catch (CancellationException e) {
      terminal.note("Interrupted. Nothing was changed.");
      return Exit.INTERRUPTED;
    } catch (BackupException | StorageException | MemberException e) {
      terminal.note(requireNonNull(e.getMessage()));
      return Exit.FAILED;
    }
  }

  static OptionSpec skipHashCheck() {
    return Syntax.toggle(
        "--skip-hash-check",
        "Take a database that was copied from etcd's data directory, and so has no checksum. One that has is still checked.");
  }

  static Path path(String what, String text) {
    if (text.isBlank()) throw new UsageException(what + " is empty. Give a path.");
    try {
      return Path.of(text);
    } catch (InvalidPathException e) {
      throw new UsageException(
          "%s is no path here: %s. Choose another, or set a UTF-8 locale."
              .formatted(what, e.getReason()));
    }
  }

  /** The backup that the operand names, or the newest in that folder. */
  BackupFile read(ParseResult arguments) throws BackupException {
    Path given = path("FILE", Usage.operands(arguments).get(0));
    BackupFile backup =
        BackupFile.read(
            Files.isDirectory(given) ? new BackupFolder(given).newest() : given,
            Syntax.isOn(arguments, "--skip-hash-check"),
            this);
    backup.warnings().forEach(terminal::note);
    if (Alarms.isRaised(backup.contents().start().getAlarmsList(), AlarmType.CORRUPT))
      terminal.note(
          "The cluster had a CORRUPT alarm when this backup was taken. Prefer an earlier one, or one of a member that was sound.");
    return backup;
  }

  /** A signal runs the action, so that a wait for the network ends. */
  void whenStopped(Runnable action) {
    unblock = action;
    requireWanted();
  }

  void requireWanted() {
    if (stopped) throw new CancellationException();
  }

  @Override
  public void at(String stage, long bytes, long total) {
    requireWanted();
    if (stage.equals(shownStage) && bytes >> 20 == shownMiB && bytes != total) return;
    shownStage = stage;
    shownMiB = bytes >> 20;
    terminal.progress(
        total == 0
            ? "%s: %d MiB".formatted(stage, shownMiB)
            : "%s: %d%% of %s"
                .formatted(stage, Math.min(100, 100 * bytes / total), Words.bytes(total)));
  }

  private void stop() {
    stopped = true;
    unblock.run();
  }
}
