package dev.witan.interop;

import dev.witan.support.Authority;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import dev.witan.support.TlsClient;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * The classes that a member loads, archived by one short run for the JVM's class data sharing. The
 * stories start dozens of pods, and loading classes is most of what each start costs.
 */
final class ClassArchive {
  private static CompletableFuture<List<String>> options;

  private ClassArchive() {}

  /** The JVM's options that use the archive. The first call starts to make it, in this folder. */
  static synchronized CompletableFuture<List<String>> options(Path scratch) {
    if (options == null)
      options = CompletableFuture.supplyAsync(() -> make(scratch), run -> new Thread(run).start());
    return options;
  }

  private static List<String> make(Path scratch) {
    // An archive extends the JDK's own, which some builds lack.
    if (!System.getProperty("java.vm.info").contains("sharing")) return List.of();
    try {
      Path archive = Files.createTempFile("witan-test-", ".jsa");
      archive.toFile().deleteOnExit();
      foundAndWrite(Files.createTempDirectory(scratch, "archive"), archive);
      return List.of("-XX:SharedArchiveFile=" + archive);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** With discovery and TLS, so that their classes are loaded too. */
  private static void foundAndWrite(Path directory, Path archive) {
    var authority = Authority.root("archive");
    Authority.Issued own = authority.issue("archive");
    String url = "https://127.0.0.1:" + Ports.free();
    var arguments =
        new ArrayList<>(
            List.of(
                "server",
                "--name=witan-0",
                "--founders=1",
                "--heartbeat-interval=20",
                "--election-timeout=200",
                "--listen-client-urls=" + url,
                "--listen-peer-urls=https://127.0.0.1:" + Ports.free(),
                "--discovery=config",
                "--discovery-endpoints=127.0.0.1",
                "--discovery-port=" + Ports.free(),
                "--discovery-cluster-port=" + Ports.free()));
    for (String prefix : List.of("", "peer-"))
      authority
          .settings(directory, prefix, own)
          .forEach((name, file) -> arguments.add("--" + name + "=" + file));
    ProcessBuilder command = Program.witan(directory, arguments);
    command.command().addAll(1, List.of("-XX:ArchiveClassesAtExit=" + archive, "-Xlog:cds*=off"));

    var client = Rest.builder().sslContext(TlsClient.of(own, authority).context()).build();
    var rest = new Rest(client, Program.PATIENCE);
    try (Program member = Program.start(command)) {
      member.awaitThat("it takes a write", () -> takesAWrite(rest, url));
      member.terminate();
    }
  }

  private static boolean takesAWrite(Rest rest, String url) {
    try {
      return rest.call("GET", url + "/readyz", null).isOk()
          && rest.call("POST", url + "/v3/kv/put", Map.of("key", "YQ==")).isOk();
    } catch (UncheckedIOException notListening) {
      return false;
    }
  }
}
