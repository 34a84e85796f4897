package dev.witan.edge.method;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The parameters in a URL. */
public record Query(Map<String, List<String>> values) {
  public List<String> getAll(String name) {
    return values.getOrDefault(name, List.of());
  }

  public Optional<String> get(String name) {
    return getAll(name).stream().findFirst();
  }
}
