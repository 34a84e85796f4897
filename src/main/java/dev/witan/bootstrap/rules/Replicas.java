package dev.witan.bootstrap.rules;

import com.google.common.primitives.Ints;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The pods that a StatefulSet is to have: {@code count} ordinals from {@code start} on. */
public record Replicas(String statefulSet, int start, int count) {
  public List<String> names() {
    return IntStream.range(start, start + count).mapToObj(n -> statefulSet + "-" + n).toList();
  }

  /** Whether the pod is one of this set's, and is to go. At zero the cluster only stops. */
  public boolean drops(String name) {
    return count > 0 && ordinal(name).filter(n -> n < start || n - start >= count).isPresent();
  }

  Optional<Integer> ordinal(String name) {
    return name.startsWith(statefulSet + "-")
        ? Optional.ofNullable(Ints.tryParse(name.substring(statefulSet.length() + 1)))
            .filter(n -> n >= 0)
        : Optional.empty();
  }
}
