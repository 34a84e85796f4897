package dev.witan.cli.shell;

import static java.util.Comparator.comparingInt;

import com.google.common.base.Strings;
import dev.witan.wire.Release;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine;
import picocli.CommandLine.MissingParameterException;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ParseResult;
import picocli.CommandLine.UnmatchedArgumentException;

/** The commands' flags and help, and the wording of mistakes in them. */
public final class Syntax {
  private Syntax() {}

  public static ParseResult parse(CommandLine command, List<String> arguments) {
    String help = command.getCommandName() + " --help";
    boolean takesOperands = !command.getCommandSpec().positionalParameters().isEmpty();
    try {
      return command.parseArgs(arguments.toArray(String[]::new));
    } catch (UnmatchedArgumentException e) {
      String first = e.getUnmatched().get(0);
      if (!first.startsWith("-")) {
        String remedy =
            takesOperands
                ? "Leave it out, or put its flag before it"
                : "Put the command first, then only flags";
        throw new UsageException(
            "Unexpected argument \"%s\". %s; see %s.".formatted(first, remedy, help));
      }
      String typed = flagName(first);
      List<String> flags =
          command.getCommandSpec().options().stream().map(OptionSpec::longestName).toList();
      String otherwise =
          takesOperands
              ? " If it is not meant as one, put -- before it, and all flags before that."
              : "";
      String guess =
          nearest(typed, flags, Math.min(3, typed.length() - 1))
              .map(" Did you mean %s?"::formatted)
              .orElse(otherwise);
      throw new UsageException("Unknown flag %s.%s See %s.".formatted(typed, guess, help));
    } catch (MissingParameterException e) {
      ArgSpec missing = e.getMissing().get(0);
      if (!(missing instanceof OptionSpec option))
        throw new UsageException("%s is missing. See %s.".formatted(missing.paramLabel(), help));
      String flag = option.longestName();
      throw new UsageException("%s needs a value. Write it as %s=VALUE.".formatted(flag, flag));
    } catch (ParameterException e) {
      throw new UsageException("%s. See %s.".formatted(e.getMessage(), help));
    }
  }

  /** A flag whose value stays text, so that the command words any complaint about it. */
  public static OptionSpec option(String name, String label, String description) {
    return OptionSpec.builder(name)
        .type(String.class)
        .paramLabel(label)
        .description(description)
        .build();
  }

  /** A flag without a value, though {@code --flag=false} turns it off, as in etcdctl. */
  public static OptionSpec toggle(String name, String description) {
    return OptionSpec.builder(name).description(description).build();
  }

  public static OptionSpec hidden(OptionSpec option) {
    return option.toBuilder().hidden(true).build();
  }

  public static boolean isOn(ParseResult arguments, String toggle) {
    return arguments.matchedOptionValue(toggle, false);
  }

  /** The word that was likely meant, if one differs in at most so many characters. */
  public static Optional<String> nearest(String typed, List<String> words, int within) {
    return words.stream()
        .min(comparingInt(word -> difference(typed, word)))
        .filter(word -> difference(typed, word) <= within);
  }

  public static String version() {
    return "witan " + Release.VERSION;
  }

  /** Drops the value of {@code --flag=value}. */
  public static String flagName(String word) {
    return word.replaceFirst("(?s)=.*", "");
  }

  /** How many characters lie between what two words share at their starts and at their ends. */
  private static int difference(String a, String b) {
    int shared = Strings.commonPrefix(a, b).length() + Strings.commonSuffix(a, b).length();
    return Math.max(a.length(), b.length()) - shared;
  }

  public static CommandLine command(String name, List<OptionSpec> options) {
    CommandSpec spec = CommandSpec.create().name(name).interpolateVariables(false);
    options.forEach(spec::addOption);
    spec.addOption(
        OptionSpec.builder("-h", "--help").usageHelp(true).description("Print this help.").build());
    spec.addOption(
        OptionSpec.builder("--version")
            .versionHelp(true)
            .description("Print the version.")
            .build());
    spec.usageMessage().width(100).sortOptions(false).optionListHeading("%nFlags:%n");
    // As in etcd, the last of a repeated flag wins and a value may begin with @.
    spec.parser()
        .overwrittenOptionsAllowed(true)
        .expandAtFiles(false)
        .posixClusteredShortOptionsAllowed(false);
    return new CommandLine(spec);
  }
}
