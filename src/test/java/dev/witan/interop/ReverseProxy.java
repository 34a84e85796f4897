package dev.witan.interop;

import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** HAProxy or nginx, run from the PATH in front of one member. */
record ReverseProxy(Program program, int port) implements AutoCloseable {
  private static final String HAPROXY =
      """
      global
        maxconn 64
        log stdout format raw daemon
      defaults
        mode %3$s
        log global
        timeout connect 60s
        timeout client 60s
        timeout server 60s
        timeout check 60s
      listen witan
        bind 127.0.0.1:%1$d %4$s
        option httpchk GET /health
        option log-health-checks
        server member 127.0.0.1:%2$d %4$s check inter 500ms
      """;

  /** One process, since a worker would outlive a master that is killed. */
  private static final String NGINX =
      """
      daemon off;
      master_process off;
      pid nginx.pid;
      error_log stderr;
      events {}
      http {
        access_log off;
        client_body_temp_path temp;
        fastcgi_temp_path temp;
        proxy_temp_path temp;
        scgi_temp_path temp;
        uwsgi_temp_path temp;
        client_max_body_size 2m;
        server {
          listen 127.0.0.1:%1$d http2;
          location / { grpc_pass grpc://127.0.0.1:%2$d; }
        }
      }
      """;

  /** Passes bytes on. Its check is HTTP/1.0, with no Host. */
  static ReverseProxy haproxyForTcp(Path directory, int member) throws IOException {
    return haproxy(directory, member, "tcp", "");
  }

  /** Speaks HTTP/2 itself, to both sides. */
  static ReverseProxy haproxyForHttp2(Path directory, int member) throws IOException {
    return haproxy(directory, member, "http", "proto h2");
  }

  static ReverseProxy nginx(Path directory, int member) throws IOException {
    int port = Ports.free();
    Files.writeString(directory.resolve("nginx.conf"), NGINX.formatted(port, member));
    return start(
        directory, port, "nginx", "-e", "stderr", "-p", directory + "/", "-c", "nginx.conf");
  }

  void awaitLog(String text) {
    program.awaitThat("the proxy logs " + text, () -> program.out().contains(text));
  }

  @Override
  public void close() {
    program.close();
  }

  private static ReverseProxy haproxy(Path directory, int member, String mode, String protocol)
      throws IOException {
    int port = Ports.free();
    Files.writeString(
        directory.resolve("haproxy.cfg"), HAPROXY.formatted(port, member, mode, protocol));
    return start(directory, port, "haproxy", "-db", "-f", "haproxy.cfg");
  }

  private static ReverseProxy start(Path directory, int port, String name, String... arguments) {
    Path binary =
        Program.onPath(name)
            .orElseThrow(() -> new AssertionError(name + " is not on the PATH. Install it."));
    var command = new ArrayList<>(List.of(binary.toString()));
    command.addAll(List.of(arguments));
    Program program = Program.start(Program.isolated(directory, command));
    try {
      program.awaitThat(name + " listens", () -> Ports.isOpen(port));
    } catch (AssertionError e) {
      program.close();
      throw e;
    }
    return new ReverseProxy(program, port);
  }
}
