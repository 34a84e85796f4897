package dev.witan.support;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.extension.AnnotatedElementContext;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.io.TempDirFactory;

/** Puts a temporary directory where syncs cost nothing, if the machine has such a place. */
public final class InMemory implements TempDirFactory {
  private static final Path SHARED_MEMORY = Path.of("/dev/shm");

  /** Above the reserve that a member wants on its volume. */
  private static final long ROOM = 48 << 20;

  @Override
  public Path createTempDirectory(AnnotatedElementContext element, ExtensionContext test)
      throws IOException {
    return Files.createTempDirectory(place(), "witan-");
  }

  public static Path place() {
    return Files.isWritable(SHARED_MEMORY) && SHARED_MEMORY.toFile().getUsableSpace() > ROOM
        ? SHARED_MEMORY
        : Path.of(System.getProperty("java.io.tmpdir"));
  }
}
