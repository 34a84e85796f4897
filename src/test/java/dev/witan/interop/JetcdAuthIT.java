package dev.witan.interop;

import static dev.witan.support.Waits.eventually;
import static dev.witan.support.Waits.get;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.port;
import static dev.witan.testkit.Inside.quick;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.store.auth.AccessErrors;
import dev.witan.support.Rpc;
import dev.witan.support.Users;
import dev.witan.wire.Result;
import dev.witan.wire.etcd.StatusRequest;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.KV;
import io.etcd.jetcd.options.WatchOption;
import io.etcd.jetcd.watch.WatchEvent;
import java.time.Duration;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("interop")
class JetcdAuthIT {
  private static final Duration TTL = Duration.ofSeconds(2);

  @Test
  void aConfinedUserWorksAndLogsInAgainWhenItsTokenHasExpired() throws Exception {
    try (var cluster = quick(1).setting("auth-token-ttl", TTL.toSeconds()).start();
        var rpc = new Rpc(port(cluster.leader()));
        var client =
            Client.builder()
                .endpoints(cluster.leader().endpoint())
                .user(bytes("app"))
                .password(bytes(Users.passwordOf("app")))
                .build()) {
      Users.apply(core(cluster.leader()), Users.rootAndApp());
      KV kv = client.getKVClient();
      var events = new LinkedBlockingQueue<WatchEvent>();
      long lease = get(client.getLeaseClient().grant(600)).getID();
      get(client.getLockClient().lock(bytes("app/lock"), lease));
      assertThatThrownBy(() -> get(kv.get(bytes("secret"))))
          .hasMessageContaining("permission denied");
      long first = get(kv.put(bytes("app/a"), bytes("1"))).getHeader().getRevision();

      try (var unused =
          client
              .getWatchClient()
              .watch(
                  bytes("app/a"),
                  WatchOption.builder().withRevision(first).build(),
                  response -> events.addAll(response.getEvents()))) {
        assertThat(events.poll(20, SECONDS).getKeyValue().getValue()).isEqualTo(bytes("1"));
        // It is younger than the last use of jetcd's, and each look at it comes too late to renew
        // it.
        String witness = Users.login(rpc, "app");
        eventually("the expiry")
            .pollInterval(TTL.plusMillis(100))
            .until(
                () -> rpc.call(StatusRequest.getDefaultInstance(), "token", witness),
                Result.failed(AccessErrors.INVALID_TOKEN)::equals);

        get(kv.put(bytes("app/a"), bytes("2")));

        assertThat(events.poll(20, SECONDS).getKeyValue().getValue()).isEqualTo(bytes("2"));
      }
      assertThat(get(client.getLeaseClient().keepAliveOnce(lease)).getTTL()).isEqualTo(600);
    }
  }

  private static ByteSequence bytes(String text) {
    return ByteSequence.from(text, UTF_8);
  }
}
