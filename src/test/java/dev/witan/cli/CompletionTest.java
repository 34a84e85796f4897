package dev.witan.cli;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.shell.Exit;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CompletionTest {
  /** Calls the function as bash does when Tab is pressed at the end of the line. */
  private static final String TAB =
      """
      source ./script
      COMP_LINE=$1 COMP_POINT=${#1}
      _witan witan "${1##*[ =]}"
      echo "${COMPREPLY[*]}"
      """;

  @TempDir static Path directory;

  @BeforeAll
  static void saveTheScript() throws IOException {
    Files.writeString(directory.resolve("script"), witan("completion bash").ok());
  }

  @ParameterizedTest
  @CsvSource({
    "witan s, server status snapshot",
    "witan member l, list leave",
    "witan machine ret, retire retry",
    "witan --user dev --json member tr, transfer-leadership",
    "witan get k --prefix --or, --order",
    "'witan get --order ', ascend descend",
    "witan get --order=d, descend",
    "witan bench --prefix --, ''",
    "witan put get --prev, --prev-kv",
    "witan completion z, zsh"
  })
  void bashOffersWhatMayFollow(String line, String offers) {
    var bash = Program.isolated(directory, List.of("bash", "-c", TAB, "bash", line));
    assertThat(Program.run(bash).orFail().strip()).isEqualTo(offers);
  }

  @Test
  void anotherShellIsRefused() {
    witan("completion tcsh").fails(Exit.USAGE, "Use bash, zsh or fish.");
  }
}
