package dev.witan.cli;

import dev.witan.released.Baseline;
import java.io.IOException;
import java.util.ArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

class ReleasedCommandsTest {
  @Test
  void everyCommandStillTakesWhatItTook() throws IOException {
    Baseline.of("commands").check(Commands.ALL.stream().flatMap(ReleasedCommandsTest::promises));
  }

  /** A line for each form that is accepted, so that to accept more breaks nothing. */
  private static Stream<String> promises(CliCommand command) {
    CommandSpec syntax = command.syntax().get().getCommandSpec();
    var facts = new ArrayList<String>();
    for (OptionSpec flag : syntax.options()) {
      for (String name : flag.names()) {
        if (flag.arity().min() == 0) facts.add(name);
        if (flag.arity().max() > 0) facts.add(name + " VALUE");
      }
    }
    int needed = (int) syntax.positionalParameters().stream().filter(ArgSpec::required).count();
    IntStream.rangeClosed(needed, syntax.positionalParameters().size())
        .forEach(count -> facts.add("operands = " + count));
    facts.add(
        "needs exactly the flags "
            + syntax.options().stream()
                .filter(ArgSpec::required)
                .map(OptionSpec::longestName)
                .sorted()
                .toList());
    Stream.of(syntax.usageMessage().footer())
        .dropWhile(line -> !line.equals("Exit status:"))
        .skip(1)
        .forEach(line -> facts.add("exit status " + line.strip().replaceFirst(" .*", "")));
    return facts.stream().map(fact -> "witan " + command.name() + ": " + fact);
  }
}
