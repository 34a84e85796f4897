package dev.witan.server;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.grpc;
import static dev.witan.testkit.Inside.quick;
import static dev.witan.testkit.Inside.status;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.protobuf.ByteString;
import dev.witan.support.Authority;
import dev.witan.support.LogLines;
import dev.witan.support.TlsClient;
import dev.witan.support.Waits;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import dev.witan.wire.etcd.KVClient;
import dev.witan.wire.etcd.PutRequest;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

class TlsClusterTest {
  private static final PutRequest PUT =
      PutRequest.newBuilder().setKey(ByteString.copyFromUtf8("key")).build();

  @RegisterExtension final LogLines log = new LogLines();
  @TempDir Path directory;

  private final Map<TestMember, Long> rounds = new ConcurrentHashMap<>();
  private volatile TlsClient client;
  private volatile boolean finished;

  @Test
  void aClusterUnderLoadRotatesItsAuthoritiesWithNoFailedCall() throws Exception {
    // A successor keeps the name, as kubeadm's does.
    Authority oldClients = Authority.root("clients");
    Authority newClients = Authority.root("clients");
    Authority oldPeers = Authority.root("peers");
    Authority newPeers = Authority.root("peers");
    var settings =
        new HashMap<String, Object>(oldClients.settings(directory, "", oldClients.issue("server")));
    settings.putAll(oldPeers.settings(directory, "peer-", oldPeers.issue("peer")));
    client = TlsClient.of(oldClients.issue("app"), oldClients, newClients);
    ExecutorService threads = Executors.newCachedThreadPool();
    try (var cluster = quick(3).settings(settings).start()) {
      var load =
          cluster.members().stream()
              .map(node -> CompletableFuture.supplyAsync(() -> load(cluster, node), threads))
              .toList();
      List<Runnable> steps =
          List.of(
              () -> {},
              () -> Authority.bundle(directory.resolve("ca.crt"), oldClients, newClients),
              () -> Authority.bundle(directory.resolve("peer-ca.crt"), oldPeers, newPeers),
              () -> newClients.issue("server").writeTo(directory, "own"),
              () -> newPeers.issue("peer").writeTo(directory, "peer-own"),
              () -> client = TlsClient.of(newClients.issue("app"), newClients),
              () -> Authority.bundle(directory.resolve("ca.crt"), newClients),
              () -> Authority.bundle(directory.resolve("peer-ca.crt"), newPeers));
      for (Runnable step : steps) {
        step.run();
        // Each caller ends the round that it is in, and one that began after the step.
        Map<TestMember, Long> before = Map.copyOf(rounds);
        eventually("more calls")
            .until(
                () ->
                    load.stream().anyMatch(CompletableFuture::isDone)
                        || cluster.members().stream()
                            .allMatch(
                                node ->
                                    rounds.getOrDefault(node, 0L)
                                        >= before.getOrDefault(node, 0L) + 2));
      }
      finished = true;
      long puts = load.stream().mapToLong(Waits::get).sum();

      for (TestMember node : cluster.members()) {
        TlsClient.of(newClients.issue("app"), newClients).visitAsClient(node.endpoint());
        TlsClient.of(newPeers.issue("peer"), newPeers).visitAsPeer(node.peerUrl());
        assertThatThrownBy(
                () ->
                    TlsClient.of(oldClients.issue("app"), newClients)
                        .visitAsClient(node.endpoint()))
            .isInstanceOf(IOException.class);
        assertThatThrownBy(
                () -> TlsClient.of(oldPeers.issue("peer"), newPeers).visitAsPeer(node.peerUrl()))
            .isInstanceOf(IOException.class);
      }
      // The leader must dial it anew, with what it has loaded since its own start.
      TestMember follower = cluster.followers().get(0);
      follower.restart();
      log.await("Peer %x is back".formatted(follower.id()));
      KVClient kv = kv(cluster, follower);
      assertThat(get(kv.put(PUT)).getHeader().getRevision()).isEqualTo(puts + 2);
      kv.close();
    } finally {
      finished = true;
      threads.shutdown();
    }
  }

  @Test
  void madeUpCertificatesServeBothPortsAndAKilledLeaderIsForgottenAtOnce() throws Exception {
    var settings =
        Map.of(
            "auto-tls",
            true,
            "peer-auto-tls",
            true,
            "tls-min-version",
            "TLS1.3",
            "election-timeout",
            "50s");
    try (var cluster = quick(2).settings(settings).start()) {
      TestMember leader = cluster.leader();
      TestMember survivor = cluster.followers().get(0);
      leader.crash();
      eventually("the leader to be forgotten").until(() -> status(survivor).leader() == 0);

      var anyone = TlsClient.trustingAnyone();
      assertThat(anyone.visitAsClient(survivor.endpoint()).getSubjectAlternativeNames())
          .containsExactly(List.of(7, "127.0.0.1"));
      for (String url : List.of(survivor.endpoint(), survivor.peerUrl())) {
        try (SSLSocket old = anyone.connect(url)) {
          old.setEnabledProtocols(new String[] {"TLSv1.2"});
          assertThatThrownBy(old::startHandshake).hasMessageContaining("protocol_version");
        }
      }

      // Whether the survivor leads cannot be learnt without trusting its certificate.
      var forcing =
          new HashMap<String, Object>(
              Authority.root("ca")
                  .settings(directory, "peer-", Authority.root("ca").issue("peer")));
      forcing.put("force-new-cluster", true);
      assertThatThrownBy(() -> leader.restartWith(forcing))
          .hasMessageContainingAll("Cannot force", "is not trusted");
    }
  }

  /** Writes on one lasting connection, and opens a new one after each write. Returns how often. */
  private long load(TestCluster cluster, TestMember node) {
    KVClient kv = kv(cluster, node);
    try {
      while (!finished) {
        get(kv.put(PUT));
        client.visitAsClient(node.endpoint());
        rounds.merge(node, 1L, Long::sum);
      }
      return rounds.get(node);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    } finally {
      kv.close();
    }
  }

  private KVClient kv(TestCluster cluster, TestMember node) {
    return KVClient.create(
        grpc(cluster, node).withTls(true).withSslContext(client.context()), cluster.system());
  }
}
