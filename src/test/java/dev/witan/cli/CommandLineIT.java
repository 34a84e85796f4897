package dev.witan.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.cli.shell.Exit;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import dev.witan.testkit.TestCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The jar in a shell, for what only real streams and signals show. */
class CommandLineIT {
  @AutoClose static final TestCluster cluster = TestCluster.builder().size(1).realNetwork().start();

  @TempDir Path directory;

  @Test
  void bytesSurviveFilesAndAWatchEndsQuietlyWithItsPipeOrASignal() throws IOException {
    byte[] value = new byte[100_000];
    new Random(1).nextBytes(value);
    Files.write(directory.resolve("in"), value);

    // The value is more than a pipe holds, so the watch is still writing when head has gone.
    Program.Outcome run =
        Program.run(
            shell(
                """
                $WITAN put é < in && $WITAN get é --raw > out
                $WITAN watch é --rev 1 | head -n 2
                echo ${PIPESTATUS[0]}"""));

    assertThat(run).isEqualTo(new Program.Outcome(0, "OK\nPUT\né\n141\n", ""));
    assertThat(directory.resolve("out")).hasBinaryContent(value);
    try (Program watch = Program.start(shell("exec $WITAN watch é --rev 1 --json"))) {
      watch.awaitThat("it prints", () -> watch.out().endsWith("}\n"));
      assertThat(watch.terminate().err()).isEmpty();
    }
  }

  @Test
  void theCommandThatAddPrintsStartsTheMember() throws IOException {
    String endpoint = cluster.member(0).endpoint();
    String added =
        Cli.witan(
                "member add new --learner --peer-urls http://127.0.0.1:%d --client-urls http://127.0.0.1:%d"
                    .formatted(Ports.free(), Ports.free()))
            .at(endpoint)
            .ok();
    String start = added.replaceFirst("(?s).*\n  witan (server.*?)\n\n.*", "exec \\$WITAN $1");

    try (Program member = Program.start(shell(start))) {
      member.awaitThat("it is up", () -> Cli.witan("status").at(endpoint).status() == Exit.OK);
      assertThat(Cli.witan("member leave new --delete-data").at(endpoint).ok())
          .contains("It deletes its data");
      assertThat(member.awaitExit().err()).contains("Deleted the data");
    }
  }

  /** The script is a file, since the locale of this JVM may have no letters for its arguments. */
  private ProcessBuilder shell(String script) throws IOException {
    Path file = Files.writeString(Files.createTempFile(directory, "script", ".sh"), script);
    String witan = String.join(" ", Program.witan(directory, List.of()).command());
    ProcessBuilder bash = Program.isolated(directory, List.of("bash", file.toString()));
    bash.environment().put("WITAN", witan);
    bash.environment().put("LC_ALL", "C.UTF-8");
    bash.environment().put("ETCDCTL_ENDPOINTS", cluster.member(0).endpoint());
    bash.environment().put("ETCDCTL_COMMAND_TIMEOUT", "30s");
    return bash;
  }
}
