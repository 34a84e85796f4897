package dev.witan.cli.bench;

import dev.witan.wire.RpcError;
import io.grpc.Status.Code;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** Counts failures by their status code, since their messages could be endlessly many. */
final class Faults {
  private final Map<Code, Figures.Fault> byCode = new EnumMap<>(Code.class);

  synchronized void add(RpcError error) {
    byCode.merge(
        error.code(),
        new Figures.Fault(error, 1),
        (earlier, one) -> new Figures.Fault(earlier.first(), earlier.count() + 1));
  }

  synchronized List<Figures.Fault> list() {
    return List.copyOf(byCode.values());
  }

  long count() {
    return list().stream().mapToLong(Figures.Fault::count).sum();
  }
}
