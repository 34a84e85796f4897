package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Authority;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Names as Compose gives them. Only a JVM of its own can be given a hosts file. */
@Tag("slow")
class UnderscoreIT {
  @TempDir Path temp;

  private final List<String> serverFlags = new ArrayList<>();
  private String scheme = "http";

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void membersJoinAndServeTheCommandsByNamesWithUnderscores(boolean tls) throws IOException {
    if (tls) useTls();
    String flags =
        "--command-timeout=30s" + (tls ? " --cacert=ca.crt --cert=own.crt --key=own.key" : "");
    Files.writeString(temp.resolve("hosts"), "127.0.0.1 localhost shop_store_1 shop_store_2\n");
    String first = url("shop_store_1");
    String second = url("shop_store_2");

    try (Program founder = Program.start(server("shop_store_1", first, ""));
        Program joiner = Program.start(server("shop_store_2", second, "--join=" + first))) {
      joiner.awaitThat(
          "it votes", () -> !founder.isAlive() || joiner.err().contains("This member is a voter"));

      Program.run(witan("put k v " + flags + " --endpoints=" + second)).orFail();
      assertThat(Program.run(witan("status " + flags + " --endpoints=" + first)).orFail())
          .contains(first, second);
    }
  }

  private void useTls() {
    scheme = "https";
    Authority authority = Authority.root("ca");
    var issued =
        authority.issue(
            "member",
            Authority.Use.BOTH,
            Duration.ofDays(1),
            List.of("shop_store_1", "shop_store_2"));
    for (String prefix : List.of("", "peer-"))
      authority
          .settings(temp, prefix, issued)
          .forEach((flag, file) -> serverFlags.add("--" + flag + "=" + file));
  }

  private ProcessBuilder server(String name, String clientUrl, String more) {
    return witan(
        "server --name=%s --listen-client-urls=%s --listen-peer-urls=%s %s %s"
            .formatted(name, clientUrl, url(name), String.join(" ", serverFlags), more));
  }

  private ProcessBuilder witan(String line) {
    ProcessBuilder command = Program.witan(temp, List.of(line.strip().split(" +")));
    command.command().add(1, "-Djdk.net.hosts.file=" + temp.resolve("hosts"));
    return command;
  }

  private String url(String host) {
    return scheme + "://" + host + ":" + Ports.free();
  }
}
