package dev.witan.server;

import static com.google.common.base.Preconditions.checkArgument;
import static java.util.Objects.requireNonNull;

import com.google.common.base.Ascii;
import com.google.common.base.Joiner;
import com.google.common.base.Throwables;
import com.google.common.collect.ImmutableList;
import dev.witan.api.Machine;
import dev.witan.journal.StorageException;
import dev.witan.store.machine.MachineCatalog;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.jar.JarFile;
import java.util.stream.Stream;
import java.util.zip.ZipException;

/** Loads state machines and entity types from jars that name them as services. */
public final class MachineJars {
  private static final String SERVICES = "META-INF/services/" + Machine.class.getName();

  private MachineJars() {}

  /**
   * The catalog with the jars' machines added. A folder stands for the jars in it. All share one
   * class loader, so a jar may hold only what the others depend on.
   *
   * @throws StartupException naming cause and remedy
   */
  public static MachineCatalog addTo(MachineCatalog given, List<Path> paths)
      throws StartupException {
    if (paths.isEmpty()) return given;
    try {
      var jars = new ArrayList<URL>();
      for (Path path : paths) {
        for (Path jar : jarsAt(path)) {
          requireJar(jar);
          jars.add(jar.toUri().toURL());
        }
      }
      var loader = new URLClassLoader(jars.toArray(URL[]::new), Machine.class.getClassLoader());
      List<Machine> found = ImmutableList.copyOf(ServiceLoader.load(Machine.class, loader));
      checkArgument(
          !found.isEmpty(), "No jar names a machine. List each class on a line of %s.", SERVICES);
      return given.and(found);
    } catch (IOException e) {
      throw failure(
          paths, StorageException.describe(e) + ". Give readable jars, or folders of them.");
    } catch (IllegalArgumentException e) {
      throw failure(paths, requireNonNull(e.getMessage()));
    } catch (ServiceConfigurationError | LinkageError | RuntimeException e) {
      throw failure(
          paths,
          "%s. Each class in %s must be public, with a public constructor that takes nothing, and the jars that it needs must be given too."
              .formatted(Joiner.on(", because of ").join(Throwables.getCausalChain(e)), SERVICES));
    }
  }

  /** A class loader passes over what it cannot open. */
  private static void requireJar(Path jar) throws IOException {
    try {
      new JarFile(jar.toFile()).close();
    } catch (ZipException e) {
      throw new ZipException("%s is not a jar (%s)".formatted(jar, e.getMessage()));
    }
  }

  private static List<Path> jarsAt(Path path) throws IOException {
    if (!Files.isDirectory(path)) return List.of(path);
    try (Stream<Path> files = Files.list(path)) {
      return files
          .filter(file -> Ascii.toLowerCase(file.toString()).endsWith(".jar"))
          .sorted()
          .toList();
    }
  }

  private static StartupException failure(List<Path> paths, String causeAndRemedy) {
    return new StartupException(
        "Cannot load --machine-jars %s: %s".formatted(paths, causeAndRemedy), /* removed= */ false);
  }
}
