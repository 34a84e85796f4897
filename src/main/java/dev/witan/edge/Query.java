package dev.witan.edge;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The parameters in a URL. */
record Query(Map<String, List<String>> values) {
  List<String> getAll(String name) {
    return values.getOrDefault(name, List.of());
  }

  Optional<String> get(String name) {
    return getAll(name).stream().findFirst();
  }
}
