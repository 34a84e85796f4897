package dev.witan.cli;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.shell.ConnectionFlags;
import dev.witan.cli.shell.Exit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CommandsTest {
  @ParameterizedTest
  @ValueSource(strings = {"", "--name bench", "--name=x --data-dir dev", "-name x"})
  void aLineWithoutACommandRunsAMember(String line) {
    List<String> arguments = line.isEmpty() ? List.of() : List.of(line.split(" "));
    assertThat(Invocation.of(arguments)).isEqualTo(new Invocation.Run(Commands.SERVER, arguments));
  }

  @Test
  void sharedFlagsMayComeBeforeTheCommand() {
    var run =
        (Invocation.Run)
            Invocation.of(List.of("--user", "dev", "--json", "--endpoints=a:1", "bench", "get"));
    assertThat(run.command().name()).isEqualTo("bench");
    assertThat(run.arguments())
        .containsExactly("--user", "dev", "--json", "--endpoints=a:1", "get");
  }

  @Test
  void theOverviewNamesEveryCommandAndEachHasHelp() {
    String overview = witan("--help").ok();
    assertThat(Commands.ALL)
        .allSatisfy(
            command -> {
              assertThat(overview).contains("  " + command.name() + "  ", command.summary());
              assertThat(witan("help " + command.name()).ok())
                  .contains("Flags:")
                  .isEqualTo(witan(command.name() + " --help").ok());
            });
  }

  @Test
  void theManualNamesEveryCommandSharedFlagAndExitStatus() throws IOException {
    String manual = Files.readString(Path.of("docs/command-line.md"));
    Commands.wordsAfter(List.of()).forEach(word -> assertThat(manual).contains("`" + word + "`"));
    ConnectionFlags.options()
        .forEach(flag -> assertThat(manual).contains("`" + flag.longestName()));
    assertThat(Commands.ALL)
        .flatMap(
            command -> List.of(command.syntax().get().getCommandSpec().usageMessage().footer()))
        .filteredOn(line -> line.matches(" +\\d+ .*"))
        .isNotEmpty()
        .allSatisfy(
            line -> assertThat(manual).contains(line.replaceFirst(" +(\\d+) .*", "| $1 |")));
  }

  @Test
  void aMistypedCommandGetsAGuess() {
    witan("bnech").fails(Exit.USAGE, "Unknown command \"bnech\". Did you mean witan bench?");
    witan("endpoint status").fails(Exit.USAGE, "Did you mean witan status?");
    witan("lease list").fails(Exit.USAGE, "Did you mean etcdctl lease?");
    witan("xylophone").fails(Exit.USAGE, "Unknown command \"xylophone\". See witan --help.");
    witan("--endpoints=a:1").fails(Exit.USAGE, "need a command");
  }
}
