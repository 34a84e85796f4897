package dev.witan.coordination;

import static dev.witan.coordination.Hosts.PREFIX;
import static dev.witan.coordination.Hosts.keys;
import static dev.witan.coordination.Hosts.lease;
import static dev.witan.coordination.Hosts.remote;
import static dev.witan.support.Waits.get;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Watches;
import dev.witan.support.Waits;
import dev.witan.testkit.TestBridge;
import dev.witan.testkit.TestCluster;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.apache.pekko.coordination.lease.LeaseTimeoutException;
import org.apache.pekko.coordination.lease.javadsl.LeaseProvider;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("slow")
class WitanLeaseTest {
  private static final String SHORT = "witan-lease.heartbeat-timeout = 2s";
  private static final String TXN = "etcdserverpb.KV/Txn";
  private static final String GRANT = "etcdserverpb.Lease/LeaseGrant";
  private static final String RENEW = "etcdserverpb.Lease/LeaseKeepAlive";

  private static TestCluster cluster;
  private static TestBridge bridge;
  private static String direct;
  private static String bridged;

  @RegisterExtension final Hosts hosts = new Hosts();

  @BeforeAll
  static void start() {
    cluster = TestCluster.start(1);
    bridge = cluster.member(0).bridge();
    direct = remote(cluster.member(0).endpoint());
    bridged = remote(bridge.endpoint());
  }

  @AfterEach
  void mend() {
    bridge.open();
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void oneOwnerHoldsItAtATimeAndEachWinHasAHigherToken() {
    WitanLease ada = lease(hosts.start(direct), "turns", "ada");
    WitanLease bo = lease(hosts.start(direct), "turns", "bo");

    assertThat(get(ada.acquire())).isTrue();
    long first = ada.fencingToken().orElseThrow();
    assertThat(get(bo.acquire())).isFalse();
    assertThat(get(bo.release())).isTrue();
    assertThat(get(ada.acquire())).isTrue();
    assertThat(ada.fencingToken()).hasValue(first);
    assertThat(bo.checkLease()).isFalse();

    var released = ada.release();
    assertThat(ada.checkLease()).isFalse();
    assertThat(get(released)).isTrue();
    assertThat(get(bo.acquire())).isTrue();
    assertThat(bo.fencingToken().orElseThrow()).isGreaterThan(first);
  }

  @Test
  void aNodeThatComesBackUnderItsOldAddressIsAnotherOwner() {
    assertThat(get(lease(hosts.start(direct), "twins", "ada").acquire())).isTrue();
    WitanLease twin = lease(hosts.start(direct), "twins", "ada");

    assertThat(get(twin.acquire())).isFalse();
    assertThat(get(twin.release())).isTrue();
    assertThat(keys(cluster.client(), "twins")).hasSize(1);
  }

  @Test
  void aHolderThatIsCutOffKnowsBeforeItsKeyExpires() {
    WitanLease ada = lease(hosts.start(bridged, SHORT), "cut", "ada");
    WitanLease bo = lease(hosts.start(direct), "cut", "bo");
    assertThat(get(ada.acquire())).isTrue();
    long token = ada.fencingToken().orElseThrow();

    bridge.blackhole();
    cluster.await("the lease to pass on", () -> get(bo.acquire()));

    assertThat(ada.checkLease()).isFalse();
    assertThat(bo.fencingToken().orElseThrow()).isGreaterThan(token);
  }

  @Test
  void aLostLeaseIsNotFreedEarlyAndItsHolderCanWinItBack() {
    WitanLease ada = lease(hosts.start(direct, SHORT), "outage", "ada");
    var lost = new CompletableFuture<Optional<Throwable>>();
    assertThat(get(ada.acquire(lost::complete))).isTrue();
    long token = ada.fencingToken().orElseThrow();

    cluster.member(0).crash();
    assertThat(get(lost).orElseThrow()).hasMessageContaining("no renewal was acknowledged");
    cluster.member(0).restart();

    // A singleton releases at once, while its actor is still stopping.
    assertThat(get(ada.release())).isTrue();
    KeyValue left = keys(cluster.member(0).embedded(), "outage").get(0);
    assertThat(left.modRevision()).isEqualTo(token);
    assertThat(get(ada.acquire())).isTrue();
    assertThat(ada.fencingToken().orElseThrow()).isGreaterThan(token);
  }

  @Test
  void everyCallbackHearsOfAKeyThatWasDeletedByHand() {
    WitanLease ada = lease(hosts.start(direct), "deleted", "ada");
    var heard = new CopyOnWriteArrayList<String>();
    get(
        ada.acquire(
            why -> {
              heard.add("first");
              throw new IllegalStateException("a faulty callback");
            }));
    get(ada.acquire(why -> heard.add(why.orElseThrow().getMessage())));
    get(ada.acquire());

    get(
        cluster
            .client()
            .<Kv.DeleteReply>ask(replyTo -> new Kv.Delete(PREFIX + "deleted", replyTo)));

    cluster.await("both callbacks", () -> heard.size() == 2);
    assertThat(heard.get(1)).contains(PREFIX + "deleted", "its key was deleted");
    assertThat(ada.checkLease()).isFalse();
  }

  @Test
  void anAcquisitionThatLandsAfterItsTimeoutIsUndone() {
    var host = hosts.start(bridged, "witan-lease.lease-operation-timeout = 500ms");
    WitanLease other = lease(host, "connected", "ada");
    cluster.await("a connection", () -> get(other.acquire().exceptionally(slow -> false)));
    var changes =
        cluster
            .client()
            .watch(Keys.of(PREFIX + "late"))
            .take(2)
            .toMat(Sink.seq(), Keep.both())
            .run(host);
    get(changes.first());
    WitanLease ada = lease(host, "late", "ada");

    bridge.hold();
    assertThatThrownBy(() -> get(ada.acquire())).hasCauseInstanceOf(LeaseTimeoutException.class);
    bridge.open();

    assertThat(get(changes.second()))
        .hasExactlyElementsOfTypes(Watches.Written.class, Watches.Removed.class);
    assertThat(ada.checkLease()).isFalse();
    assertThat(other.checkLease()).isTrue();
  }

  @Test
  void aReleaseUnderOneSectionShowsUnderItsCopy() {
    var host = hosts.start(direct, "copy = ${witan-lease}");
    WitanLease ada = lease(host, "copied", "ada");
    var same = LeaseProvider.get(host).getLease("copied", "copy", "ada");
    assertThat(get(ada.acquire()) && get(same.acquire())).isTrue();

    var unused = ada.release();

    assertThat(same.checkLease()).isFalse();
  }

  @Test
  void aThousandLeasesCostOneRenewalAndAreAllReleasedBeforeTheHostStops() {
    long grants = requests(GRANT);
    var host = hosts.start(direct, "witan-lease.lease-operation-timeout = 30s");
    List<WitanLease> shards =
        IntStream.range(0, 1000).mapToObj(shard -> lease(host, "shard-" + shard, "ada")).toList();
    long txns = requests(TXN);

    var won = shards.stream().map(WitanLease::acquire).toList();
    assertThat(won).allMatch(Waits::get);
    awaitRenewals(1);
    Map<String, Long> before = cluster.member(0).requests();
    awaitRenewals(2);

    assertThat(keys(cluster.client(), "shard-").stream().map(KeyValue::lease).distinct())
        .hasSize(1);
    assertThat(requests(GRANT) - grants).isEqualTo(1);
    assertThat(before).containsEntry(TXN, requests(TXN));
    assertThat(requests(TXN) - txns).isBetween(1000L, 1001L);
    assertThat(shards).allMatch(WitanLease::checkLease);

    // Pekko does not wait for the answer.
    var unused = shards.stream().map(WitanLease::release).toList();
    Hosts.stop(host);
    assertThat(keys(cluster.client(), "shard-")).isEmpty();
    assertThat(requests(TXN) - txns).isBetween(2000L, 2001L);
  }

  @Test
  void overlappingCallsOverABreakingConnectionNeverMakeTwoHolders() {
    var host = hosts.start(bridged, "witan-lease.lease-operation-timeout = 30s");
    List<WitanLease> owners =
        IntStream.range(0, 3).mapToObj(owner -> lease(host, "storm", "owner-" + owner)).toList();
    var random = new Random(1);
    var tokens = new ArrayList<Long>();

    for (int round = 0; round < 40; round++) {
      var answers = new ArrayList<CompletionStage<Boolean>>();
      for (int call = 0; call < 6; call++) {
        WitanLease owner = owners.get(random.nextInt(owners.size()));
        answers.add(random.nextBoolean() ? owner.acquire() : owner.release());
      }
      if (round % 10 == 5) bridge.dropConnections();
      answers.forEach(Waits::get);

      List<WitanLease> holders = owners.stream().filter(WitanLease::checkLease).toList();
      assertThat(holders).hasSizeLessThan(2);
      for (WitanLease holder : holders) {
        assertThat(keys(cluster.client(), "storm"))
            .extracting(KeyValue::text)
            .containsExactly(holder.getSettings().ownerName());
        tokens.add(holder.fencingToken().orElseThrow());
      }
    }

    assertThat(tokens).isSorted();
    assertThat(tokens.stream().distinct()).hasSizeGreaterThan(3);
    owners.forEach(owner -> get(owner.release()));
    cluster.await("the key to go", () -> keys(cluster.client(), "storm").isEmpty());
  }

  private static void awaitRenewals(int count) {
    long target = requests(RENEW) + count;
    cluster.await("renewals", () -> requests(RENEW) >= target);
  }

  private static long requests(String method) {
    return cluster.member(0).requests().getOrDefault(method, 0L);
  }
}
