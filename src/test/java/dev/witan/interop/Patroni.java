package dev.witan.interop;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.google.gson.Gson;
import com.sun.security.auth.module.UnixSystem;
import dev.witan.support.Json;
import dev.witan.support.Ports;
import dev.witan.support.Program;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletionException;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One Patroni node and its PostgreSQL, on loopback. Nodes that are given the same Witan form one
 * cluster. PostgreSQL refuses to run as root, so under root both run as "nobody".
 */
public final class Patroni implements AutoCloseable {
  /** The key that holds the primary's name, under the primary's lease. */
  public static final String LEADER_KEY = "/service/test/leader";

  private static final boolean IS_ROOT = new UnixSystem().getUid() == 0;
  private static final String PASSWORD = UUID.randomUUID().toString();
  private static final Pattern SELECTED = Pattern.compile("Selected new etcd server (\\S+)");
  private static final String CONFIG =
      """
      scope: test
      name: %1$s
      etcd3: %2$s
      restapi: {listen: '127.0.0.1:%3$d', connect_address: '127.0.0.1:%3$d'}
      watchdog: {mode: 'off'}
      bootstrap:
        dcs: {ttl: 20, loop_wait: 1, retry_timeout: 9}
        initdb: [no-sync]
      postgresql:
        listen: 127.0.0.1:%4$d
        connect_address: 127.0.0.1:%4$d
        bin_dir: '%5$s'
        data_dir: '%6$s/data'
        pgpass: '%6$s/pgpass'
        authentication:
          superuser: {username: postgres, password: '%7$s'}
          replication: {username: replicator, password: '%7$s'}
        pg_hba: [host all all 127.0.0.1/32 md5, host replication all 127.0.0.1/32 md5]
        parameters: {unix_socket_directories: '%6$s', fsync: 'off', shared_buffers: 16MB}
        basebackup: [{checkpoint: fast}, no-sync]
      """;

  private final String name;
  private final int restPort = Ports.free();
  private final int postgresPort = Ports.free();
  private final Path postgres = postgresPrograms();
  private final Path directory;
  private final Program patroni;
  private final Thread atExit = new Thread(this::kill);

  private Patroni(String name, Map<String, Object> etcd3) throws IOException {
    this.name = name;
    Path binary = Program.onPath("patroni").orElseThrow(() -> missing("patroni"));
    // JUnit's temp directories are closed to other users.
    directory = Files.createTempDirectory("witan-patroni-");
    Files.writeString(
        directory.resolve("patroni.yml"),
        CONFIG.formatted(
            name, new Gson().toJson(etcd3), restPort, postgresPort, postgres, directory, PASSWORD));
    if (IS_ROOT)
      Program.run(Program.isolated(directory, List.of("chown", "-R", "nobody", "."))).orFail();
    patroni = Program.start(command(binary, "patroni.yml"));
    Runtime.getRuntime().addShutdownHook(atExit);
  }

  /** Starts a node with further etcd3 settings, without waiting for it to take a role. */
  public static Patroni start(String name, List<String> endpoints, Map<String, String> settings)
      throws IOException {
    var etcd3 = new HashMap<String, Object>(settings);
    etcd3.put("hosts", endpoints.stream().map(url -> URI.create(url).getAuthority()).toList());
    etcd3.put("protocol", URI.create(endpoints.get(0)).getScheme());
    return new Patroni(name, etcd3);
  }

  public void awaitPrimary() {
    // Patroni says so once it has the lock, which is before PostgreSQL is promoted.
    patroni.awaitThat(
        name + " is the primary",
        () -> answers("/primary") && sql("select pg_is_in_recovery()").equals("f"));
  }

  public void awaitReplica() {
    patroni.awaitThat(name + " is a replica", () -> answers("/replica"));
  }

  /** The endpoint of the Witan member that this node now talks to. */
  public String witanEndpoint() {
    return SELECTED
        .matcher(log())
        .results()
        .reduce((earlier, later) -> later)
        .orElseThrow()
        .group(1);
  }

  /** The rows that a statement returns, one to a line. */
  public String sql(String statement) {
    String url = "postgresql://postgres@127.0.0.1:%d/postgres".formatted(postgresPort);
    ProcessBuilder psql = command(postgres.resolve("psql"), "-XAtq", "-c", statement, url);
    psql.environment().put("PGPASSWORD", PASSWORD);
    return Program.run(psql).orFail().strip();
  }

  public String log() {
    return patroni.err();
  }

  /** Sends SIGTERM, on which Patroni stops PostgreSQL and gives up the leader key, and waits. */
  public void stop() {
    patroni.terminate();
  }

  @Override
  public void close() throws IOException {
    try {
      // Only Patroni knows of a PostgreSQL that is too young to have written its process id.
      stop();
    } finally {
      kill();
      Runtime.getRuntime().removeShutdownHook(atExit);
      MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    }
  }

  /** Patroni detaches PostgreSQL, which would therefore outlive it. */
  private void kill() {
    patroni.close();
    if (Files.exists(directory.resolve("data/postmaster.pid"))) {
      Program.run(command(postgres.resolve("pg_ctl"), "stop", "--pgdata=data", "--mode=immediate"));
    }
  }

  private boolean answers(String path) {
    try {
      return new Json("http://127.0.0.1:" + restPort).get(path).status() == 200;
    } catch (CompletionException notListening) {
      return false;
    }
  }

  private ProcessBuilder command(Path program, String... arguments) {
    var command = new ArrayList<String>();
    // Unlike su, setpriv becomes the program, so that signals reach it.
    if (IS_ROOT)
      command.addAll(List.of("setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups"));
    command.add(program.toString());
    command.addAll(List.of(arguments));
    return Program.isolated(directory, command);
  }

  /** Debian keeps the server's programs off the PATH, in a directory for each major version. */
  private static Path postgresPrograms() {
    return Optional.ofNullable(new File("/usr/lib/postgresql").listFiles()).stream()
        .flatMap(Stream::of)
        .map(version -> version.toPath().resolve("bin/initdb"))
        .filter(Files::isExecutable)
        .max(Path::compareTo)
        .or(() -> Program.onPath("initdb"))
        .orElseThrow(() -> missing("initdb"))
        .getParent();
  }

  private static AssertionError missing(String program) {
    return new AssertionError(
        "Cannot find " + program + ". Install Debian's patroni, python3-etcd and postgresql.");
  }
}
