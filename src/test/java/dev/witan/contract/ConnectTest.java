package dev.witan.contract;

import static dev.witan.support.Asks.add;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Asks.failure;
import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.text;
import static dev.witan.testkit.Inside.core;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import com.typesafe.config.ConfigFactory;
import dev.witan.Witan;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed;
import dev.witan.api.Failed.Reason;
import dev.witan.api.InvalidSettingException;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import dev.witan.api.Locks;
import dev.witan.api.Machines;
import dev.witan.api.Members;
import dev.witan.api.MembershipChange;
import dev.witan.api.MembershipOutcome;
import dev.witan.api.MembershipRequest;
import dev.witan.api.Op;
import dev.witan.api.Transaction;
import dev.witan.api.Watches;
import dev.witan.api.WitanException;
import dev.witan.support.Json;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import dev.witan.support.Tally;
import dev.witan.support.Users;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.nio.file.Path;
import java.time.Duration;
import org.apache.pekko.stream.javadsl.Keep;
import org.apache.pekko.stream.javadsl.Sink;
import org.apache.pekko.util.ByteString;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What only {@link Witan#connect} has: failover, TLS, credentials and limits. */
@Tag("slow")
class ConnectTest {
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void callsAndWatchesMoveOnAsEachMemberDiesAndNoWriteIsDoubled() {
    try (var cluster = TestCluster.builder().machines(Tally.V1).start()) {
      Witan witan = cluster.client();
      long from = put(witan, "k", "");
      var watched =
          witan
              .watch(Keys.of("k"), from)
              .take(4)
              .map(Watches.Change::revision)
              .runWith(Sink.seq(), cluster.system());
      var written = Lists.newArrayList(from);
      var load = new Load(witan);
      for (TestMember member : cluster.members()) {
        load.awaitProgress(cluster);
        member.crash();
        written.add(put(cluster.leader().embedded(), "k", ""));
        load.awaitProgress(cluster);
        member.restart();
      }
      load.stopAndCheck();
      assertThat(done(watched)).isEqualTo(written);
    }
  }

  @Test
  void aSilentMemberIsPassedOverByAReadAndAnUnreachedOneByAWrite() {
    try (var cluster = TestCluster.start(1)) {
      TestMember member = cluster.member(0);
      Witan witan =
          cluster.client(
              ClientSettings.of(member.bridge().endpoint(), member.endpoint())
                  .withTimeout(ofSeconds(3)));
      put(member.embedded(), "k", "v");
      done(witan.ready());
      member.bridge().blackhole();
      assertThat(text(witan, "k")).isEqualTo("v");

      put(
          cluster.client(ClientSettings.of(member.bridge().endpoint(), member.endpoint())),
          "k",
          "w");
      assertThat(((Kv.Found) get(witan, "k")).entry().version()).isEqualTo(2);
    }
  }

  @Test
  void aStopEndsAMembershipCallThatIsStillLookingForAMember() {
    try (var cluster = TestCluster.start(1)) {
      Witan witan = cluster.client(ClientSettings.of("http://127.0.0.1:" + Ports.free()));
      var removal =
          MembershipRequest.of(new MembershipChange.Remove(7)).withTimeout(Duration.ofMinutes(10));
      var outcome = witan.<MembershipOutcome>ask(to -> new Members.Change(removal, to));
      // Commands reach the client's actor in order, so once this is refused the call is under way.
      done(witan.<Kv.GetReply>ask(to -> new Kv.Get((ByteString) null, to)));

      done(witan.stop());

      assertThat(done(outcome)).isInstanceOf(MembershipOutcome.NotLeader.class);
    }
  }

  @Test
  void aLockIsNotAskedForAgainWhileAnEarlierRequestCouldStillTakeIt() {
    try (var cluster = TestCluster.start(1)) {
      TestMember member = cluster.member(0);
      Witan witan = cluster.client(member.bridge().clientSettings().withTimeout(ofSeconds(1)));
      done(witan.ready());
      long lease = Contract.grant(member.embedded(), Duration.ofHours(1));
      member.bridge().hold();
      var reply =
          witan.<Locks.AcquireReply>ask(to -> new Locks.Acquire("l", lease, Duration.ZERO, to));
      assertThat(failure(done(reply)).mayHaveHappened()).isTrue();
      member.bridge().open();
      cluster.await("a later call", () -> get(witan, "k") instanceof Kv.Missing);
      // The withdrawal sends transactions too, so only writes show a second try: it puts the key.
      Kv.GetReply key = get(member.embedded(), "l/" + Long.toHexString(lease));
      if (key instanceof Kv.Found found) assertThat(found.entry().version()).isEqualTo(1);
      else
        assertThat(((Kv.Missing) key).revision()).as("untouched, or put and deleted").isIn(1L, 3L);
    }
  }

  @Test
  void messagesPastTheClientsLimitsFail() {
    try (var cluster = TestCluster.builder().size(1).messageLimits(1000, 1000).start()) {
      String large = "x".repeat(2000);
      Failed unsent =
          assertRefused(
              done(cluster.client().<Kv.PutReply>ask(to -> new Kv.Put("k", large, to))),
              Reason.INVALID);
      assertThat(unsent.message()).contains("max-send-bytes");
      put(cluster.member(0).embedded(), "k", large);
      assertRefused(get(cluster.client(), "k"), Reason.OVERLOADED);
      var writeAndRead = Transaction.of(Op.put("other", ""), Op.get("k"));
      assertThat(
              failure(done(cluster.client().<Kv.TxnReply>ask(to -> new Kv.Txn(writeAndRead, to))))
                  .mayHaveHappened())
          .isTrue();
    }
  }

  @Test
  void tlsChecksBothEnds() {
    try (var cluster = TestCluster.builder().size(1).clientTls().start()) {
      put(cluster.client(), "k", "v");
      ClientSettings bare =
          ClientSettings.of(cluster.member(0).endpoint()).withTimeout(ofSeconds(1));
      ClientSettings own = cluster.clientSettings();
      Witan distrustful =
          cluster.client(
              bare.withCertificate(own.certFile().orElseThrow(), own.keyFile().orElseThrow()));
      Witan nameless = cluster.client(bare.withTrustedCa(cluster.authority().certificate()));
      var untrusted = distrustful.<Kv.PutReply>ask(to -> new Kv.Put("k", "w", to));
      assertRefused(get(nameless, "k"), Reason.UNAVAILABLE);
      assertRefused(done(untrusted), Reason.UNAVAILABLE);
      log.await("Still waiting for the cluster", "is not trusted");
      assertThat(text(cluster.client(), "k")).isEqualTo("v");
      assertThatThrownBy(() -> cluster.client(bare.withTrustedCa(Path.of("absent.pem"))))
          .isInstanceOf(WitanException.class)
          .hasMessageContainingAll("trusted-ca-file", "absent.pem");
    }
  }

  @Test
  void aWatchThatLosesItsPermissionFailsAsDenied() {
    try (var cluster = TestCluster.builder().size(1).simpleAuth().start()) {
      Users.apply(core(cluster.leader()), Users.confined("app", "app/"));
      Witan app =
          cluster.client(
              ClientSettings.of(cluster.leader().endpoint())
                  .withCredentials("app", Users.passwordOf("app")));
      var watch =
          app.watch(Keys.of("app/k"), 1).toMat(Sink.seq(), Keep.both()).run(cluster.system());
      done(watch.first());

      Users.apply(core(cluster.leader()), Users.revokeRole("app", "app"));

      assertThatThrownBy(() -> done(watch.second()))
          .hasMessageContaining("permission denied")
          .isInstanceOfSatisfying(
              WitanException.class, why -> assertThat(why.reason()).isEqualTo(Reason.DENIED));
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void credentialsAreCheckedAndAVoidedTokenIsReplaced(boolean jwt) {
    var plan = TestCluster.builder().size(1).machines(Tally.V1);
    try (var cluster =
        (jwt ? plan.jwtAuth() : plan.simpleAuth().setting("auth-token-ttl", 1)).start()) {
      TestMember member = cluster.member(0);
      cluster.addUser("app", "secret", Keys.prefix("app/"));
      ClientSettings anonymous = ClientSettings.of(member.bridge().endpoint());
      assertRefused(get(cluster.client(anonymous), "app/k"), Reason.DENIED);
      Witan wrong = cluster.client(anonymous.withCredentials("app", "guess"));
      assertThatThrownBy(() -> done(wrong.ready())).hasMessageContaining("authentication failed");
      assertRefused(
          done(wrong.<Watches.Event>ask(to -> new Watches.Subscribe(Keys.of("app/k"), to))),
          Reason.DENIED);

      Witan app = cluster.client(anonymous.withCredentials("app", "secret"));
      assertRefused(done(app.<Kv.PutReply>ask(to -> new Kv.Put("other", "v", to))), Reason.DENIED);
      assertRefused(
          done(app.<Watches.Event>ask(to -> new Watches.Subscribe(Keys.of("other"), to))),
          Reason.DENIED);
      assertRefused(add(app, 1), Reason.DENIED);
      cluster.addUser("counter", "secret", Keys.of("/witan/machines/tally"));
      assertThat(add(cluster.client(anonymous.withCredentials("counter", "secret")), 1))
          .isEqualTo(new Machines.Replied<>(1L, 1));

      long from = put(app, "app/k", "before");
      var watch =
          app.watch(Keys.of("app/k"), from)
              .take(2)
              .toMat(Sink.seq(), Keep.both())
              .run(cluster.system());
      done(watch.first());
      long logins = member.requests().get("etcdserverpb.Auth/Authenticate");
      // Any change of users outdates a JWT, and a simple token expires unless it is used.
      if (jwt) cluster.addUser("newcomer", "secret", Keys.of("x"));
      member.bridge().blackhole();
      if (!jwt) outlastAToken(cluster);
      member.bridge().dropConnections();
      member.bridge().open();
      long after = put(member.embedded(), "app/k", "after");
      assertThat(done(watch.second()))
          .extracting(Watches.Change::revision)
          .containsExactly(from, after);
      assertThat(text(app, "app/k")).isEqualTo("after");
      assertThat(member.requests().get("etcdserverpb.Auth/Authenticate")).isGreaterThan(logins);
    }
  }

  @Test
  void aWatchLogsInWhenAuthIsTurnedOnUnderIt() {
    try (var cluster = TestCluster.builder().size(1).start()) {
      TestMember member = cluster.member(0);
      cluster.addUser("root", "secret", Keys.prefix(""));
      Witan witan = cluster.client(cluster.clientSettings().withCredentials("root", "secret"));
      var watch = witan.watch(Keys.of("k")).toMat(Sink.head(), Keep.both()).run(cluster.system());
      done(watch.first());
      assertThat(new Json(member.endpoint()).post("/v3/auth/enable", "{}").status()).isEqualTo(200);
      assertThat(put(witan, "k", "v")).isEqualTo(done(watch.second()).revision());
    }
  }

  private static void outlastAToken(TestCluster cluster) {
    Witan root = cluster.member(0).embedded();
    long lease = Contract.grant(root, ofSeconds(2));
    done(root.<Kv.PutReply>ask(to -> new Kv.Put("clock", "", lease, to)));
    cluster.await("a lease to expire", () -> get(root, "clock") instanceof Kv.Missing);
  }

  @Test
  void unusableSettingsAreRefusedByName() {
    assertThatThrownBy(ClientSettings::of)
        .isInstanceOf(InvalidSettingException.class)
        .hasMessageContaining("endpoints");
    assertThatThrownBy(() -> ClientSettings.of("localhost:1"))
        .hasMessageContaining("http://host:port");
    assertThatThrownBy(() -> ClientSettings.of("http://localhost:1").withTimeout(Duration.ZERO))
        .hasMessageContaining("timeout");
    assertThatThrownBy(() -> ClientSettings.of(ConfigFactory.parseString("endpoint = x")))
        .hasMessageContainingAll("Unknown client setting endpoint", "endpoints");
  }
}
