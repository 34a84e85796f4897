package dev.witan.support;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.awaitility.Awaitility.await;

import com.google.common.base.Splitter;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.awaitility.core.ConditionTimeoutException;

/** A child process whose output is kept. It dies when closed, or else with the test's JVM. */
public final class Program implements AutoCloseable {
  public static final Path JAR = Path.of("target", "witan.jar").toAbsolutePath();

  public static final Path JVM_FLAGS = Path.of("src/dist/lib/jvm.flags").toAbsolutePath();

  /** How long anything may take on a busy machine. */
  public static final Duration PATIENCE = Duration.ofSeconds(60);

  private static final Set<Process> running = ConcurrentHashMap.newKeySet();

  static {
    Runtime.getRuntime()
        .addShutdownHook(new Thread(() -> running.forEach(Process::destroyForcibly)));
  }

  /** How a program ended. */
  public record Outcome(int status, String out, String err) {
    /** The output of a program that must have succeeded. */
    public String orFail() {
      if (status != 0) throw new AssertionError("Exited with " + status + ":\n" + out + err);
      return out;
    }
  }

  private final Path out;
  private final Path err;
  private final Process process;

  private Program(ProcessBuilder command, String input, boolean interactive) throws IOException {
    out = Files.createTempFile("witan-test-", ".out");
    err = Files.createTempFile("witan-test-", ".err");
    out.toFile().deleteOnExit();
    err.toFile().deleteOnExit();
    process = command.redirectOutput(out.toFile()).redirectError(err.toFile()).start();
    running.add(process);
    process.getOutputStream().write(input.getBytes(UTF_8));
    if (interactive) process.getOutputStream().flush();
    else process.getOutputStream().close();
  }

  public static Program start(ProcessBuilder command) {
    return start(command, "");
  }

  public static Program start(ProcessBuilder command, String input) {
    return start(command, input, false);
  }

  /** Leaves the input open, as a terminal would. */
  public static Program startInteractive(ProcessBuilder command, String input) {
    return start(command, input, true);
  }

  private static Program start(ProcessBuilder command, String input, boolean interactive) {
    try {
      return new Program(command, input, interactive);
    } catch (IOException e) {
      throw new UncheckedIOException("Cannot run " + command.command().get(0), e);
    }
  }

  /** Runs a command to its end. */
  public static Outcome run(ProcessBuilder command) {
    return start(command).awaitExit();
  }

  /** The packaged jar in a small JVM, whose working and temp directory is {@code directory}. */
  public static ProcessBuilder witan(Path directory, List<String> arguments) {
    return witan(JAR, directory, arguments);
  }

  public static ProcessBuilder witan(Path jar, Path directory, List<String> arguments) {
    return java(jar.equals(JAR) ? ClassArchive.options() : List.of(), jar, directory, arguments);
  }

  static ProcessBuilder java(
      List<String> options, Path jar, Path directory, List<String> arguments) {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx384m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"));
    if (Runtime.version().feature() >= 23) command.add("--sun-misc-unsafe-memory-access=allow");
    command.addAll(options);
    command.add("-Djava.io.tmpdir=" + directory);
    command.addAll(List.of("-jar", jar.toString()));
    command.addAll(arguments);
    var builder = new ProcessBuilder(command).directory(directory.toFile());
    builder
        .environment()
        .keySet()
        .removeIf(name -> name.matches("(WITAN|ETCD)_.*|.*JAVA.*OPTIONS"));
    return builder;
  }

  /** The first program of this name on the PATH. */
  public static Optional<Path> onPath(String name) {
    return Splitter.on(File.pathSeparator)
        .splitToStream(System.getenv("PATH"))
        .map(directory -> Path.of(directory, name).toAbsolutePath())
        .filter(Files::isExecutable)
        .findFirst();
  }

  /** A command that works and has its home in {@code directory}, and inherits no variable. */
  public static ProcessBuilder isolated(Path directory, List<String> command) {
    var builder = new ProcessBuilder(command).directory(directory.toFile());
    builder.environment().clear();
    builder.environment().put("HOME", directory.toString());
    builder.environment().put("PATH", "/usr/bin:/bin");
    return builder;
  }

  public long pid() {
    return process.pid();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  public String out() {
    return read(out);
  }

  public String err() {
    return read(err);
  }

  /** Waits for a condition, and fails with the program's output if it exits or is too slow. */
  public void awaitThat(String what, BooleanSupplier condition) {
    try {
      await().atMost(PATIENCE).until(() -> !isAlive() || condition.getAsBoolean());
    } catch (ConditionTimeoutException e) {
      throw new AssertionError("Timed out waiting until " + what + ":\n" + out() + err(), e);
    }
    if (!isAlive()) throw new AssertionError("Exited before " + what + ":\n" + out() + err());
  }

  public Outcome awaitExit() {
    return awaitExit(PATIENCE);
  }

  public Outcome awaitExit(Duration patience) {
    try {
      if (!process.waitFor(patience.toSeconds(), SECONDS)) {
        throw new AssertionError("Still running:\n" + out() + err());
      }
      return new Outcome(process.exitValue(), out(), err());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new AssertionError(e);
    } finally {
      close();
    }
  }

  /** Sends SIGTERM and waits for the end. */
  public Outcome terminate() {
    process.destroy();
    return awaitExit();
  }

  /** Sends SIGTERM without waiting. */
  public void askToStop() {
    process.destroy();
  }

  /** Sends SIGKILL without waiting, so that several programs can die at once. */
  public void kill() {
    process.destroyForcibly();
  }

  /** Sends SIGKILL and waits for the end. */
  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
    running.remove(process);
  }

  private static String read(Path file) {
    try {
      return new String(Files.readAllBytes(file), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
