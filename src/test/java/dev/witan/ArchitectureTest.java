package dev.witan;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;
import static java.util.stream.Collectors.counting;
import static java.util.stream.Collectors.groupingBy;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Maps;
import com.tngtech.archunit.base.DescribedPredicate;
import com.tngtech.archunit.core.domain.JavaAccess;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.domain.JavaModifier;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import dev.witan.api.Settings;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ArchitectureTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .importUrl(Settings.class.getProtectionDomain().getCodeSource().getLocation());

  @Test
  void packagesFormNoCycle() {
    // Matched from dev, so that the root package is a slice too.
    slices().matching("dev.(**)").should().beFreeOfCycles().check(PRODUCT);
  }

  @Test
  void aPackageHasFewEnoughFilesToTakeIn() {
    // Users import the API by its package's name, which is so kept as one.
    Map<String, Long> sizes =
        handWritten()
            .filter(type -> !type.getPackageName().equals("dev.witan.api"))
            .collect(groupingBy(JavaClass::getPackageName, counting()));

    assertThat(Maps.filterValues(sizes, files -> files > 25)).isEmpty();
  }

  @Test
  void noNameStandsForTwoClasses() {
    assertThat(handWritten().map(JavaClass::getSimpleName)).doesNotHaveDuplicates();
  }

  @Test
  void everyPackageSaysItsJob() {
    assertThat(handWritten().map(JavaClass::getPackageName).distinct())
        .allSatisfy(
            name ->
                assertThat(Path.of("src/main/java", name.replace('.', '/'), "package-info.java"))
                    .exists());
  }

  @ParameterizedTest
  @CsvSource({
    "api, api net",
    "wire, wire",
    "net, net",
    "tls, tls net",
    "client, client api wire net tls",
    "raft, raft wire",
    "health, health raft",
    "memory, memory",
    "store, store wire api",
    "watch, watch wire net store",
    "engine, engine memory wire store journal",
    "journal, journal wire raft",
    "backup, backup api wire memory raft store journal engine",
    "peer, peer wire net tls raft",
    "member, member api wire net memory raft store watch journal engine peer",
    "member.replica, member.replica api wire net raft",
    "bootstrap, bootstrap api wire net tls raft peer member",
    "edge, edge api wire net tls memory raft store watch member health"
  })
  void aPackageUsesOnlyThoseItMay(String user, String allowed) {
    String[] packages =
        Stream.of(allowed.split(" ")).map(p -> "dev.witan." + p + "..").toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage("dev.witan." + user + "..")
        .should()
        .dependOnClassesThat(resideInAPackage("dev.witan..").and(resideOutsideOfPackages(packages)))
        .check(PRODUCT);
  }

  @Test
  void nothingSelectsOrDrivesTlsByHandNorUsesPekkosInternals() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.witan.wire..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.nio\\.channels\\.Select.*|javax\\.net\\.ssl\\.SSLEngineResult.*|org\\.apache\\.pekko\\.(.*\\.)?(impl|internal|shaded)\\..*")
        .check(PRODUCT);
  }

  @Test
  void nothingRestsOnTheTestKitNorTheKitOnATestFramework() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.witan.testkit..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.witan.testkit..")
        .check(PRODUCT);
    noClasses()
        .that()
        .resideInAPackage("dev.witan.testkit..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.junit..",
            "org.assertj..",
            "org.awaitility..",
            "ch.qos..",
            "org.apache.pekko..testkit..")
        .check(PRODUCT);
  }

  @Test
  void theTestKitShowsOnlyPublicTypes() {
    List<String> shown =
        PRODUCT.stream()
            .filter(type -> type.getPackageName().equals("dev.witan.testkit"))
            .filter(type -> type.getModifiers().contains(JavaModifier.PUBLIC))
            .map(JavaClass::reflect)
            .flatMap(
                type ->
                    Stream.of(
                            Stream.of(type.getMethods()).map(Method::toGenericString),
                            Stream.of(type.getConstructors()).map(Constructor::toGenericString),
                            Stream.of(type.getFields()).map(Field::toGenericString))
                        .flatMap(signatures -> signatures))
            .flatMap(
                signature -> Pattern.compile("(\\w+\\.)+[A-Z]\\w*").matcher(signature).results())
            .map(MatchResult::group)
            .distinct()
            .toList();
    assertThat(shown)
        .contains("dev.witan.Witan")
        .allMatch(
            name ->
                name.matches(
                    "java\\..*|org\\.apache\\.pekko\\.actor\\.typed\\..*"
                        + "|dev\\.witan\\.(Witan|api\\..*|testkit\\.(Test.*|CertificateKind.*))"));
  }

  @Test
  void raftAndTheStoreUseNoClockAndNoThread() {
    noClasses()
        .that()
        .resideInAnyPackage("dev.witan.raft..", "dev.witan.store..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.lang\\.Thread|java\\.time\\.(Clock|InstantSource)|java\\.util\\.(Timer|Date)"
                + "|java\\.util\\.concurrent\\..*(Executor|ForkJoin|Future|ThreadLocalRandom).*"
                + "|com\\.google\\.common\\.base\\.(Stopwatch|Ticker)")
        .orShould()
        .accessTargetWhere(
            named(
                "java\\.lang\\.System\\.(nanoTime|currentTimeMillis)|java\\.time\\..*\\.now"
                    + "|java\\.util\\..*\\.parallel(Stream)?"))
        .check(PRODUCT);
  }

  @Test
  void raftUsesNoFileNoNetworkAndNoPekko() {
    noClasses()
        .that()
        .resideInAPackage("dev.witan.raft..")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "java\\.io\\.(RandomAccess)?File.*|java\\.nio\\.(file|channels)\\..*"
                + "|java\\.net\\..*(Socket|Address).*|org\\.apache\\.pekko\\..*")
        .check(PRODUCT);
  }

  @Test
  void onlyTheCommandLineTouchesTheWholeJvm() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.witan.cli..")
        .should()
        .accessTargetWhere(
            named(
                "java\\.lang\\.System\\.(exit|setProperty)|java\\.security\\.Security\\.setProperty"
                    + "|java\\.lang\\.Runtime\\.(exit|halt|addShutdownHook)"
                    + "|com\\.typesafe\\.config\\.ConfigFactory\\.load"))
        .check(PRODUCT);
  }

  /** A host gets none of these libraries, so a use elsewhere would fail only there. */
  @Test
  void onlyTheCommandLineUsesOptionalLibraries() {
    noClasses()
        .that()
        .resideOutsideOfPackage("dev.witan.cli..")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("ch.qos.logback..", "picocli..", "org.yaml..", "dev.witan.cli..")
        .check(PRODUCT);
  }

  /** A host gets these libraries only if it adds them for discovery. */
  @Test
  void onlyThePeerDirectorysPartsUsePekkoClusterAndDiscovery() {
    String parts =
        "dev\\.witan\\.bootstrap\\.pekko\\.(ClusterSession|ClusterSystemFactory|SeedSelector|ContactProbes|ContactLookups|PodLookup)(\\$.*)?";
    noClasses()
        .that()
        .haveNameNotMatching(parts + "|dev\\.witan\\.(wire\\..*|recipes\\.WitanDiscovery)")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage(
            "org.apache.pekko.cluster..",
            "org.apache.pekko.discovery..",
            "org.apache.pekko.management..")
        .check(PRODUCT);
    noClasses()
        .that()
        .haveNameNotMatching(parts + "|dev\\.witan\\.bootstrap\\.pekko\\.PekkoPeerDirectory")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(parts)
        .check(PRODUCT);
  }

  @Test
  void onlyTheRemoteClientMakesGrpcCalls() {
    noClasses()
        .that()
        .resideOutsideOfPackages("dev.witan.wire..", "dev.witan.client.grpc")
        .should()
        .dependOnClassesThat()
        .haveNameMatching(
            "org\\.apache\\.pekko\\.grpc\\..*|io\\.grpc\\.(ManagedChannel|ClientCall|netty\\.).*")
        .check(PRODUCT);
  }

  private static Stream<JavaClass> handWritten() {
    return PRODUCT.stream()
        .filter(type -> type.isTopLevelClass() && !type.getSimpleName().equals("package-info"))
        .filter(type -> !type.getPackageName().startsWith("dev.witan.wire."));
  }

  private static DescribedPredicate<JavaAccess<?>> named(String regex) {
    return DescribedPredicate.describe(
        "its name matches " + regex,
        access -> (access.getTargetOwner().getName() + "." + access.getName()).matches(regex));
  }
}
