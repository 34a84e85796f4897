package dev.witan.released;

import static java.util.stream.Collectors.joining;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.common.collect.Sets;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * A file of promises that every later build must keep, one a line, as {@code subject: fact}. Lines
 * are only ever added. So that an addition can break a promise too, a list that may not grow is one
 * line.
 */
public record Baseline(Path file) {
  private static final String RECORD = "mvn test -Dtest='Released*Test' -Dreleased.record";

  public static Baseline of(String name) {
    return new Baseline(Path.of("src/test/resources/released", name + ".txt"));
  }

  public void check(Stream<String> offered) throws IOException {
    check(offered, Boolean.getBoolean("released.record"));
  }

  /** For a list that must also hold all that is new. */
  public void checkWhole(Stream<String> offered) throws IOException {
    List<String> now = offered.toList();
    check(now.stream());
    Set<String> added = Sets.difference(new TreeSet<>(now), Set.copyOf(Files.readAllLines(file)));
    assertTrue(
        added.isEmpty(),
        "%s lacks these. Record them with %s%s".formatted(file, RECORD, list(added.stream())));
  }

  void check(Stream<String> offered, boolean record) throws IOException {
    var promised = new TreeSet<>(Files.readAllLines(file));
    var now = new TreeSet<>(offered.toList());
    Set<String> broken = Sets.difference(promised, now);
    Set<String> added = Sets.difference(now, promised);
    if (!broken.isEmpty()) throw new AssertionError(complaint(broken, added));
    if (record) Files.writeString(file, String.join("\n", now) + "\n");
  }

  private String complaint(Set<String> broken, Set<String> added) {
    Set<String> subjects = Set.copyOf(broken.stream().map(Baseline::subject).toList());
    String instead = list(added.stream().filter(line -> subjects.contains(subject(line))));
    return "This build breaks what %s promises:%s%s\nKeep the old form, and add the new one beside it."
        .formatted(file, list(broken.stream()), instead.isEmpty() ? "" : "\nIt now has:" + instead);
  }

  private static String subject(String line) {
    return line.replaceFirst(": .*", "");
  }

  private static String list(Stream<String> lines) {
    return lines.map(line -> "\n  " + line).collect(joining());
  }
}
