package dev.witan.released;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.reflect.ClassPath;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigRenderOptions;
import dev.witan.Witan;
import dev.witan.api.Command;
import dev.witan.api.Condition;
import dev.witan.api.Failed;
import dev.witan.api.MembershipChange;
import dev.witan.api.Op;
import dev.witan.api.RefusalReason;
import dev.witan.testkit.CertificateKind;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The commands and the routes have tests like these in their own packages. */
class ReleasedApiTest {
  private static final Set<Class<?>> MAY_GROW =
      Set.of(
          // Users send these, and have no need to take them apart.
          Command.class,
          Op.class,
          Condition.class,
          Condition.Field.class,
          Condition.Relation.class,
          MembershipChange.class,
          CertificateKind.class,
          // These have said from their first release that they may.
          Failed.Reason.class,
          RefusalReason.class);

  @Test
  void theJavaApiIsKept() throws Exception {
    Baseline.of("java")
        .check(
            classes(
                    "dev\\.witan\\.(Witan|(api|coordination|plain|recipes|testkit)\\..*|persistence\\..*(ReadJournal|Exception))")
                .stream()
                .flatMap(new JavaApi(MAY_GROW)::promises));
  }

  @Test
  void everyProtoIsKept() throws Exception {
    var files = new ArrayList<FileDescriptor>();
    for (Class<?> outer : classes("dev\\.witan\\.wire\\..*Proto"))
      files.add((FileDescriptor) outer.getMethod("getDescriptor").invoke(null));
    try (Stream<Path> sources = Files.walk(Path.of("src/main/proto"))) {
      assertThat(files)
          .as("A proto is found only if its java_outer_classname ends in Proto")
          .hasSameSizeAs(sources.filter(file -> file.toString().endsWith(".proto")).toList());
    }
    Baseline.of("protos").checkWhole(files.stream().flatMap(Protos::promises));
  }

  @Test
  void everySettingIsKeptWithItsDefault() throws IOException {
    Stream<String> defaults =
        ConfigFactory.parseFile(new File("src/main/resources/reference.conf"))
            .withoutPath("pekko")
            .resolve()
            .entrySet()
            .stream()
            .map(
                setting ->
                    setting.getKey()
                        + ": "
                        + setting.getValue().render(ConfigRenderOptions.concise()));
    Baseline.of("settings").check(defaults);
  }

  /** The product's own, since the tests have classes in the same packages. */
  private static List<Class<?>> classes(String names) throws IOException, ClassNotFoundException {
    URL product = Witan.class.getProtectionDomain().getCodeSource().getLocation();
    var found = new ArrayList<Class<?>>();
    try (var alone = new URLClassLoader(new URL[] {product}, null)) {
      for (ClassPath.ClassInfo type : ClassPath.from(alone).getTopLevelClasses()) {
        if (type.getName().matches(names))
          found.add(Class.forName(type.getName(), false, Witan.class.getClassLoader()));
      }
    }
    return found;
  }
}
