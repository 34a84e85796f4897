package dev.witan.persistence;

import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.testkit.Inside;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.DynamicTest;

/** Runs a suite of Pekko's persistence TCK, which is on the class path only under -Pinterop. */
final class Tck {
  private static final String PATIENCE =
      "pekko.test { single-expect-default = 30s, filter-leeway = 30s }\n";

  private Tck() {}

  /** One test for each of the suite's, which has run by now against a member over gRPC. */
  @SuppressWarnings("unchecked")
  static List<DynamicTest> run(String plugin, Path classes) throws Exception {

    var suite =
        (BiFunction<String, Config, Map<String, Optional<Throwable>>>)
            load(classes).getConstructor().newInstance();
    try (var store = Inside.quick(1).start()) {
      return suite
          .apply(
              plugin,
              ConfigFactory.parseString(
                  PATIENCE + Services.PLUGINS + Services.remote(store.endpoints())))
          .entrySet()
          .stream()
          .map(
              outcome ->
                  DynamicTest.dynamicTest(
                      outcome.getKey(),
                      () -> {
                        if (outcome.getValue().isPresent()) throw outcome.getValue().get();
                      }))
          .toList();
    }
  }

  /** Into the TCK's own class loader, since it looks a suite's class up by name. */
  private static Class<?> load(Path classes) throws IOException, IllegalAccessException {
    try {
      return Class.forName("dev.witan.persistence.TckRun");
    } catch (ClassNotFoundException firstSuite) {
      String[] arguments = {
        "-proc:none",
        "-cp",
        System.getProperty("java.class.path"),
        "-d",
        classes.toString(),
        "src/test/tck/TckRun.java"
      };
      assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments))
          .as("the compiler's status")
          .isZero();
      Class<?> last = null;
      for (String name : List.of("TckRun$Journal", "TckRun$Snapshots", "TckRun"))
        last =
            MethodHandles.lookup()
                .defineClass(
                    Files.readAllBytes(
                        classes.resolve("dev/witan/persistence/" + name + ".class")));
      return last;
    }
  }
}
