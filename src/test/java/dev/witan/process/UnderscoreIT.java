package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Names as Compose gives them. Only a JVM of its own can be given a hosts file. */
class UnderscoreIT {
  @TempDir Path temp;

  @Test
  void membersJoinAndServeTheCommandsByNamesWithUnderscores() throws IOException {
    Files.writeString(temp.resolve("hosts"), "127.0.0.1 localhost shop_store_1 shop_store_2\n");
    String first = url("shop_store_1");
    String second = url("shop_store_2");

    try (Program founder = Program.start(server("shop_store_1", first, ""));
        Program joiner = Program.start(server("shop_store_2", second, "--join=" + first))) {
      joiner.awaitThat(
          "it votes", () -> !founder.isAlive() || joiner.err().contains("This member is a voter"));

      Program.run(witan("put k v --command-timeout=30s --endpoints=" + second)).orFail();
      assertThat(Program.run(witan("status --command-timeout=30s --endpoints=" + first)).orFail())
          .contains(first, second);
    }
  }

  private ProcessBuilder server(String name, String clientUrl, String more) {
    return witan(
        "server --name=%s --listen-client-urls=%s --listen-peer-urls=%s %s"
            .formatted(name, clientUrl, url(name), more));
  }

  private ProcessBuilder witan(String line) {
    ProcessBuilder command = Program.witan(temp, List.of(line.strip().split(" +")));
    command.command().add(1, "-Djdk.net.hosts.file=" + temp.resolve("hosts"));
    return command;
  }

  private static String url(String host) {
    return "http://" + host + ":" + Ports.free();
  }
}
