package dev.witan.interop;

import dev.witan.support.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Spares later JVMs most of their start-up, by archiving the classes that the first one loaded. */
final class ClassArchive {
  private final Path directory;
  private final String jars;
  private boolean recording;
  private List<String> options = List.of();

  /** The JVMs' class path must begin with {@code jars}. */
  ClassArchive(Path directory, String jars) {
    this.directory = directory;
    this.jars = jars;
  }

  synchronized List<String> optionsForNextJvm() {
    if (recording) return options;
    recording = true;
    return List.of("-XX:DumpLoadedClassList=" + directory.resolve("loaded"));
  }

  /** Where the JDK cannot make an archive, later JVMs do without. */
  void build() throws IOException {
    // The first JVM still writes to its list.
    String loaded = Files.readString(directory.resolve("loaded"));
    Files.writeString(directory.resolve("list"), loaded.substring(0, loaded.lastIndexOf('\n') + 1));
    String archive = "-XX:SharedArchiveFile=" + directory.resolve("classes.jsa");
    var dump =
        List.of(Image.JAVA, "-Xshare:dump", "-XX:SharedClassListFile=list", archive, "-cp", jars);
    if (Program.run(Program.isolated(directory, dump)).status() != 0) return;
    synchronized (this) {
      options = List.of(archive);
    }
  }
}
