package dev.witan;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** What a host gets with the library, and what it does not. */
class LibraryTest {
  private static final Path RESOURCES = Path.of("src/main/resources");

  @Test
  void ourReferenceConfOnlyAppendsToTheHostsPekko() {
    var reference = ConfigFactory.parseFile(RESOURCES.resolve("reference.conf").toFile());
    var host = ConfigFactory.parseString("pekko.library-extensions = [theirs]");
    var merged = reference.withFallback(host).resolve();

    assertThat(merged.entrySet())
        .extracting(Map.Entry::getKey)
        .filteredOn(key -> !key.matches("(pekko\\.discovery\\.)?witan.*"))
        .containsExactly("pekko.library-extensions");
    assertThat(merged.getStringList("pekko.library-extensions"))
        .containsExactly("theirs", "dev.witan.coordination.EarlyStart");
  }

  @Test
  void noResourceCanBeTakenForTheHosts() {
    assertThat(RESOURCES.toFile().list())
        .allMatch(name -> name.matches("reference\\.conf|witan.*"));
  }
}
