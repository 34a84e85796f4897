package dev.witan.cli;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;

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
  void aMistypedCommandGetsAGuess() {
    witan("bnech").fails(Exit.USAGE, "Unknown command \"bnech\". Did you mean witan bench?");
    witan("xylophone").fails(Exit.USAGE, "Unknown command \"xylophone\". See witan --help.");
    witan("--endpoints=a:1").fails(Exit.USAGE, "need a command");
  }
}
