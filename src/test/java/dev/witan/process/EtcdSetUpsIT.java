package dev.witan.process;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.google.common.net.HostAndPort;
import com.google.gson.JsonParser;
import com.google.protobuf.ByteString;
import dev.witan.bootstrap.pekko.NameServer;
import dev.witan.cli.Cli;
import dev.witan.support.Json;
import dev.witan.support.Ports;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import dev.witan.wire.etcd.PutRequest;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.epoll.EpollDomainDatagramChannel;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.unix.DomainDatagramPacket;
import io.netty.channel.unix.DomainSocketAddress;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

/** Hosts that were set up for etcd. */
@Tag("slow")
@EnabledOnOs(OS.LINUX)
class EtcdSetUpsIT {
  @TempDir Path home;

  @Test
  void aNotifyingUnitRunsK3ssFileInAHomeDirectory(@TempDir Path disk) throws Exception {
    int grpc = Ports.free();
    var http = new Json("http://127.0.0.1:" + Ports.free());
    Files.writeString(home.resolve(".profile"), "umask 022");
    Files.writeString(
        home.resolve("config"),
        """
        data-dir: %s
        wal-dir: %s
        listen-client-urls: http://127.0.0.1:%d
        listen-client-http-urls: %s
        listen-peer-urls: http://127.0.0.1:0
        max-request-bytes: 104857600
        experimental-initial-corrupt-check: true
        feature-gates: FastLeaseKeepAlive=true,PriorityRequest=true
        logger: zap
        log-outputs: [stdout, etcd.log]
        enable-log-rotation: true
        log-rotation-config-json: '{"MaxSize": 1, "maxbackups": 2}'
        warning-apply-duration: 1us
        warning-unary-request-duration: 1us
        peer-transport-security:
          ca-file:
          peer-client-cert-auth: false
        """
            .formatted(home, disk, grpc, http.endpoint()));
    ProcessBuilder command = Program.witan(home, List.of("--config-file=config"));

    try (Program member = startUntilReady(command, disk.resolve("notify").toString())) {
      assertThat(http.post("/v3/kv/put", "{'key':'YQ==','value':'c2VjcmV0'}").status())
          .isEqualTo(200);
      assertThat(new Json("http://127.0.0.1:" + grpc).get("/health").status()).isEqualTo(404);
      assertThat(get(grpc).ok()).contains("secret");
      assertThat(get(URI.create(http.endpoint()).getPort()).status()).isNotZero();

      Program.Outcome run = member.terminate();
      assertThat(run.err()).isEmpty();
      // Two threads that log at once may reach the outputs in different orders.
      assertThat(Files.readAllLines(home.resolve("etcd.log")))
          .containsExactlyInAnyOrderElementsOf(run.out().lines().toList());
      assertThat(run.out())
          .contains(
              "--max-request-bytes is lowered to", "got port", "put:<key:\\\"a\\\" value_size:6>")
          .doesNotContain("secret");
      assertThat(run.out().lines().map(line -> JsonParser.parseString(line).getAsJsonObject()))
          .allMatch(line -> line.keySet().containsAll(List.of("level", "ts", "msg")))
          .extracting(line -> line.get("msg").getAsString())
          .contains("apply request took too long", "request stats");
    }

    assertThat(home.resolve("journal")).isEmptyDirectory();
    try (Program unused = startUntilReady(command, "@" + disk)) {
      assertThat(http.post("/v3/kv/range", "{'key':'YQ=='}").text()).contains("c2VjcmV0");
    }
  }

  @Test
  void foundersFindEachOtherInSrvRecordsAndRestartWithoutThem() throws Exception {
    List<Integer> peers = List.of(Ports.free(), Ports.free());
    List<Json> clients =
        peers.stream().map(any -> new Json("http://127.0.0.1:" + Ports.free())).toList();
    try (var dns =
        new NameServer(place -> HostAndPort.fromParts("localhost", peers.get(place - 1)))) {
      IntFunction<Program> start =
          index -> {
            ProcessBuilder command =
                Program.witan(
                    home,
                    List.of(
                        "--name=m" + index,
                        "--discovery-srv=example.test",
                        "--discovery-srv-name=shop",
                        "--enable-grpc-gateway=" + (index == 0),
                        "--listen-peer-urls=http://127.0.0.1:" + peers.get(index),
                        "--listen-client-urls=" + clients.get(index).endpoint()));
            command.command().add(1, "-Djava.naming.provider.url=dns://127.0.0.1:" + dns.port());
            return Program.start(command);
          };
      Program.Outcome unlisted = start.apply(0).awaitExit();
      assertThat(unlisted.err()).contains("there is no SRV record");
      assertThat(unlisted.status()).as("a status after which systemd tries again").isEqualTo(1);

      dns.list("_etcd-server-shop._tcp.example.test", 1, 2);
      try (Program first = start.apply(0)) {
        try (Program second = start.apply(1)) {
          second.awaitThat("both are listed", () -> lists(clients.get(0), "\"m0\"", "\"m1\""));
          assertThat(clients.get(1).get("/health").status()).isEqualTo(200);
          assertThat(clients.get(1).post("/v3/kv/range", "{'key':'YQ=='}").status()).isEqualTo(404);
          second.terminate();
        }
        dns.list("_etcd-server-shop._tcp.example.test");
        try (Program again = start.apply(1)) {
          first.awaitThat("the other is back", () -> again.err().contains("Serving clients"));
          assertThat(again.err()).contains("Using the members in the data directory");
        }
      }
    }
  }

  @Test
  void aRequestOfASixteenthOfTheHeapIsTakenOnceEveryMemberCanTakeIt() {
    try (var cluster =
        ProcessCluster.unstarted(
            2,
            List.of("-Xmx640m", "-XX:-UseSerialGC", "-XX:+UseG1GC"),
            "--max-request-bytes=104857600")) {
      ProcessCluster.Member large = cluster.members().get(0);
      ProcessCluster.Member small = cluster.members().get(1);
      small.runWith("-Xmx256m");
      cluster.restartStopped();
      var put =
          PutRequest.newBuilder()
              .setKey(ByteString.copyFromUtf8("a"))
              .setValue(ByteString.copyFrom(new byte[39 << 20]))
              .build();
      assertThatThrownBy(() -> large.kv().put(put).toCompletableFuture().join())
          .hasMessageContaining("too large for another member");

      small.runWith();
      small.restart();

      await()
          .atMost(Program.PATIENCE)
          .ignoreExceptions()
          .until(() -> large.kv().put(put).toCompletableFuture().join().hasHeader());
      await().atMost(Program.PATIENCE).until(() -> small.status().getDbSizeInUse() > 39 << 20);
    }
  }

  private static boolean lists(Json member, String... names) {
    return Ports.isOpen(URI.create(member.endpoint()).getPort())
        && Stream.of(names)
            .allMatch(
                member.post("/v3/cluster/member/list", "{'linearizable':true}").text()::contains);
  }

  private static Cli get(int port) {
    return Cli.witan("get a").at("127.0.0.1:" + port);
  }

  /** Stands for systemd. */
  private static Program startUntilReady(ProcessBuilder command, String socket)
      throws InterruptedException {
    var heard = new ConcurrentLinkedQueue<String>();
    var loop = new MultiThreadIoEventLoopGroup(1, EpollIoHandler.newFactory());
    try {
      new Bootstrap()
          .group(loop)
          .channel(EpollDomainDatagramChannel.class)
          .handler(
              new SimpleChannelInboundHandler<DomainDatagramPacket>() {
                @Override
                protected void channelRead0(
                    ChannelHandlerContext context, DomainDatagramPacket packet) {
                  heard.add(packet.content().toString(UTF_8));
                }
              })
          .bind(new DomainSocketAddress(socket.replace('@', '\0')))
          .sync();
      command.environment().put("NOTIFY_SOCKET", socket);
      Program member = Program.start(command);
      member.awaitThat("systemd is told", () -> heard.contains("READY=1\n"));
      return member;
    } finally {
      var unused = loop.shutdownGracefully(0, 1, TimeUnit.SECONDS);
    }
  }
}
