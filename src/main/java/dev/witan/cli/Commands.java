package dev.witan.cli;

import static java.util.stream.Collectors.joining;

import dev.witan.cli.bench.BenchCommand;
import dev.witan.cli.bench.BenchFlags;
import dev.witan.cli.cluster.MemberCommands;
import dev.witan.cli.cluster.MemberFlags;
import dev.witan.cli.cluster.MemberList;
import dev.witan.cli.cluster.StatusCommand;
import dev.witan.cli.kv.KeyCommands;
import dev.witan.cli.kv.KeyFlags;
import dev.witan.cli.kv.WatchCommand;
import dev.witan.cli.machine.MachineCommands;
import dev.witan.cli.machine.MachineFlags;
import dev.witan.cli.server.ServerCommand;
import dev.witan.cli.snapshot.SnapshotRestore;
import dev.witan.cli.snapshot.SnapshotSave;
import dev.witan.cli.snapshot.SnapshotStatus;
import java.util.List;

/** Every command. Dispatch, the overview, guesses at typos and completion all derive from here. */
final class Commands {
  static final CliCommand SERVER =
      new CliCommand(
          "server",
          "Run one member. The word may be left out",
          ServerCommand::serverSyntax,
          ServerCommand::server);

  static final List<CliCommand> ALL =
      List.of(
          SERVER,
          new CliCommand(
              "dev",
              "Run a local cluster in one process",
              ServerCommand::devSyntax,
              (arguments, terminal) -> ServerCommand.dev(arguments)),
          new CliCommand(
              "status", "Show how the cluster is", StatusCommand::syntax, StatusCommand::run),
          new CliCommand("get", "Read keys", KeyFlags::get, KeyCommands::get),
          new CliCommand("put", "Write a key", KeyFlags::put, KeyCommands::put),
          new CliCommand("del", "Delete keys", KeyFlags::del, KeyCommands::del),
          new CliCommand(
              "watch", "Print changes to keys as they happen", KeyFlags::watch, WatchCommand::run),
          new CliCommand("member list", "List the members", MemberFlags::list, MemberList::run),
          new CliCommand(
              "member add",
              "Add a member, and print how to start it",
              MemberFlags::add,
              MemberCommands.of(MemberCommands::add)),
          new CliCommand(
              "member promote",
              "Make a learner a voter",
              MemberFlags::promote,
              MemberCommands.of(MemberCommands::promote)),
          new CliCommand(
              "member remove",
              "Remove a member, running or dead",
              MemberFlags::remove,
              MemberCommands.of(MemberCommands::remove)),
          new CliCommand(
              "member leave",
              "Have a running member leave",
              MemberFlags::leave,
              MemberCommands.of(MemberCommands::leave)),
          new CliCommand(
              "member transfer-leadership",
              "Make another voter the leader",
              MemberFlags::transfer,
              MemberCommands.of(MemberCommands::transfer)),
          new CliCommand(
              "machine list",
              "List entity types, state machines and topics",
              MachineFlags::list,
              MachineCommands.of(MachineCommands::list)),
          new CliCommand(
              "machine inspect",
              "Show a type's ids and kept failures, or one entity",
              MachineFlags::inspect,
              MachineCommands.of(MachineCommands::inspect)),
          new CliCommand(
              "machine retire",
              "Delete a machine's data, so that its code can go",
              MachineFlags::retire,
              MachineCommands.of(MachineCommands::retire)),
          new CliCommand(
              "machine retry",
              "Run kept failures again",
              MachineFlags::retry,
              MachineCommands.of(MachineCommands::retry)),
          new CliCommand(
              "machine discard",
              "Delete kept failures",
              MachineFlags::discard,
              MachineCommands.of(MachineCommands::discard)),
          new CliCommand(
              "machine unsubscribe",
              "Forget a topic's named subscriber",
              MachineFlags::unsubscribe,
              MachineCommands.of(MachineCommands::unsubscribe)),
          new CliCommand(
              "machine set-clock",
              "Move the log's time forward to a member's clock",
              MachineFlags::setClock,
              MachineCommands.of(MachineCommands::setClock)),
          new CliCommand("snapshot save", "Save a backup", SnapshotSave::syntax, SnapshotSave::run),
          new CliCommand(
              "snapshot status",
              "Check a backup, and say what it holds",
              SnapshotStatus::syntax,
              SnapshotStatus::run),
          new CliCommand(
              "snapshot restore",
              "Make a new cluster's data from a backup of Witan or etcd",
              SnapshotRestore::syntax,
              SnapshotRestore::run),
          new CliCommand("bench", "Measure Witan or etcd", BenchFlags::syntax, BenchCommand::run),
          new CliCommand(
              "completion",
              "Print a script that completes commands in a shell",
              Completion::syntax,
              Completion::run));

  private Commands() {}

  /** The commands whose names begin with these words. */
  static List<CliCommand> under(List<String> words) {
    return ALL.stream()
        .filter(command -> command.words().size() >= words.size())
        .filter(command -> command.words().subList(0, words.size()).equals(words))
        .toList();
  }

  /** What may be typed after these words. */
  static List<String> wordsAfter(List<String> words) {
    return under(words).stream()
        .flatMap(command -> command.words().stream().skip(words.size()).limit(1))
        .distinct()
        .toList();
  }

  /** The help of witan itself, or of a first word that several commands share. */
  static String overview(List<String> words) {
    int width = under(words).stream().mapToInt(row -> row.name().length()).max().orElseThrow();
    String rows =
        under(words).stream()
            .map(row -> ("  %-" + width + "s  %s").formatted(row.name(), row.summary()))
            .collect(joining("\n"));
    if (!words.isEmpty()) {
      return """
          Usage: witan %1$s COMMAND [FLAGS]

          Commands:
          %2$s

          For a command's flags and examples: witan %1$s COMMAND --help"""
          .formatted(words.get(0), rows);
    }
    return """
        Usage: witan COMMAND [FLAGS]

        Witan is a replicated coordination store that speaks etcd's v3 protocol.

        Commands:
        %s

        Examples:
          witan dev
          witan put greeting hello
          witan get greeting
          witan status --endpoints https://m1:2379 --cacert ca.crt

        For a command's flags and examples: witan COMMAND --help, as in witan server --help"""
        .formatted(rows);
  }
}
