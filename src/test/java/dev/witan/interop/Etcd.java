package dev.witan.interop;

import static org.awaitility.Awaitility.await;

import dev.witan.support.Ports;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.file.Path;
import java.time.Duration;

/** A one-member etcd, run from the PATH on free loopback ports. */
final class Etcd implements AutoCloseable {
  private final int port = Ports.free();
  private final Process process;

  Etcd(Path directory) throws IOException {
    String client = "http://127.0.0.1:" + port;
    String peer = "http://127.0.0.1:" + Ports.free();
    process =
        new ProcessBuilder(
                "etcd",
                "--data-dir=" + directory.resolve("etcd"),
                "--listen-client-urls=" + client,
                "--advertise-client-urls=" + client,
                "--listen-peer-urls=" + peer,
                "--initial-advertise-peer-urls=" + peer,
                "--initial-cluster=default=" + peer)
            .redirectErrorStream(true)
            .redirectOutput(directory.resolve("etcd.log").toFile())
            .start();
    try {
      await("etcd listens").atMost(Duration.ofSeconds(60)).ignoreExceptions().until(this::listens);
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  int port() {
    return port;
  }

  private boolean listens() throws IOException {
    try (var socket = new Socket(InetAddress.getLoopbackAddress(), port)) {
      return socket.isConnected();
    }
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
