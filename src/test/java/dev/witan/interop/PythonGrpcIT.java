package dev.witan.interop;

import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.graph.Traverser;
import com.google.common.io.Resources;
import com.google.protobuf.DescriptorProtos.FileDescriptorSet;
import com.google.protobuf.Descriptors.FileDescriptor;
import dev.witan.support.Authority;
import dev.witan.support.Program;
import dev.witan.testkit.TestCluster;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.WatchRequest;
import java.io.IOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Debian's python3-grpcio, whose C core is also that of gRPC for C++, Ruby and PHP. */
@Tag("interop")
class PythonGrpcIT {
  @AutoClose static final TestCluster cluster = quick(1).start();

  @TempDir Path directory;

  @Test
  void smallAndLargeValuesArePutReadAndWatched() throws IOException {
    String script =
        """
        client = plain()
        changes = client.watch(b"a")
        for value in b"small", bytes(range(250)) * 5_600:
            client.put(b"a", value)
            print(len(value), client.get(b"a") == value, next(changes) == value)
        """;

    assertThat(python(cluster, script)).containsExactly("5 True True", "1400000 True True");
  }

  @Test
  void largeMetadataIsTakenAndTooMuchFailsOnlyItsOwnCall() throws IOException {
    String script =
        """
        client = plain()
        changes = client.watch(b"b")
        for kib in 17, 64, 100, 1:
            print(kib, status(client.put, b"b", b"%d" % kib, [("padding", "x" * kib * 1024)]))
        print(*(next(changes).decode() for _ in range(3)))
        """;

    assertThat(python(cluster, script))
        .containsExactly("17 OK", "64 OK", "100 RESOURCE_EXHAUSTED", "1 OK", "17 64 1");
  }

  @Test
  void mutualTlsWorksWithAMemberWhoseNameHasAnUnderscore() throws IOException {
    var authority = Authority.root("shop");
    var own =
        authority.issue("store", Authority.Use.SERVER, Duration.ofDays(1), List.of("shop_store"));
    authority.issue("till", Authority.Use.CLIENT).writeTo(directory, "till");
    String script =
        """
        client = secure("shop_store", "ca.crt", "till.key", "till.crt")
        changes = client.watch(b"c")
        client.put(b"c", b"secret")
        print(client.get(b"c").decode(), next(changes).decode())
        print("No certificate:", status(secure("shop_store", "ca.crt").get, b"c"))
        """;

    try (var secure = quick(1).settings(authority.settings(directory, "", own)).start()) {
      assertThat(python(secure, script))
          .containsExactly("secret secret", "No certificate: UNAVAILABLE");
    }
  }

  /** The lines that a script prints. Only Debian's own Python has Debian's modules. */
  private List<String> python(TestCluster target, String script) throws IOException {
    var files = FileDescriptorSet.newBuilder();
    Traverser.forGraph(FileDescriptor::getDependencies)
        .depthFirstPostOrder(
            List.of(PutRequest.getDescriptor().getFile(), WatchRequest.getDescriptor().getFile()))
        .forEach(file -> files.addFile(file.toProto()));
    Files.write(directory.resolve("descriptors"), files.build().toByteArray());
    String client =
        Resources.toString(Resources.getResource("grpc-client.py"), StandardCharsets.UTF_8);
    int port = URI.create(target.leader().endpoint()).getPort();
    var command = List.of("/usr/bin/python3", "-", "descriptors", String.valueOf(port));
    return Program.start(Program.isolated(directory, command), client + script)
        .awaitExit()
        .orFail()
        .lines()
        .toList();
  }
}
