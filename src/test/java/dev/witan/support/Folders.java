package dev.witan.support;

import com.google.common.hash.Hashing;
import com.google.common.io.MoreFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Shows that a folder was left as it was. */
public final class Folders {
  private Folders() {}

  /** Every path beneath the folder, with its content's hash if it is a file. */
  public static Map<Path, String> contents(Path folder) throws IOException {
    var contents = new TreeMap<Path, String>();
    try (Stream<Path> paths = Files.walk(folder)) {
      for (Path path : paths.toList())
        contents.put(
            folder.relativize(path),
            Files.isDirectory(path)
                ? ""
                : MoreFiles.asByteSource(path).hash(Hashing.sha256()).toString());
    }
    return contents;
  }
}
