package dev.witan.interop;

import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.nio.file.Path;
import java.util.List;

/** A one-member etcd, run from the PATH on free loopback ports. */
final class Etcd implements AutoCloseable {
  private final int port = Ports.free();
  private final Program program;

  Etcd(Path directory) {
    String client = "http://127.0.0.1:" + port;
    String peer = "http://127.0.0.1:" + Ports.free();
    program =
        Program.start(
            Program.isolated(
                directory,
                List.of(
                    Program.onPath("etcd").map(Path::toString).orElse("etcd"),
                    "--data-dir=" + directory.resolve("etcd"),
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
