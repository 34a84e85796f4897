package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Authority;
import dev.witan.support.Program;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The sockets are in the working directory, which every release of etcdctl can name. */
@Tag("interop")
class EtcdctlUnixIT {
  private static final String PLAIN = "--endpoints=unix://Plain:2379";
  private static final String TLS =
      "--endpoints=unixs://localhost:2379 --cacert=ca.crt --cert=own.crt --key=own.key";

  @TempDir Path temp;

  @Test
  void etcdctlUsesBothKindsOfSocketBeforeAndAfterAKill() {
    var arguments =
        new ArrayList<>(
            List.of(
                "server",
                "--listen-client-urls=unix://Plain:2379,unixs://localhost:2379",
                "--listen-peer-urls=unix://localhost:2380"));
    Authority authority = Authority.root("ca");
    var issued =
        authority.issue("member", Authority.Use.BOTH, Duration.ofDays(1), List.of("localhost"));
    authority
        .settings(temp, "", issued)
        .forEach((flag, file) -> arguments.add("--" + flag + "=" + file));

    try (Program member = Program.start(Program.witan(temp, arguments))) {
      etcdctl(member, PLAIN + " put k v");
      String id =
          etcdctl(member, TLS + " member add bo --learner --peer-urls=unix://bo:2380")
              .replaceFirst("(?s)Member +(\\w+) added.*", "$1");
      etcdctl(member, PLAIN + " member update " + id + " --peer-urls=unixs://bo:2381");
    }
    assertThat(temp.resolve("Plain:2379")).exists();

    try (Program member = Program.start(Program.witan(temp, arguments))) {
      assertThat(etcdctl(member, TLS + " get k")).isEqualTo("k\nv\n");
      assertThat(etcdctl(member, PLAIN + " member list"))
          .contains("unix://localhost:2380", "unixs://bo:2381");
    }
  }

  private String etcdctl(Program member, String line) {
    member.awaitThat("it leads", () -> member.err().contains("leads in term"));
    String program = Program.onPath("etcdctl").orElseThrow().toString();
    var command = new ArrayList<>(List.of(program, "--dial-timeout=20s", "--command-timeout=20s"));
    command.addAll(List.of(line.split(" ")));
    return Program.run(Program.isolated(temp, command)).orFail();
  }
}
