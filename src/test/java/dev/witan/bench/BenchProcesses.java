package dev.witan.bench;

import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;

/**
 * Three members in JVMs of their own, with the options of {@code bin/witan} and a heap of 512 MiB.
 */
final class BenchProcesses implements AutoCloseable {
  static final int COUNT = 3;

  final Path directory;
  private final Class<?> main;
  private final BiFunction<Path, Integer, List<String>> arguments;
  private final Process[] running = new Process[COUNT];

  BenchProcesses(Class<?> main, BiFunction<Path, Integer, List<String>> arguments)
      throws IOException {
    directory = Files.createTempDirectory("witan-bench");
    this.main = main;
    this.arguments = arguments;
  }

  void start(int member) throws IOException {
    var command = new ArrayList<String>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-Xmx512m", "-XX:Flags=" + Program.JVM_FLAGS));
    command.addAll(List.of("-cp", System.getProperty("java.class.path"), main.getName()));
    command.addAll(arguments.apply(directory, member));
    running[member] =
        new ProcessBuilder(command)
            .redirectErrorStream(true)
            .redirectOutput(
                ProcessBuilder.Redirect.appendTo(directory.resolve(member + ".log").toFile()))
            .start();
  }

  void startAll() throws IOException {
    for (int member = 0; member < COUNT; member++) start(member);
  }

  void kill(int member) {
    if (running[member] != null) running[member].destroyForcibly().onExit().join();
  }

  /**
   * A figure that Linux keeps, such as {@code VmRSS} in {@code status}, or {@code rchar} in {@code
   * io}.
   */
  long figure(int member, String file, String name) throws IOException {
    return Files.readAllLines(Path.of("/proc", String.valueOf(running[member].pid()), file))
        .stream()
        .filter(line -> line.startsWith(name + ":"))
        .mapToLong(line -> Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }

  @Override
  public void close() throws IOException {
    for (int member = 0; member < COUNT; member++) kill(member);
    MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
  }
}
