package dev.witan.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.store.machine.MachineCatalog;
import dev.witan.support.Jars;
import dev.witan.support.Notebook;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MachineJarsTest {
  private static final List<String> NOTEBOOK = List.of(Notebook.class.getName());

  @TempDir Path directory;

  public static final class Unbuildable extends Notebook {
    public Unbuildable() {
      throw new IllegalStateException("no licence");
    }
  }

  public static final class Nameless extends Notebook {
    @Override
    public String name() {
      throw new IllegalStateException("no name yet");
    }
  }

  @Test
  void aFolderStandsForItsJarsOfWhichSomeMayBeLibraries() throws Exception {
    Jars.write(directory.resolve("notebook.jar"), NOTEBOOK, Notebook.class);
    Jars.write(directory.resolve("library.jar"), List.of(), Jars.class);
    Files.writeString(directory.resolve("README"), "not a jar");

    MachineCatalog loaded = MachineJars.addTo(MachineCatalog.EMPTY, List.of(directory));

    assertThat(loaded.get("notebook", 1)).isInstanceOf(Notebook.class);
  }

  @Test
  void aMissingFileIsNamed() {
    refused(directory.resolve("gone.jar"), "gone.jar", "Give readable jars");
  }

  @Test
  void aFileThatIsNoJarIsNamedAmongTheOthersInItsFolder() throws IOException {
    Jars.write(directory.resolve("notebook.jar"), NOTEBOOK, Notebook.class);
    Files.writeString(directory.resolve("page.jar"), "<html>Not found</html>");

    refused(directory, "page.jar", "Give readable jars");
  }

  @Test
  void jarsWithoutAServicesFileAreRefused() throws IOException {
    refused(
        Jars.write(directory.resolve("a.jar"), List.of(), Notebook.class),
        "No jar names a machine",
        "META-INF/services/dev.witan.api.Machine");
  }

  @Test
  void aClassThatIsMissingOrNoMachineIsNamed() throws IOException {
    refused(naming("example.Gone"), "example.Gone", "not found");
    refused(naming(Jars.class.getName()), Jars.class.getName(), "not a subtype");
  }

  @Test
  void whatAClassThrowsIsQuoted() throws IOException {
    refused(naming(Unbuildable.class.getName()), "Unbuildable", "no licence");
    refused(naming(Nameless.class.getName()), "no name yet");
  }

  private Path naming(String service) throws IOException {
    return Jars.write(Files.createTempFile(directory, "machines", ".jar"), List.of(service));
  }

  private static void refused(Path path, String... words) {
    assertThatThrownBy(() -> MachineJars.addTo(MachineCatalog.EMPTY, List.of(path)))
        .isInstanceOfSatisfying(
            StartupException.class, failure -> assertThat(failure.isRemoved()).isFalse())
        .hasMessageStartingWith("Cannot load --machine-jars")
        .hasMessageContainingAll(words);
  }
}
