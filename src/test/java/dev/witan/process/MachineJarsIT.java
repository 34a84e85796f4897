package dev.witan.process;

import static dev.witan.cli.Cli.witan;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import dev.witan.cli.shell.Exit;
import dev.witan.support.Jars;
import dev.witan.support.Json;
import dev.witan.support.Notebook;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The packaged server, with an entity type that only a jar gives it. */
class MachineJarsIT {
  @TempDir Path directory;
  private final Json member = new Json("http://127.0.0.1:" + Ports.free());

  @Test
  void anEntityAndItsTimerOutliveAKillByABackupOfTheDirectory() throws IOException {
    Jars.write(
        directory.resolve("notebook.jar"), List.of(Notebook.class.getName()), Notebook.class);
    String before;
    try (Program server = serve("first")) {
      submit("write hello");
      submit("tomorrow write later");
      submit("publish extra");
      before = witan("machine inspect notebook ada").at(member.endpoint()).ok();
      assertThat(before)
          .containsPattern("note +5 B +hello")
          .containsPattern("tomorrow +\\S+Z +write later");
      server.kill();
    }

    String backup = directory.resolve("backup.db").toString();
    witan("snapshot save", backup, "--data-dir", directory.resolve("first").toString())
        .fails(Exit.FAILED, "notebook", "Give that with --machine-jars");
    // In a process of its own, since this JVM has the class without the jar.
    Program.run(command("snapshot save backup.db --data-dir first --machine-jars notebook.jar"))
        .orFail();
    assertThat(witan("snapshot status", backup).ok())
        .containsPattern("notebook +entity type +1 +1 +\\d+ B of 256 MiB +1 +0")
        .containsPattern("news +1 ");
    witan("snapshot restore", backup, "--data-dir", directory.resolve("second").toString()).ok();

    try (Program server = serve("second")) {
      assertThat(witan("machine inspect notebook ada").at(member.endpoint()).ok())
          .isEqualTo(before);
      submit("soon write fired");
      server.awaitThat("a new timer fires", () -> submit("read").equals("fired"));
    }
  }

  private Program serve(String data) {
    Program server =
        Program.start(
            command(
                "server --machine-jars notebook.jar --data-dir %s --listen-client-urls %s --listen-peer-urls http://127.0.0.1:%d"
                    .formatted(data, member.endpoint(), Ports.free())));
    server.awaitThat(
        "the type is in effect",
        () -> witan("machine inspect notebook").at(member.endpoint()).status() == Exit.OK);
    return server;
  }

  private ProcessBuilder command(String line) {
    return Program.witan(directory, List.of(line.split(" ")));
  }

  @CanIgnoreReturnValue
  private String submit(String command) {
    String encoded = Base64.getEncoder().encodeToString(command.getBytes(UTF_8));
    Json.Reply reply =
        member.post(
            "/witan/v1/entities/submit",
            "{'type':'notebook','id':'ada','commands':['%s']}".formatted(encoded));
    assertThat(reply.status()).as(reply.text()).isEqualTo(200);
    return new String(Base64.getDecoder().decode(reply.get("results.0.reply")), UTF_8);
  }
}
