package dev.witan.interop;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.support.Json;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.Election;
import io.etcd.jetcd.KV;
import io.etcd.jetcd.KeyValue;
import io.etcd.jetcd.Watch;
import io.etcd.jetcd.common.exception.CompactedException;
import io.etcd.jetcd.election.LeaderKey;
import io.etcd.jetcd.election.LeaderResponse;
import io.etcd.jetcd.election.NoLeaderException;
import io.etcd.jetcd.election.NotLeaderException;
import io.etcd.jetcd.op.Cmp;
import io.etcd.jetcd.op.CmpTarget;
import io.etcd.jetcd.op.Op;
import io.etcd.jetcd.options.GetOption;
import io.etcd.jetcd.options.LeaseOption;
import io.etcd.jetcd.options.PutOption;
import io.etcd.jetcd.options.WatchOption;
import io.etcd.jetcd.support.Observers;
import io.etcd.jetcd.watch.WatchEvent;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

@Tag("interop")
class JetcdIT {
  @RegisterExtension @AutoClose static final ProcessCluster cluster = ProcessCluster.start(3);

  @AutoClose
  final Client client =
      Client.builder().endpoints(cluster.endpoints().toArray(String[]::new)).build();

  private final KV kv = client.getKVClient();

  /** What listeners were told, as text or as a failure. */
  private final BlockingQueue<Object> heard = new LinkedBlockingQueue<>();

  @Test
  void keysAreWrittenComparedListedAndDeleted() {
    long first = put("kv/a", "1");
    var swap = new Cmp(bytes("kv/a"), Cmp.Op.EQUAL, CmpTarget.modRevision(first));
    Op write = Op.put(bytes("kv/a"), bytes("2"), PutOption.DEFAULT);
    assertThat(get(kv.txn().If(swap).Then(write).commit()).isSucceeded()).isTrue();
    assertThat(get(kv.txn().If(swap).Then(write).commit()).isSucceeded()).isFalse();
    put("kv/b", "3");

    assertThat(list("kv/")).map(JetcdIT::text).containsExactly("kv/a=2", "kv/b=3");
    assertThat(get(kv.get(bytes("kv/a"), GetOption.builder().withRevision(first).build())).getKvs())
        .map(JetcdIT::text)
        .containsExactly("kv/a=1");
    assertThat(get(kv.delete(bytes("kv/a"))).getDeleted()).isOne();
  }

  @Test
  void aWatchGivesHistoryThenLiveEventsThenProgress() throws Exception {
    long start = put("watch/a", "1");
    try (var watcher = watch(client, "watch/", start)) {
      assertThat(next()).isEqualTo("PUT watch/a=1 was ");
      long last = get(kv.delete(bytes("watch/a"))).getHeader().getRevision();
      assertThat(next()).isEqualTo("DELETE watch/a= was 1");

      watcher.requestProgress();
      assertThat((Long) next()).isGreaterThanOrEqualTo(last);
    }
  }

  @Test
  void aWatchFromCompactedHistoryFails() throws Exception {
    long start = put("old", "1");
    long compacted = put("old", "2");
    get(kv.compact(compacted));
    cluster.members().forEach(member -> member.json().post("/v3/kv/range", "{'key':'YQ=='}"));

    try (var unused = watch(client, "old", start)) {
      assertThat(next())
          .isInstanceOfSatisfying(
              CompactedException.class,
              e -> assertThat(e.getCompactedRevision()).isEqualTo(compacted));
    }
  }

  @Test
  void aWatchResumesWithNoGapAfterItsMemberWasKilled() throws Exception {
    ProcessCluster.Member victim = cluster.leader();
    Json survivor = cluster.followers().get(0).json();
    try (var pinned = Client.builder().endpoints(victim.endpoint()).build();
        var unused = watch(pinned, "r", put("r", "1"))) {
      assertThat(next()).isEqualTo("PUT r=1 was ");

      victim.kill();
      try {
        cluster.leader();
        assertThat(survivor.post("/v3/kv/put", "{'key':'cg==','value':'Mg=='}").status())
            .isEqualTo(200);
      } finally {
        cluster.restartStopped();
      }

      Object event = next();
      while (event instanceof Throwable) event = next();
      assertThat(event).isEqualTo("PUT r=2 was 1");
    }
  }

  @Test
  void aLeaseThatIsKeptAliveOutlivesOneThatIsNot() {
    long kept = lease(5);
    try (var unused = client.getLeaseClient().keepAlive(kept, Observers.observer(renewal -> {}))) {
      get(kv.put(bytes("lease/kept"), bytes(""), PutOption.builder().withLeaseId(kept).build()));
      get(
          kv.put(
              bytes("lease/left"), bytes(""), PutOption.builder().withLeaseId(lease(6)).build()));

      eventually("the expiry")
          .pollInterval(Duration.ofMillis(200))
          .until(() -> list("lease/").size() < 2);

      var left =
          get(
              client
                  .getLeaseClient()
                  .timeToLive(kept, LeaseOption.builder().withAttachedKeys().build()));
      assertThat(left.getKeys()).containsExactly(bytes("lease/kept"));
      assertThat(left.getGrantedTTL()).isEqualTo(5);
    }
    get(client.getLeaseClient().revoke(kept));
    assertThat(list("lease/")).isEmpty();
    assertThatThrownBy(() -> get(client.getLeaseClient().keepAliveOnce(kept)))
        .hasMessageContaining("requested lease not found");
  }

  @Test
  void aLockPassesOverAWaiterWhoseLeaseHasGone() {
    var locks = client.getLockClient();
    ByteSequence held = get(locks.lock(bytes("lock"), lease(600))).getKey();
    long doomed = lease(600);
    var second = locks.lock(bytes("lock"), doomed);
    eventually("the second's place").until(() -> list("lock/").size() == 2);
    long lasting = lease(600);
    var third = locks.lock(bytes("lock"), lasting);
    eventually("the third's place").until(() -> list("lock/").size() == 3);

    get(client.getLeaseClient().revoke(doomed));
    assertThatThrownBy(() -> get(second)).hasMessageContaining("session is expired");
    assertThat(third).isNotDone();

    get(locks.unlock(held));
    assertThat(get(third).getKey()).isEqualTo(bytes("lock/" + Long.toHexString(lasting)));
  }

  @Test
  void anElectionIsWonProclaimedObservedAndResigned() throws Exception {
    Election election = client.getElectionClient();
    ByteSequence name = bytes("chair");
    assertThatThrownBy(() -> get(election.leader(name)))
        .hasCauseInstanceOf(NoLeaderException.class);
    LeaderKey ada = get(election.campaign(name, lease(600), bytes("ada"))).getLeader();
    election.observe(name, new Observer());
    assertThat(next()).isEqualTo("ada");
    var bo = election.campaign(name, lease(600), bytes("bo"));

    get(election.proclaim(ada, bytes("ada again")));
    assertThat(next()).isEqualTo("ada again");
    assertThat(bo).isNotDone();

    get(election.resign(ada));
    assertThat(next()).isEqualTo("bo");
    assertThat(get(election.leader(name)).getKv().getKey()).isEqualTo(get(bo).getLeader().getKey());
    assertThatThrownBy(() -> get(election.proclaim(ada, bytes("late"))))
        .hasCauseInstanceOf(NotLeaderException.class);
  }

  private Watch.Watcher watch(Client through, String prefix, long start) {
    var options = WatchOption.builder().isPrefix(true).withRevision(start).withPrevKV(true).build();
    return through
        .getWatchClient()
        .watch(
            bytes(prefix),
            options,
            response -> {
              if (response.isProgressNotify()) heard.add(response.getHeader().getRevision());
              for (WatchEvent event : response.getEvents()) {
                heard.add(
                    "%s %s was %s"
                        .formatted(
                            event.getEventType(),
                            text(event.getKeyValue()),
                            event.getPrevKV().getValue()));
              }
            },
            heard::add);
  }

  private Object next() throws InterruptedException {
    return heard.poll(Program.PATIENCE.toSeconds(), SECONDS);
  }

  private long put(String key, String value) {
    return get(kv.put(bytes(key), bytes(value))).getHeader().getRevision();
  }

  private long lease(long ttl) {
    return get(client.getLeaseClient().grant(ttl)).getID();
  }

  private List<KeyValue> list(String prefix) {
    return get(kv.get(bytes(prefix), GetOption.builder().isPrefix(true).build())).getKvs();
  }

  private static String text(KeyValue pair) {
    return pair.getKey() + "=" + pair.getValue();
  }

  private static ByteSequence bytes(String text) {
    return ByteSequence.from(text, UTF_8);
  }

  private final class Observer implements Election.Listener {
    @Override
    public void onNext(LeaderResponse response) {
      heard.add(response.getKv().getValue().toString());
    }

    @Override
    public void onError(Throwable failure) {
      heard.add(failure);
    }

    @Override
    public void onCompleted() {
      heard.add("the end");
    }
  }
}
