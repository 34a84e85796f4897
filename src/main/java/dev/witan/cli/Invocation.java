package dev.witan.cli;

import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Json;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import dev.witan.cli.shell.UsageException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import picocli.CommandLine.Model.OptionSpec;

/** What a command line asks for. */
sealed interface Invocation {
  int run(Terminal terminal);

  record Run(CliCommand command, List<String> arguments) implements Invocation {
    @Override
    public int run(Terminal terminal) {
      return command.run(arguments, terminal);
    }
  }

  record Print(String text) implements Invocation {
    @Override
    public int run(Terminal terminal) {
      terminal.result(text);
      return Exit.OK;
    }
  }

  /** As with etcdctl, the flags that all clients share may come before the command's words. */
  static Invocation of(List<String> arguments) {
    var rest = new ArrayDeque<>(arguments);
    var words = new ArrayList<String>();
    var flags = new ArrayList<String>();
    boolean help = false;
    while (!rest.isEmpty()) {
      if (takeSharedFlag(rest, flags)) continue;
      String word = rest.remove();
      if (Set.of("help", "--help", "-h").contains(word)) {
        help = true;
        continue;
      }
      if (words.isEmpty() && (word.equals("version") || word.equals("--version")))
        return new Print(Syntax.version());
      // The command line that kubeadm writes for etcd begins with its flags.
      if (words.isEmpty() && flags.isEmpty() && word.startsWith("-")) break;
      if (!Commands.wordsAfter(words).contains(word)) throw unknown(words, word);
      words.add(word);
      CliCommand first = Commands.under(words).get(0);
      if (first.words().equals(words)) {
        flags.addAll(rest);
        return new Run(first, help ? List.of("--help") : flags);
      }
    }
    if (help || !words.isEmpty()) return new Print(Commands.overview(words));
    if (flags.isEmpty()) return new Run(Commands.SERVER, arguments);
    throw new UsageException("These flags need a command, such as status. See witan --help.");
  }

  static List<OptionSpec> sharedFlags() {
    return Stream.concat(ConnectionFlags.options().stream(), Json.options().stream()).toList();
  }

  private static boolean takeSharedFlag(Deque<String> from, List<String> to) {
    String word = from.element();
    String name = Syntax.flagName(word);
    Optional<OptionSpec> flag =
        sharedFlags().stream().filter(option -> List.of(option.names()).contains(name)).findAny();
    if (flag.isEmpty()) return false;
    to.add(from.remove());
    if (word.equals(name) && flag.get().arity().min() > 0 && !from.isEmpty()) to.add(from.remove());
    return true;
  }

  private static UsageException unknown(List<String> before, String word) {
    String path = String.join(" ", Stream.concat(Stream.of("witan"), before.stream()).toList());
    if (word.startsWith("-")) {
      // Its value may be a password.
      String flag = Syntax.flagName(word);
      return new UsageException("Put the command before %s. See %s --help.".formatted(flag, path));
    }
    Optional<String> guess =
        Syntax.nearest(word, Commands.wordsAfter(before), 2)
            .map(near -> path + " " + near)
            .or(() -> endingIn(word))
            .or(() -> inPlaceOfEtcdctls(word));
    return new UsageException(
        "Unknown command \"%s\".%s See %s --help."
            .formatted(word, guess.map(" Did you mean %s?"::formatted).orElse(""), path));
  }

  private static Optional<String> inPlaceOfEtcdctls(String word) {
    return switch (word) {
      case "endpoint" -> Optional.of("witan status");
      case "move-leader" -> Optional.of("witan member transfer-leadership");
      case "alarm", "auth", "compaction", "lease", "role", "txn", "user" ->
          Optional.of("etcdctl " + word);
      default -> Optional.empty();
    };
  }

  private static Optional<String> endingIn(String word) {
    return Commands.ALL.stream()
        .filter(command -> command.name().endsWith(" " + word))
        .map(command -> "witan " + command.name())
        .findFirst();
  }
}
