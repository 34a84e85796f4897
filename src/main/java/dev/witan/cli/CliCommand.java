package dev.witan.cli;

import dev.witan.cli.shell.Exit;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.Terminal;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.ToIntBiFunction;
import picocli.CommandLine;
import picocli.CommandLine.ParseResult;

/** A row of {@link Commands}. Its name is one word, or two such as {@code member add}. */
record CliCommand(
    String name,
    String summary,
    Supplier<CommandLine> syntax,
    ToIntBiFunction<ParseResult, Terminal> action) {

  List<String> words() {
    return List.of(name.split(" "));
  }

  /** Such a command writes a log, where the others speak to their user. */
  boolean runsMembers() {
    return name.equals("server") || name.equals("dev");
  }

  int run(List<String> arguments, Terminal terminal) {
    CommandLine line = syntax.get().setCommandName("witan " + name);
    ParseResult parsed = Syntax.parse(line, arguments);
    if (parsed.isUsageHelpRequested()) {
      terminal.result(line.getUsageMessage(CommandLine.Help.Ansi.OFF).stripTrailing());
    } else if (parsed.isVersionHelpRequested()) {
      terminal.result(Syntax.version());
    } else {
      return action.applyAsInt(parsed, terminal);
    }
    return Exit.OK;
  }
}
