package dev.witan.cli.bench;

import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.cli.shell.Syntax;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine.ParseResult;

/** Only reads flags: nothing here connects. */
class BenchFlagsTest {
  @ParameterizedTest
  @CsvSource({
    "--json, PUT, 256, 6, 25, 0",
    "get, GET, 256, 6, 8, 0",
    "one-caller, ONE_CALLER, 1, 1, 8, 0",
    "watch, WATCH, 16, 6, 8, 1000"
  })
  void eachWorkloadHasItsDefaults(
      String word, Workload workload, int callers, int connections, int warmUp, int watchers) {
    assertThat(BenchFlags.plan(parse(word)))
        .isEqualTo(
            new BenchPlan(
                workload,
                callers,
                connections,
                ofSeconds(warmUp),
                ofSeconds(5),
                256,
                100_000,
                watchers,
                "/witan-bench/",
                1 << 30));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --caller=1 | Did you mean --callers? See witan bench --help.
          puts | Unknown workload "puts". Use one of: put, get, one-caller, watch.
          put get | Unexpected argument "get". Leave it out
          --callers=0 | "0" for --callers. Give a whole number from 1
          --seconds=0 | "0" for --seconds
          --seconds=1d | "1d" for --seconds
          --warm-up=NaN | "NaN" for --warm-up
          --watchers=5 | only for witan bench watch
          --prefix= | --prefix is empty
          --value-size=2000000 | Lower one of them
          """)
  void aMistakeGetsItsCauseAndRemedy(String arguments, String message) {
    assertThatThrownBy(() -> BenchFlags.plan(parse(arguments))).hasMessageContaining(message);
  }

  @Test
  void everyFlagIsDocumented() throws IOException {
    String manual =
        Files.readString(Path.of("docs/performance.md"))
            + Files.readString(Path.of("docs/command-line.md"));
    assertThat(BenchFlags.syntax().getCommandSpec().options())
        .filteredOn(flag -> !flag.usageHelp() && !flag.versionHelp())
        .isNotEmpty()
        .allSatisfy(flag -> assertThat(manual).contains("`" + flag.longestName()));
  }

  private static ParseResult parse(String arguments) {
    return Syntax.parse(BenchFlags.syntax(), List.of(arguments.split(" ")));
  }
}
