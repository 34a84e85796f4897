package dev.witan;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class DocsTest {
  private static final Pattern JAVA_BLOCK = Pattern.compile("(?s)```java\\R(.*?)```");
  private static final Pattern NAMED_TEST = Pattern.compile("`(\\w+(?:Test|IT))(?:\\.(\\w+))?`");

  /** The page on leases shows a Pekko cluster, which the example is not. */
  static Stream<String> pages() {
    return Stream.concat(
        Stream.of("README.md"),
        Stream.of(new File("docs").list((docs, name) -> name.endsWith(".md")))
            .filter(name -> !name.equals("leases.md"))
            .map(name -> "docs/" + name));
  }

  @ParameterizedTest
  @MethodSource("pages")
  void everyJavaBlockIsLinesOfAnExample(String page) throws IOException {
    // Persistence needs no code of Witan's, so it has no example, and its tests show the queries.
    List<String> examples =
        examples(
            page.endsWith("persistence.md")
                ? "src/test/java/dev/witan/persistence"
                : "examples/src");
    List<String> blocks =
        JAVA_BLOCK
            .matcher(Files.readString(Path.of(page)))
            .results()
            .map(found -> found.group(1))
            .toList();

    if (page.matches(".*(embedding|testing).md")) assertThat(blocks).isNotEmpty();
    assertThat(blocks)
        .filteredOn(block -> examples.stream().noneMatch(file -> file.contains(unindented(block))))
        .as("Blocks of %s that no file in examples/ holds. Copy them from there again", page)
        .isEmpty();
  }

  @Test
  void everyTestThatBacksAGuaranteeExists() throws IOException {
    List<Path> sources;
    try (Stream<Path> files = Files.walk(Path.of("src/test/java"))) {
      sources = files.toList();
    }
    var named =
        NAMED_TEST.matcher(Files.readString(Path.of("docs/guarantees.md"))).results().toList();
    var missing = new ArrayList<String>();
    for (MatchResult test : named) {
      Optional<Path> file =
          sources.stream().filter(path -> path.endsWith(test.group(1) + ".java")).findAny();
      String declaration =
          test.group(2) == null ? "class " + test.group(1) : "void " + test.group(2) + "(";
      if (file.isEmpty() || !Files.readString(file.get()).contains(declaration))
        missing.add(test.group());
    }
    assertThat(named).isNotEmpty();
    assertThat(missing)
        .as("Tests that docs/guarantees.md names. Name what backs those promises now")
        .isEmpty();
  }

  private static List<String> examples(String folder) throws IOException {
    var sources = new ArrayList<String>();
    try (Stream<Path> files = Files.walk(Path.of(folder))) {
      for (Path file : files.filter(path -> path.toString().endsWith(".java")).toList())
        sources.add(unindented(Files.readString(file)));
    }
    return sources;
  }

  /** With a line break at each end, so that only whole lines match. */
  private static String unindented(String code) {
    return code.strip().lines().map(String::strip).collect(joining("\n", "\n", "\n"));
  }
}
