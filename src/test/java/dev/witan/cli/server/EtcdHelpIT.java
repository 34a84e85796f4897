package dev.witan.cli.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Program;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("interop")
class EtcdHelpIT {
  @Test
  void everyFlagInEtcdsHelpIsKnown(@TempDir Path temp) {
    String etcd = Program.onPath("etcd").orElseThrow().toString();
    Program.Outcome help = Program.run(Program.isolated(temp, List.of(etcd, "--help")));

    assertThat(
            Pattern.compile("(?m)^\\s+(--[a-z0-9-]+)")
                .matcher(help.out() + help.err())
                .results()
                .map(found -> found.group(1)))
        .contains("--data-dir")
        .isSubsetOf(ServerCommand.serverSyntax().getCommandSpec().optionsMap().keySet());
  }
}
