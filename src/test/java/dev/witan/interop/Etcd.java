package dev.witan.interop;

import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** A one-member etcd, run from the PATH on free loopback ports. */
final class Etcd implements AutoCloseable {
  private final int port = Ports.free();
  private final Program program;

  Etcd(Path directory) {
    this(directory, Ports.free());
  }

  /** Checks and restores the file with etcd's own tool, which is etcdutl from 3.5 on. */
  static Etcd restored(Path backup, Path directory) throws IOException {
    int peerPort = Ports.free();
    String peer = "http://127.0.0.1:" + peerPort;
    Path beside = Program.onPath("etcd").orElseThrow().resolveSibling("etcdutl");
    String tool =
        (Files.exists(beside) ? beside : Program.onPath("etcdctl").orElseThrow()).toString();
    Files.createDirectories(directory);
    for (List<String> command :
        List.of(
            List.of(tool, "snapshot", "status", backup.toString()),
            List.of(
                tool,
                "snapshot",
                "restore",
                backup.toString(),
                "--data-dir=" + directory.resolve("etcd"),
                "--initial-advertise-peer-urls=" + peer,
                "--initial-cluster=default=" + peer)))
      Program.run(Program.isolated(directory, command)).orFail();
    return new Etcd(directory, peerPort);
  }

  private Etcd(Path directory, int peerPort) {
    String client = "http://127.0.0.1:" + port;
    String peer = "http://127.0.0.1:" + peerPort;
    program =
        Program.start(
            Program.isolated(
                directory,
                List.of(
                    Program.onPath("etcd").map(Path::toString).orElse("etcd"),
                    "--data-dir=" + directory.resolve("etcd"),
                    "--heartbeat-interval=20",
                    "--election-timeout=200",
                    "--listen-client-urls=" + client,
                    "--advertise-client-urls=" + client,
                    "--listen-peer-urls=" + peer,
                    "--initial-advertise-peer-urls=" + peer,
                    "--initial-cluster=default=" + peer)));
    try {
      program.awaitThat("etcd listens", () -> Ports.isOpen(port));
    } catch (AssertionError e) {
      close();
      throw e;
    }
  }

  int port() {
    return port;
  }

  @Override
  public void close() {
    program.close();
  }
}
