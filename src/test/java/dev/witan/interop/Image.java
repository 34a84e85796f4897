package dev.witan.interop;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import com.fasterxml.jackson.annotation.JsonTypeInfo;
import dev.witan.support.ClassArchive;
import dev.witan.support.Program;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import tools.jackson.core.JsonParser;
import tools.jackson.databind.ObjectMapper;

/** Stands in for a container image: this JDK, and an entry point like the one that Jib writes. */
record Image(List<String> entryPoint) {
  private static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();

  /** Up to five JVMs share the machine. None of these changes what a pod does. */
  private static final List<String> THRIFT =
      List.of(
          "-XX:TieredStopAtLevel=1",
          "-XX:-UseG1GC",
          "-XX:+UseSerialGC",
          "-XX:CICompilerCount=1",
          "-Xms64m");

  static Image server() {
    String jar = absolute("target/witan.jar");
    return new Image(List.of("-XX:Flags=" + Program.JVM_FLAGS, "-cp", jar, "dev.witan.cli.Main"));
  }

  /** Compiles the example here, so that it never runs on a stale installed library. */
  static Image example(Path directory) throws IOException {
    Path classes = directory.resolve("example");
    String libraries =
        Stream.concat(
                Stream.of(absolute("target/witan.jar")),
                Stream.of(ObjectMapper.class, JsonParser.class, JsonTypeInfo.class)
                    .map(Image::jarOf))
            .collect(joining(File.pathSeparator));
    var javac = new ArrayList<>(List.of("-proc:none", "-cp", libraries, "-d", classes.toString()));
    try (var sources = Files.walk(Path.of("examples/src/main/java"))) {
      sources.filter(Files::isRegularFile).forEach(source -> javac.add(source.toString()));
    }
    var errors = new ByteArrayOutputStream();
    if (ToolProvider.getSystemJavaCompiler().run(null, errors, errors, javac.toArray(String[]::new))
        != 0) throw new AssertionError("The example does not compile:\n" + errors.toString(UTF_8));
    return new Image(
        List.of(
            "-Dlogback.configurationFile=" + absolute("src/test/resources/logback-test.xml"),
            "-Dtest.log=info",
            "-cp",
            String.join(
                File.pathSeparator,
                libraries,
                classes.toString(),
                absolute("examples/src/main/resources")),
            "example.Node"));
  }

  /** The process has the container's variables, and no other. */
  ProcessBuilder command(Container container, Map<String, String> environment, Path hosts) {
    String temp = container.translate("/tmp");
    if (temp.equals("/tmp")) throw new AssertionError("The pod has no volume at /tmp");
    var command = new ArrayList<String>();
    command.add(JAVA);
    command.addAll(THRIFT);
    command.addAll(ClassArchive.options());
    command.addAll(List.of("-Djava.io.tmpdir=" + temp, "-Djdk.net.hosts.file=" + hosts));
    command.addAll(entryPoint);
    command.addAll(container.arguments(environment));
    ProcessBuilder builder = Program.isolated(Path.of(temp), command);
    builder.environment().putAll(environment);
    return builder;
  }

  private static String jarOf(Class<?> type) {
    String url = type.getProtectionDomain().getCodeSource().getLocation().toString();
    return Path.of(URI.create(url)).toString();
  }

  private static String absolute(String path) {
    return Path.of(path).toAbsolutePath().toString();
  }
}
