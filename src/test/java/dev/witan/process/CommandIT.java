package dev.witan.process;

import static com.google.protobuf.ByteString.copyFromUtf8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.support.Ports;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import dev.witan.support.Program.Outcome;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.apache.pekko.grpc.GrpcClientSettings;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** What someone who runs the jar sees: its messages, exit statuses and ports. */
@Tag("slow")
class CommandIT {
  @RegisterExtension
  static final ProcessCluster cluster =
      ProcessCluster.start(1, "--warning-apply-duration=0", "--warning-unary-request-duration=0");

  private static final Member member = cluster.members().get(0);

  @TempDir Path temp;

  @BeforeEach
  void heal() {
    cluster.restartStopped();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void theHelpCarriesTheDescriptionsFromReferenceConf() {
    Outcome help = Program.run(Program.witan(temp, List.of("server", "--help")));
    assertThat(help.status()).isZero();
    assertThat(help.out()).contains("--election-timeout", "How long a follower waits");
  }

  @Test
  void aWrongFlagIsOneMessage() {
    assertOneMessage(serve("--data-dri=x"), 2, "Did you mean --data-dir?");
    assertOneMessage(serve("--election-timeout", "a\nb"), 2, "\"a\\nb\" for --election-timeout");
    assertThat(temp).isEmptyDirectory();
  }

  @Test
  void aPortInUseIsOneMessage() {
    String port = ":" + member.clientPort();
    // With a peer port it would first say that it listens for a cluster.
    assertOneMessage(
        serve("--listen-client-urls", member.endpoint(), "--listen-peer-urls=none"),
        1,
        port,
        "--listen-client-urls");
    assertOneMessage(
        serve("--data-dir=other", "--listen-peer-urls", member.endpoint()),
        1,
        port,
        "--listen-peer-urls");
  }

  @Test
  void aLockedDirectoryIsOneMessage() {
    assertOneMessage(serve("--data-dir=" + member.dataDir()), 1, "is locked", "--data-dir");
  }

  @Test
  void aForeignDirectoryIsOneMessageAndStaysAsItWas() throws IOException {
    Path foreign = Files.createDirectory(temp.resolve("foreign"));
    Files.writeString(foreign.resolve("journal"), "mine");
    assertOneMessage(serve("--data-dir=foreign"), 1, "not Witan's", "journal");
    assertThat(foreign.toFile().list()).containsExactly("journal");
  }

  @Test
  void aDirectoryOfANewerFormatIsOneMessage() throws IOException {
    Path newer = Files.createDirectory(temp.resolve("newer"));
    Files.writeString(newer.resolve("witan.identity"), "format: 999\n");
    assertOneMessage(serve("--data-dir=newer"), 1, "format 999", "newer version");
  }

  @Test
  void aNormalRunLogsAHandfulOfLinesAndExitsZero() {
    Outcome run = member.terminate();
    assertThat(run.status()).isZero();
    assertThat(run.out()).isEmpty();
    assertThat(run.err()).contains(member.endpoint());
    assertThat(run.err().lines())
        .hasSizeBetween(2, 8)
        .allMatch(line -> line.matches("\\S+Z INFO .*"));

    assertOneMessage(
        serve("--name=another", "--data-dir=" + member.dataDir()), 1, "another", member.name());
  }

  @Test
  @EnabledOnOs(OS.LINUX)
  void onlyTheGivenPortsAreOpen() throws IOException {
    assertThat(OpenPorts.of(member.pid()))
        .containsExactlyInAnyOrder(member.clientPort(), member.peerPort());
  }

  @Test
  void devRunsAClusterAndLeavesNothingBehind() {
    List<Integer> ports = Stream.generate(Ports::free).limit(3).toList();
    String peerPorts = commas(Stream.generate(Ports::free).limit(3));
    ProcessBuilder command =
        Program.witan(
            temp,
            List.of(
                "dev",
                "--members",
                "3",
                "--client-ports",
                commas(ports.stream()),
                "--peer-ports",
                peerPorts));
    command.environment().put("WITAN_NAEM", "x");
    try (Program dev = Program.start(command)) {
      dev.awaitThat("it is ready", () -> dev.out().contains("Stop with Ctrl-C"));
      assertThat(dev.out())
          .contains(commas(ports.stream().map(port -> "http://localhost:" + port)));

      var put =
          PutRequest.newBuilder().setKey(copyFromUtf8("k")).setValue(copyFromUtf8("v")).build();
      client(ports.get(0)).put(put).toCompletableFuture().join();
      var get = RangeRequest.newBuilder().setKey(put.getKey()).build();
      assertThat(client(ports.get(2)).range(get).toCompletableFuture().join().getKvs(0).getValue())
          .isEqualTo(put.getValue());

      Outcome run = dev.terminate();
      assertThat(run.status()).isZero();
      assertThat(run.err())
          .contains("[dev1]", "[dev3]")
          .containsOnlyOnce("WITAN_NAEM")
          .doesNotContain("ERROR");
      assertThat(temp).isEmptyDirectory();
    }
  }

  /** Runs a member on free ports, unless {@code flags} name others, until it exits. */
  private Outcome serve(String... flags) {
    var arguments = new ArrayList<String>();
    arguments.add("--listen-client-urls=http://127.0.0.1:" + Ports.free());
    arguments.add("--listen-peer-urls=http://127.0.0.1:" + Ports.free());
    arguments.addAll(List.of(flags));
    return Program.run(Program.witan(temp, arguments));
  }

  private static void assertOneMessage(Outcome outcome, int status, String... parts) {
    assertThat(outcome.err()).contains(parts).hasLineCount(1).doesNotContain("Exception");
    assertThat(outcome.out()).isEmpty();
    assertThat(outcome.status()).isEqualTo(status);
  }

  private static KVClient client(int port) {
    var settings = GrpcClientSettings.connectToServiceAt("127.0.0.1", port, cluster.system());
    return KVClient.create(
        settings.withTls(false).withDeadline(Program.PATIENCE), cluster.system());
  }

  private static String commas(Stream<?> items) {
    return items.map(String::valueOf).collect(joining(","));
  }
}
