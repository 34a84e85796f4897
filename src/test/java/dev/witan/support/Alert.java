package dev.witan.support;

import static java.util.stream.Collectors.toSet;

import com.google.common.base.Splitter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** One of the alerts that Witan ships, with its YAML. */
public record Alert(String name, String yaml) {
  public static final Path RULES = Path.of("k8s/alerts/rules.yaml");

  public static List<Alert> all() throws IOException {
    return Splitter.on("- alert: ")
        .splitToStream(Files.readString(RULES))
        .skip(1)
        .map(yaml -> new Alert(yaml.lines().findFirst().orElseThrow(), yaml))
        .toList();
  }

  /** The metrics that it reads. Each has a selector, if only for the job. */
  public Set<String> metrics() {
    return found("(\\w+)\\{").collect(toSet());
  }

  /** The labels that it selects by, groups by or prints. */
  public Set<String> labels() {
    return Stream.of(
            found("(\\w+)[=!]~?\""),
            found("by \\((.*?)\\)").flatMap(Splitter.on(", ")::splitToStream),
            found("\\$labels\\.(\\w+)"))
        .flatMap(labels -> labels)
        .collect(toSet());
  }

  /** The labels that only one side of a division has. */
  public Set<String> ignoredLabels() {
    return found("ignoring \\((\\w+)\\)").collect(toSet());
  }

  @Override
  public String toString() {
    return name;
  }

  private Stream<String> found(String regex) {
    return Pattern.compile(regex).matcher(yaml).results().map(match -> match.group(1));
  }
}
