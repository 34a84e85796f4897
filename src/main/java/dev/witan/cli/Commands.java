package dev.witan.cli;

import static java.util.stream.Collectors.joining;

import java.util.List;

/** Every command. Dispatch, the overview, guesses at typos and completion all derive from here. */
final class Commands {
  static final Command SERVER =
      new Command(
          "server",
          "Run one member. The word may be left out",
          ServerCommand::serverSyntax,
          (arguments, terminal) -> ServerCommand.server(arguments));

  static final List<Command> ALL =
      List.of(
          SERVER,
          new Command(
              "dev",
              "Run a local cluster in one process",
              ServerCommand::devSyntax,
              (arguments, terminal) -> ServerCommand.dev(arguments)),
          new Command(
              "status", "Show how the cluster is", StatusCommand::syntax, StatusCommand::run),
          new Command("get", "Read keys", KeyFlags::get, KeyCommands::get),
          new Command("put", "Write a key", KeyFlags::put, KeyCommands::put),
          new Command("del", "Delete keys", KeyFlags::del, KeyCommands::del),
          new Command(
              "watch", "Print changes to keys as they happen", KeyFlags::watch, WatchCommand::run),
          new Command("member list", "List the members", MemberFlags::list, MemberList::run),
          new Command(
              "member add",
              "Add a member, and print how to start it",
              MemberFlags::add,
              MemberCommands.of(MemberCommands::add)),
          new Command(
              "member promote",
              "Make a learner a voter",
              MemberFlags::promote,
              MemberCommands.of(MemberCommands::promote)),
          new Command(
              "member remove",
              "Remove a member, running or dead",
              MemberFlags::remove,
              MemberCommands.of(MemberCommands::remove)),
          new Command(
              "member leave",
              "Have a running member leave",
              MemberFlags::leave,
              MemberCommands.of(MemberCommands::leave)),
          new Command(
              "member transfer-leadership",
              "Make another voter the leader",
              MemberFlags::transfer,
              MemberCommands.of(MemberCommands::transfer)),
          new Command("snapshot save", "Save a backup", SnapshotSave::syntax, SnapshotSave::run),
          new Command(
              "snapshot status",
              "Check a backup, and say what it holds",
              SnapshotStatus::syntax,
              SnapshotStatus::run),
          new Command(
              "snapshot restore",
              "Make a new cluster's data from a backup of Witan or etcd",
              SnapshotRestore::syntax,
              SnapshotRestore::run),
          new Command("bench", "Measure Witan or etcd", BenchFlags::syntax, BenchCommand::run),
          new Command(
              "completion",
              "Print a script that completes commands in a shell",
              Completion::syntax,
              Completion::run));

  private Commands() {}

  /** The commands whose names begin with these words. */
  static List<Command> under(List<String> words) {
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
