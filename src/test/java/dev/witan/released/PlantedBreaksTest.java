package dev.witan.released;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.DescriptorProtos.FileDescriptorProto;
import com.google.protobuf.Descriptors.FileDescriptor;
import com.google.protobuf.TextFormat;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The baselines notice what would break a user, and let the rest pass. */
class PlantedBreaksTest {
  private static final String JAVA =
      """
      import java.util.*;
      public interface Api {
        int LIMIT = 8;
        interface Machine { String name(); default int version() { return 1; } }
        sealed interface Reply {}
        record Pair(long lease, long revision) implements Reply {}
        enum Role { VOTER, LEARNER }
        class Kit implements Cloneable {
          public Kit() {}
          public static void start(int size) {}
          public List<String> names(String... of) { return List.of(); }
          void inner() {}
        }
      }""";

  private static final String PROTO =
      """
      syntax: 'proto3'
      message_type {
        name: 'Put'
        field { name: 'key' number: 1 type: TYPE_BYTES }
        field { name: 'lease' number: 2 type: TYPE_INT64 }
        enum_type { name: 'Kind' value { name: 'NONE' number: 0 } value { name: 'ALL' number: 1 } }
      }
      service { name: 'KV' method { name: 'Do' input_type: 'Put' output_type: 'Put' } }""";

  private static List<String> releasedJava;

  @TempDir Path directory;

  /** Each row has the text to replace, its replacement, and the promise that breaks, if any. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          enum Role | enum Rank | Api$Role: is enum
          public static void start | static void start | start(int)
          static void start | void start | start(int)
          int size | long size | start(int)
          size) {} | size) throws Exception {} | start(int)
          List<String> | List<Object> | names(String...)
          String... | String[] | names(String...)
          public List | public @org.jspecify.annotations.Nullable List | names(String...)
          public Kit() | public Kit(int size) | Api$Kit()
          class Kit | final class Kit | can be extended
          class Kit | abstract class Kit | Api$Kit: is class
          implements Cloneable | '' | extends Cloneable
          LIMIT = 8 | LIMIT = 9 | LIMIT = 8
          String name(); | String name(); void close(); | writing exactly (name)
          default int version() { return 1; } | int version(); | writing exactly (name)
          interface Machine | interface Machine extends Runnable | writing exactly (name)
          long lease, long revision | long revision, long lease | holds exactly (lease, revision)
          revision) implements Reply {} | revision, int n) implements Reply { public Pair(long a, long b) { this(a, b, 0); } } | holds exactly
          enum Role | record Gone() implements Reply {} enum Role | one of (Api$Pair)
          LEARNER | LEARNER, WITNESS | one of (LEARNER, VOTER)
          void inner() {} | public void stop() {} |
          String name(); | String name(); default void close() {} |
          public static void start | public static synchronized void start |
          enum Role | record Other() {} enum Role |
          """)
  void aChangeToJava(String old, String replacement, String broken) throws Exception {
    if (releasedJava == null) releasedJava = java(JAVA);
    assertThat(JAVA).contains(old);
    judge(releasedJava, java(JAVA.replace(old, replacement)), broken);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          field { name: 'key' number: 1 type: TYPE_BYTES } | "" | bytes key = 1
          'key' | 'name' | bytes key = 1
          number: 2 | number: 3 | int64 lease = 2
          TYPE_INT64 | TYPE_SINT64 | int64 lease = 2
          TYPE_INT64 | TYPE_INT64 label: LABEL_REPEATED | int64 lease = 2
          TYPE_INT64 } | TYPE_INT64 oneof_index: 0 } oneof_decl { name: 'o' } | int64 lease = 2
          'ALL' number: 1 | 'ALL' number: 2 | ALL = 1
          'Do' | 'Do' server_streaming: true | KV.Do: rpc (Put) returns (Put)
          enum_type | field { name: 'more' number: 3 type: TYPE_BOOL } enum_type |
          """)
  void aChangeToAProto(String old, String replacement, String broken) throws Exception {
    assertThat(PROTO).contains(old);
    judge(proto(PROTO), proto(PROTO.replace(old, replacement)), broken);
  }

  @Test
  void recordingAddsAndNeverRemoves() throws IOException {
    Path file = Files.writeString(directory.resolve("flags.txt"), "get: --keys\r\n");

    new Baseline(file).check(Stream.of("put: --lease", "get: --keys"), true);
    assertThatThrownBy(
            () -> new Baseline(file).check(Stream.of("put: --lease", "get: --names"), true))
        .hasMessageContaining("promises:\n  get: --keys\nIt now has:\n  get: --names\n");

    assertThat(file).content().isEqualTo("get: --keys\nput: --lease\n");
  }

  private void judge(List<String> before, List<String> after, String broken) throws IOException {
    var baseline = new Baseline(Files.write(directory.resolve("baseline.txt"), before));
    if (broken == null) {
      baseline.check(after.stream(), true);
    } else {
      assertThatThrownBy(() -> baseline.check(after.stream(), true))
          .hasMessageContaining("This build breaks")
          .hasMessageContaining(broken);
    }
  }

  private List<String> java(String source) throws Exception {
    Path classes = Files.createTempDirectory(directory, "classes");
    Path file = Files.writeString(classes.resolve("Api.java"), source);
    URL annotations = Nullable.class.getProtectionDomain().getCodeSource().getLocation();
    String[] arguments = {"-cp", Path.of(annotations.toURI()).toString(), file.toString()};
    assertThat(ToolProvider.getSystemJavaCompiler().run(null, null, null, arguments)).isZero();
    try (var loader = new URLClassLoader(new URL[] {classes.toUri().toURL()})) {
      return new JavaApi(Set.of()).promises(loader.loadClass("Api")).toList();
    }
  }

  private static List<String> proto(String text) throws Exception {
    FileDescriptorProto file = TextFormat.parse(text, FileDescriptorProto.class);
    return Protos.promises(FileDescriptor.buildFrom(file, new FileDescriptor[0])).toList();
  }
}
