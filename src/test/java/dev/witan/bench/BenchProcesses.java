package dev.witan.bench;

import com.google.common.base.Splitter;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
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

  private static final String OPTIONS =
      "-Xmx512m -XX:+ExitOnOutOfMemoryError -XX:FreqInlineSize=50 -XX:MaxInlineLevel=3 -XX:InlineSmallCode=400"
          + " -XX:MaxInlineSize=20 -XX:CICompilerCount=12 -XX:MaxGCPauseMillis=50 -XX:MaxTenuringThreshold=1";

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
    command.addAll(Splitter.on(' ').splitToList(OPTIONS));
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
