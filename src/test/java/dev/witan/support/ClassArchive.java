package dev.witan.support;

import com.google.common.base.Suppliers;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;

/**
 * The classes that a member loads, archived by one short run for the JVM's class data sharing. The
 * tests start hundreds of processes, and loading classes is most of what each start costs.
 */
public final class ClassArchive {
  private static final Supplier<List<String>> OPTIONS = Suppliers.memoize(ClassArchive::findOrMake);

  private ClassArchive() {}

  /** The JVM's options that use the archive. It is made once for each build of the jar. */
  public static List<String> options() {
    return OPTIONS.get();
  }

  private static List<String> findOrMake() {
    // An archive extends the JDK's own, which some builds lack.
    if (!System.getProperty("java.vm.info").contains("sharing")) return List.of();
    Path folder = Program.JAR.resolveSibling("class-archive-" + Runtime.version().feature());
    try (FileChannel lock =
        FileChannel.open(
            Program.JAR.resolveSibling("class-archive.lock"),
            StandardOpenOption.CREATE,
            StandardOpenOption.WRITE)) {
      // Against the other JVM that runs tests.
      var unused = lock.lock();
      Path archive = folder.resolve(Files.getLastModifiedTime(Program.JAR).toMillis() + ".jsa");
      if (!Files.exists(archive)) {
        if (Files.exists(folder))
          MoreFiles.deleteRecursively(folder, RecursiveDeleteOption.ALLOW_INSECURE);
        foundAndWrite(Files.createDirectories(folder), archive);
      }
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
    ProcessBuilder command =
        Program.java(
            List.of("-XX:ArchiveClassesAtExit=" + archive, "-Xlog:cds*=off"),
            Program.JAR,
            directory,
            arguments);
    HttpClient client =
        HttpClient.newBuilder()
            .proxy(HttpClient.Builder.NO_PROXY)
            .sslContext(TlsClient.of(own, authority).context())
            .build();
    try (Program member = Program.start(command)) {
      member.awaitThat("it takes a write", () -> takesAWrite(client, url));
      member.terminate();
    }
  }

  private static boolean takesAWrite(HttpClient client, String url) {
    var put =
        HttpRequest.newBuilder(URI.create(url + "/v3/kv/put"))
            .timeout(Program.PATIENCE)
            .POST(HttpRequest.BodyPublishers.ofString("{\"key\":\"YQ==\",\"value\":\"YQ==\"}"));
    return client
        .sendAsync(put.build(), HttpResponse.BodyHandlers.discarding())
        .handle((answer, notListening) -> answer != null && answer.statusCode() == 200)
        .join();
  }
}
