package dev.witan.testkit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** A member's metrics at one moment, under the names that {@code /metrics} shows. */
final class Scrape {
  private record Sample(String name, Map<String, String> labels, double value) {}

  private static final Pattern LINE = Pattern.compile("(?m)^(\\w+)(?:\\{(.*)})? (\\S+)$");
  private static final Pattern LABEL = Pattern.compile("(\\w+)=\"((?:[^\"\\\\]|\\\\.)*)\"");

  private final List<String> emptyFamilies;
  private final List<Sample> samples;

  Scrape(PrometheusRegistry registry) {
    MetricSnapshots families = registry.scrape();
    emptyFamilies =
        families.stream()
            .filter(family -> family.getDataPoints().isEmpty())
            .map(family -> family.getMetadata().getPrometheusName())
            .toList();
    var text = new ByteArrayOutputStream();
    try {
      PrometheusTextFormatWriter.create().write(text, families);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    samples = LINE.matcher(text.toString(UTF_8)).results().map(Scrape::sample).toList();
  }

  double sum(String name, Map<String, String> labels) {
    List<Sample> named = named(name);
    // A family with labels has no samples until its first event.
    String family = name.replaceFirst("_(total|count|sum|bucket)$", "");
    if (named.isEmpty() && !emptyFamilies.contains(family))
      throw new IllegalArgumentException(
          "There is no metric %s. Use one of: %s."
              .formatted(name, samples.stream().map(Sample::name).distinct().toList()));
    if (!named.isEmpty() && !named.get(0).labels().keySet().containsAll(labels.keySet()))
      throw new IllegalArgumentException(
          "%s lacks one of the labels %s. Use those of %s."
              .formatted(name, labels.keySet(), named.get(0).labels().keySet()));
    return named.stream()
        .filter(sample -> sample.labels().entrySet().containsAll(labels.entrySet()))
        .mapToDouble(Sample::value)
        .sum();
  }

  Map<String, Long> requests() {
    var counts = new TreeMap<String, Long>();
    for (Sample sample : named("grpc_server_started_total")) {
      String method =
          sample.labels().get("grpc_service") + "/" + sample.labels().get("grpc_method");
      if (sample.value() > 0) counts.put(method, (long) sample.value());
    }
    return Collections.unmodifiableMap(counts);
  }

  private List<Sample> named(String name) {
    return samples.stream().filter(sample -> sample.name().equals(name)).toList();
  }

  private static Sample sample(MatchResult line) {
    return new Sample(
        line.group(1),
        LABEL
            .matcher(Objects.requireNonNullElse(line.group(2), ""))
            .results()
            .collect(Collectors.toMap(label -> label.group(1), label -> label.group(2))),
        Double.parseDouble(line.group(3).replace("Inf", "Infinity")));
  }
}
