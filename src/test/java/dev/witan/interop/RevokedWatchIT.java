package dev.witan.interop;

import static dev.witan.support.Waits.PATIENCE;
import static dev.witan.support.Waits.ok;
import static dev.witan.testkit.Inside.core;
import static dev.witan.testkit.Inside.quick;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import dev.witan.member.Member;
import dev.witan.support.Etcdctl;
import dev.witan.support.Program;
import dev.witan.support.Users;
import dev.witan.testkit.TestCluster;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.Permission;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.store.Command;
import io.etcd.jetcd.ByteSequence;
import io.etcd.jetcd.Client;
import io.etcd.jetcd.options.WatchOption;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a program is told when one of its watches loses its permission. */
@Tag("interop")
class RevokedWatchIT {
  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void etcdctlSaysWhyAndItsOtherWatchGoesOnThoughItWasQuietSinceBeforeACompaction(boolean jwt) {
    try (var cluster = (jwt ? quick(1).jwtAuth() : quick(1).simpleAuth()).start()) {
      Member member = withUser(cluster);
      try (Program etcdctl =
          new Etcdctl(cluster.endpoints())
              .startInteractive(
                  "watch --rev=1 app/quiet\nwatch --rev=1 lent\n",
                  "--user=app:" + Users.passwordOf("app"),
                  "watch",
                  "-i")) {
        put(member, "app/quiet", "first");
        put(member, "lent", "second");
        etcdctl.awaitThat(
            "both watch",
            () -> etcdctl.out().contains("first") && etcdctl.out().contains("second"));
        put(member, "other", "");
        put(member, "other", "");
        var all = CompactionRequest.newBuilder().setRevision(member.localView().revision());
        ok(member.write(Command.newBuilder().setCompact(all).build(), PATIENCE));

        Users.apply(member, Users.revokeRole("app", "lent"));
        put(member, "lent", "secret");
        put(member, "app/quiet", "third");

        etcdctl.awaitThat("the other watch goes on", () -> etcdctl.out().contains("third"));
        etcdctl.awaitThat("it says why", () -> etcdctl.err().contains("permission denied"));
        assertThat(etcdctl.err()).containsOnlyOnce("watch was canceled");
        assertThat(etcdctl.out()).containsOnlyOnce("first").doesNotContain("secret");
      }
    }
  }

  @Test
  void jetcdSaysWhy() throws Exception {
    try (var cluster = quick(1).simpleAuth().start();
        var client =
            Client.builder()
                .endpoints(cluster.leader().endpoint())
                .user(ByteSequence.from("app", UTF_8))
                .password(ByteSequence.from(Users.passwordOf("app"), UTF_8))
                .build()) {
      Member member = withUser(cluster);
      var heard = new LinkedBlockingQueue<String>();
      try (var unused =
          client
              .getWatchClient()
              .watch(
                  ByteSequence.from("lent", UTF_8),
                  WatchOption.builder().withCreateNotify(true).build(),
                  response -> heard.add("created"),
                  error -> heard.add(error.getMessage()))) {
        assertThat(heard.poll(20, SECONDS)).isEqualTo("created");

        Users.apply(member, Users.revokeRole("app", "lent"));

        assertThat(heard.poll(20, SECONDS)).contains("permission denied");
      }
    }
  }

  private static Member withUser(TestCluster cluster) {
    Member member = core(cluster.leader());
    Users.apply(member, Users.confined("app", "app/"));
    Users.apply(
        member,
        Users.addRole("lent"),
        Users.grant("lent", Permission.Type.READ, "lent", ""),
        Users.grantRole("app", "lent"));
    return member;
  }

  private static void put(Member member, String key, String value) {
    var put =
        PutRequest.newBuilder()
            .setKey(ByteString.copyFromUtf8(key))
            .setValue(ByteString.copyFromUtf8(value));
    ok(member.write(Command.newBuilder().setPut(put).build(), PATIENCE));
  }
}
