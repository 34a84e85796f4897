package dev.witan.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.jar.JarEntry;
import java.util.jar.JarOutputStream;

/** Makes the jars that {@code --machine-jars} takes. */
public final class Jars {
  private Jars() {}

  /** With no service, it has no services file. */
  @CanIgnoreReturnValue
  public static Path write(Path file, List<String> services, Class<?>... classes)
      throws IOException {
    try (var jar = new JarOutputStream(Files.newOutputStream(file))) {
      for (Class<?> type : classes) {
        String name = type.getName().replace('.', '/') + ".class";
        jar.putNextEntry(new JarEntry(name));
        try (InputStream bytes = type.getResourceAsStream("/" + name)) {
          bytes.transferTo(jar);
        }
      }
      if (!services.isEmpty()) {
        jar.putNextEntry(new JarEntry("META-INF/services/dev.witan.api.Machine"));
        jar.write(String.join("\n", services).getBytes(UTF_8));
      }
    }
    return file;
  }
}
