package dev.witan.edge;

import dev.witan.edge.method.Method;
import dev.witan.edge.method.Page;
import dev.witan.released.Baseline;
import java.io.IOException;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class ReleasedRoutesTest extends EdgeFixture {
  @Test
  void everyMethodRouteAndPageIsStillServed() throws IOException {
    Stream<String> pages =
        edge.pages().stream()
            .map(Page::path)
            // Only the status page itself asks for its parts.
            .filter(path -> !path.startsWith("/ui/"))
            .filter(this::isServed)
            .map(path -> path + ": page");
    Baseline.of("routes")
        .check(Stream.concat(edge.methods().stream().flatMap(this::promises), pages));
  }

  private Stream<String> promises(Method<?> method) {
    Stream<String> routes =
        method.routes().stream()
            .flatMap(route -> Stream.of(route, route.replace("/v3/", "/v3beta/")))
            .filter(this::isServed)
            .map(route -> "JSON at " + route);
    return Stream.concat(Stream.of("gRPC"), routes).map(fact -> method.name() + ": " + fact);
  }

  /** A route that wants POST says so, and runs nothing. */
  private boolean isServed(String path) {
    return json().get(path).status() != 404;
  }
}
