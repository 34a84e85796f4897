package dev.witan.process;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Iterables;
import com.google.common.collect.Lists;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The tarball, unpacked where a user might. */
@Tag("slow")
class PackageIT {
  @Test
  void itRunsThroughALinkAndTheNextStartTakesItsClassesFromTheArchive(@TempDir Path temp)
      throws IOException {
    Path place = Files.createDirectory(temp.resolve("programs"));
    String tarball;
    try (var found = Files.newDirectoryStream(Program.JAR.getParent(), "witan-*.tar.gz")) {
      tarball = Iterables.getOnlyElement(found).toString();
    }
    Program.run(
            new ProcessBuilder(
                "tar", "-xzf", tarball, "-C", place.toString(), "--strip-components=1"))
        .orFail();
    Path link = Files.createSymbolicLink(temp.resolve("witan"), place.resolve("bin/witan"));
    // At the lowest priority, the archive would wait for all the other tests.
    Path nice = Files.writeString(temp.resolve("nice"), "#!/bin/sh\nshift 2; exec \"$@\"");
    assertThat(nice.toFile().setExecutable(true)).isTrue();
    String url = "http://127.0.0.1:" + Ports.free();

    assertThat(place.resolve("systemd/witan.service")).content().contains("Type=notify");
    assertThat(place.resolve("completion/witan.bash")).content().contains("complete -F");
    try (Program member =
        Program.start(command(link, "--listen-client-urls=" + url, "--listen-peer-urls=none"))) {
      member.awaitThat("it serves", () -> member.err().contains("leads"));
      await()
          .atMost(Duration.ofMinutes(3))
          .ignoreExceptions()
          .until(() -> hasArchive(temp.resolve(".cache/witan-classes")));
      ProcessBuilder put = command(link, "put", "a", "b", "--endpoints=" + url);
      put.environment().put("JAVA_OPTS", "-Xshare:on -Xlog:class+load:file=loaded");

      assertThat(Program.run(put)).isEqualTo(new Program.Outcome(0, "OK\n", ""));
      assertThat(temp.resolve("loaded"))
          .content()
          .contains("dev.witan.cli.kv.KeyCommands source: shared objects file");
      assertThat(member.terminate().err().lines())
          .allMatch(line -> line.matches("\\S+Z (INFO|WARN) .*"));
    }
  }

  private static ProcessBuilder command(Path witan, String... arguments) {
    ProcessBuilder builder =
        Program.isolated(witan.getParent(), Lists.asList(witan.toString(), arguments));
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("PATH", witan.getParent() + ":/usr/bin:/bin");
    return builder;
  }

  private static boolean hasArchive(Path cache) throws IOException {
    try (Stream<Path> files = Files.walk(cache, 3)) {
      return files.anyMatch(file -> file.endsWith("archive"));
    }
  }
}
