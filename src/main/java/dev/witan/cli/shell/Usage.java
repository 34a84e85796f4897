package dev.witan.cli.shell;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.Model.PositionalParamSpec;
import picocli.CommandLine.ParseResult;

/** Builds a command's syntax, with help that has the same parts for every command. */
public final class Usage {
  private final String name;
  private final List<String> operands;
  private final List<String> about = new ArrayList<>(List.of(""));
  private final List<OptionSpec> flags = new ArrayList<>();
  private final List<String> footer = new ArrayList<>(List.of("", "Examples:"));
  private final Map<Integer, String> exits =
      new TreeMap<>(Map.of(Exit.USAGE, "A wrong flag or argument"));

  /**
   * An operand in square brackets may be left out, and a last one such as [N...] repeated. One
   * named FILE or DIR completes as a path.
   */
  public Usage(String command, String... operands) {
    this.name = "witan " + command;
    this.operands = List.of(operands);
  }

  /** The operands that were given, which are as many as the synopsis allows. */
  public static List<String> operands(ParseResult arguments) {
    return arguments.matchedPositionalsSet().stream()
        .flatMap(given -> given.originalStringValues().stream())
        .toList();
  }

  public Usage about(String... lines) {
    about.addAll(List.of(lines));
    return this;
  }

  public Usage flags(OptionSpec... options) {
    return flags(List.of(options));
  }

  public Usage flags(List<OptionSpec> options) {
    flags.addAll(options);
    return this;
  }

  /** For a command that calls a cluster. It goes after the command's own flags. */
  public Usage asClient() {
    return flags(Json.options()).flags(ConnectionFlags.options());
  }

  public Usage examples(String... lines) {
    for (String line : lines) footer.add("  " + line);
    return this;
  }

  public Usage exit(int status, String meaning) {
    exits.put(status, meaning);
    return this;
  }

  public CommandLine syntax() {
    CommandLine command = Syntax.command(name, flags);
    CommandSpec spec = command.getCommandSpec();
    var synopsis = new StringBuilder(name);
    for (int i = 0; i < operands.size(); i++) {
      String operand = operands.get(i);
      synopsis.append(' ').append(operand);
      boolean repeats = operand.endsWith("...]");
      spec.addPositional(
          PositionalParamSpec.builder()
              .index(repeats ? i + "..*" : String.valueOf(i))
              .arity(operand.startsWith("[") ? "0..1" : "1")
              .required(!operand.startsWith("["))
              .paramLabel(operand.replaceAll("[\\[\\]]", ""))
              .type(repeats ? String[].class : String.class)
              .hidden(true)
              .build());
    }
    var last = new ArrayList<>(footer);
    last.addAll(List.of("", "Exit status:"));
    exits.forEach((status, meaning) -> last.add("  %-4s %s".formatted(status, meaning)));
    spec.usageMessage()
        .customSynopsis(synopsis + " [FLAGS]")
        .description(literal(about))
        .footer(literal(last));
    return command;
  }

  /** Picocli takes each line for a format. */
  private static String[] literal(List<String> lines) {
    return lines.stream().map(line -> line.replace("%", "%%")).toArray(String[]::new);
  }
}
