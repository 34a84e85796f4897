package dev.witan.released;

import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** The jar of the last release, which is built from git's history once, and kept under target. */
public final class ReleasedJar {
  private static final String COMMIT = "a5b61e8";

  /** The first build downloads what that release depended on. */
  private static final Duration BUILD_PATIENCE = Duration.ofMinutes(10);

  private ReleasedJar() {}

  public static Path path() throws IOException {
    Path folder = Path.of("target", "released", COMMIT).toAbsolutePath();
    Path jar = folder.resolve("target/launcher/witan.jar");
    if (Files.exists(jar)) return jar;

    Files.createDirectories(folder);
    String archive = folder.resolve("source.tar").toString();
    Program.run(new ProcessBuilder("git", "archive", "--output=" + archive, COMMIT)).orFail();
    for (List<String> step :
        List.of(
            List.of("tar", "-xf", archive),
            List.of("mvn", "-B", "-q", "-Dlauncher=target/launcher", "package")))
      Program.start(new ProcessBuilder(step).directory(folder.toFile()))
          .awaitExit(BUILD_PATIENCE)
          .orFail();
    return jar;
  }
}
