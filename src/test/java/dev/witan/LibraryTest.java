package dev.witan;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

/** What a host gets with the library, and what it does not. */
class LibraryTest {
  private static final Path RESOURCES = Path.of("src/main/resources");

  @Test
  void ourReferenceConfSetsOnlyOurOwnSections() {
    var reference = ConfigFactory.parseFile(RESOURCES.resolve("reference.conf").toFile());
    assertThat(reference.root().keySet()).isNotEmpty().allMatch(key -> key.startsWith("witan"));
  }

  @Test
  void noResourceCanBeTakenForTheHosts() {
    assertThat(RESOURCES.toFile().list())
        .allMatch(name -> name.matches("reference\\.conf|witan.*"));
  }
}
