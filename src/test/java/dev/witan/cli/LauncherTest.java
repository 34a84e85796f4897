package dev.witan.cli;

import static dev.witan.support.Waits.eventually;
import static java.nio.file.StandardCopyOption.COPY_ATTRIBUTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Folders;
import dev.witan.support.Program;
import dev.witan.support.Program.Outcome;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs bin/witan in a copy of the checkout, with stand-ins for java and mvn. */
class LauncherTest {
  private static final String JAVA =
      """
      [ "$1" != -version ] || { echo "openjdk version \\"${JAVA:-17.0.15}\\" 2025-04-15" >&2; exit; }
      case "$*" in
        *Training) while [ -e "${0%/*}/hold" ]; do sleep 0.05; done; echo "${ETCD_NAME:-no setting}" > list ;;
        *-Xshare:dump*) read -r classes < list; echo "$classes" > archive ;;
        *) printf '%s\\n' "pid $$" "$@" ;;
      esac
      """;
  private static final String MVN =
      """
      [ "$2" != -v ] || { echo "Apache Maven ${MAVEN:-3.8.7}"; exit; }
      echo "compiling"
      echo built >> builds
      work=${3#-Dlauncher=}
      echo half > "$work/witan.jar"
      while [ -e "$HOLD" ]; do sleep 0.05; done
      [ -z "$BREAK" ] || exit 1
      echo whole > "$work/witan.jar"
      """;

  @TempDir Path temp;
  private Path checkout;
  private Path tools;
  private Path jar;

  @BeforeEach
  void copyTheCheckout() throws IOException {
    checkout = Files.createDirectories(temp.toRealPath().resolve("my checkout"));
    jar = checkout.resolve("target/witan.jar");
    Files.createDirectories(checkout.resolve("src/main"));
    Files.createFile(checkout.resolve("pom.xml"));
    Files.createDirectory(checkout.resolve("bin"));
    for (String script : List.of("bin/witan", "bin/build-jar.sh"))
      Files.copy(Path.of(script), checkout.resolve(script), COPY_ATTRIBUTES);

    // PATH holds these alone, which also shows that the launcher needs nothing else.
    tools = Files.createDirectory(temp.resolve("tools"));
    for (String name :
        List.of(
            "dirname",
            "readlink",
            "sed",
            "find",
            "ln",
            "rm",
            "mkdir",
            "mv",
            "touch",
            "sleep",
            "ls",
            "cksum",
            "env",
            "sync")) {
      script(name, "PATH=/usr/bin:/bin exec " + name + " \"$@\"");
    }
    script("nice", "shift 2; exec \"$@\"");
    script("java", JAVA);
    script("mvn", MVN);
  }

  @Test
  void buildsOnceThenBecomesTheJvmWithTheArgumentsIntact() throws IOException {
    ProcessBuilder command = witan("server", "--name", "a b", "*");
    command.environment().put("JAVA_OPTS", "-Xmx1g  -Dx=*");
    Program first = Program.start(command);
    Outcome outcome = first.awaitExit();

    assertThat(outcome.out().lines())
        // Given or not by what this machine's kernel offers.
        .filteredOn(word -> !word.equals("-XX:+UseTransparentHugePages"))
        .containsExactly(
            "pid " + first.pid(),
            "-XX:Flags=" + checkout.resolve("src/dist/lib/jvm.flags"),
            "-Xmx1g",
            "-Dx=*",
            "-jar",
            jar.toString(),
            "server",
            "--name",
            "a b",
            "*");
    assertThat(outcome.err()).contains("compiling");
    assertThat(Program.run(witan()).err()).isEmpty();
    assertThat(builds()).isEqualTo(1);
    assertThat(jar.getParent().toFile().list())
        .containsExactlyInAnyOrder("witan.jar", "witan-classes");
  }

  @Test
  void classesAreArchivedWithoutTheMembersSettingsAndNeverUsedForAnotherJarOrJava()
      throws IOException {
    Path first = awaitArchive();
    assertThat(first).hasContent("no setting");
    assertThat(Program.run(witanWith("JAVA_OPTS", "-Xshare:off")).out())
        .doesNotContain("SharedArchiveFile");

    Files.setLastModifiedTime(jar, FileTime.fromMillis(0));
    assertThat(Program.run(witan()).out()).doesNotContain("SharedArchiveFile");
    Path second = awaitArchive();
    assertThat(first).doesNotExist();

    script("java", JAVA + "# upgraded\n");
    assertThat(Program.run(witan()).out()).doesNotContain("SharedArchiveFile");
    assertThat(awaitArchive()).isNotEqualTo(second);
  }

  @Test
  void aPipeEndsWhileTheArchiveIsBeingMade() throws IOException {
    Path hold = Files.createFile(tools.resolve("hold"));
    try {
      ProcessBuilder piped =
          witan().command("/bin/sh", "-c", "\"$0\" get a | sed -n '$p'", checkout + "/bin/witan");
      assertThat(Program.run(piped).out()).isEqualTo("a\n");
    } finally {
      Files.delete(hold);
    }
  }

  /** The archives are made in the background, in the folder that is about to be deleted. */
  @AfterEach
  void awaitTheBackground() {
    eventually("no archive is being made")
        .ignoreExceptions()
        .until(
            () ->
                Folders.contents(temp).keySet().stream().noneMatch(path -> path.endsWith("work")));
  }

  private Path awaitArchive() {
    String flag = "-XX:SharedArchiveFile=";
    return eventually("an archive is used")
        .until(
            () ->
                Program.run(witanWith("ETCD_NAME", "m1"))
                    .out()
                    .lines()
                    .filter(word -> word.startsWith(flag))
                    .findAny(),
            Optional::isPresent)
        .map(word -> Path.of(word.substring(flag.length())))
        .orElseThrow();
  }

  @Test
  void worksThroughAChainOfSymlinks() throws IOException {
    Files.createSymbolicLink(tools.resolve("relative"), Path.of("../my checkout/bin/witan"));
    Path link = Files.createSymbolicLink(temp.resolve("absolute"), tools.resolve("relative"));
    assertThat(Program.run(witan().command(link.toString())).out()).contains(jar.toString());
  }

  @Test
  void aStaleJarIsReplacedWithoutDisturbingWhoeverHasItOpen() throws IOException {
    oldJar();
    try (var open = Files.newBufferedReader(jar)) {
      assertThat(Program.run(witan()).status()).isZero();
      assertThat(open.readLine()).isEqualTo("old");
    }
    assertThat(jar).hasContent("whole");
  }

  @Test
  void severalStartsShareOneBuild() throws IOException {
    Path hold = Files.createFile(temp.resolve("hold"));
    List<Program> starts =
        Stream.generate(() -> Program.start(witanWith("HOLD", hold))).limit(4).toList();
    starts
        .get(0)
        .awaitThat(
            "three wait",
            () -> starts.stream().filter(s -> s.err().contains("Waiting")).count() == 3);
    Files.delete(hold);

    assertThat(starts).allSatisfy(start -> assertThat(start.awaitExit().out()).contains("-jar"));
    assertThat(builds()).isEqualTo(1);
  }

  @Test
  void aKilledBuilderLeavesNoHalfJarAndBlocksNobody() throws IOException {
    Path hold = Files.createFile(temp.resolve("hold"));
    try (Program killed = Program.start(witanWith("HOLD", hold))) {
      killed.awaitThat(
          "it builds",
          () -> Files.exists(jar.resolveSibling("launcher." + killed.pid() + "/witan.jar")));
    }
    assertThat(jar).doesNotExist();

    assertThat(Program.run(witan()).status()).isZero();
    assertThat(jar).hasContent("whole");
  }

  @Test
  void aFailedBuildKeepsTheOldJarAndDoesNotRunIt() throws IOException {
    oldJar();
    assertRefuses(witanWith("BREAK", "yes"), "The build failed");
    assertThat(jar).hasContent("old");
    assertThat(jar.getParent().toFile().list()).containsExactly("witan.jar");
  }

  @Test
  void anOldOrMissingToolIsNamed() throws IOException {
    assertRefuses(witanWith("JAVA", "1.8.0_402"), "is Java 8. Install a JDK, 17 or newer");
    assertRefuses(witanWith("JAVA", "11.0.2"), "is Java 11");
    assertRefuses(witanWith("JAVA_HOME", temp), "Cannot find " + temp + "/bin/java");
    assertRefuses(witanWith("MAVEN", "3.6.0"), "Maven 3.6.0. Install 3.6.3");
    Files.delete(tools.resolve("mvn"));
    assertRefuses(witan(), "Cannot find mvn");
    Files.delete(tools.resolve("java"));
    assertRefuses(witan(), "Cannot find java");
  }

  private static void assertRefuses(ProcessBuilder command, String message) {
    Outcome outcome = Program.run(command);
    assertThat(outcome.err()).contains(message);
    assertThat(outcome.out()).isEmpty();
    assertThat(outcome.status()).isEqualTo(1);
  }

  private ProcessBuilder witan(String... arguments) {
    var command = new ArrayList<>(List.of(checkout.resolve("bin/witan").toString()));
    command.addAll(List.of(arguments));
    var builder = new ProcessBuilder(command).directory(temp.toFile());
    builder.environment().clear();
    builder.environment().put("PATH", tools.toString());
    return builder;
  }

  private ProcessBuilder witanWith(String variable, Object value) {
    ProcessBuilder builder = witan();
    builder.environment().put(variable, value.toString());
    return builder;
  }

  private void script(String name, String body) throws IOException {
    Path script = Files.writeString(tools.resolve(name), "#!/bin/sh\n" + body);
    assertThat(script.toFile().setExecutable(true)).isTrue();
  }

  private void oldJar() throws IOException {
    Files.createDirectories(jar.getParent());
    Files.setLastModifiedTime(Files.writeString(jar, "old"), FileTime.fromMillis(0));
  }

  private int builds() throws IOException {
    return Files.readAllLines(checkout.resolve("builds")).size();
  }
}
