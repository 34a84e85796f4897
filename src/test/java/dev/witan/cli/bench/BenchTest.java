package dev.witan.cli.bench;

import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.protobuf.ByteString;
import dev.witan.api.ClientSettings;
import dev.witan.api.Keys;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.support.Ports;
import dev.witan.support.Rpc;
import dev.witan.testkit.TestCluster;
import dev.witan.wire.etcd.DeleteRangeRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.etcd.RangeRequest;
import dev.witan.wire.etcd.RangeResponse;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class BenchTest {
  private static final String ENDLESS = "--warm-up=0 --seconds=1000 ";
  private static final ByteString ZERO = ByteString.copyFrom(new byte[1]);

  @AutoClose static final TestCluster cluster = TestCluster.start(1);
  @AutoClose static final Rpc rpc = new Rpc(URI.create(cluster.member(0).endpoint()).getPort());

  private final long before = revision();

  @AfterEach
  void deleteEverything() {
    rpc.call(DeleteRangeRequest.newBuilder().setKey(ZERO).setRangeEnd(ZERO).build()).orThrow();
  }

  @ParameterizedTest
  @ValueSource(strings = {"put", "one-caller", "watch --watchers=7"})
  void everyCountedPutIsARevisionAndNoKeyIsLeft(String workload) {
    JsonObject figures = bench(workload).json(Exit.OK);
    long puts =
        number(figures, "succeeded") + number(figures.getAsJsonObject("warm_up"), "succeeded");
    // The trial put and the delete take one each.
    assertThat(revision() - before).isEqualTo(puts + 2);
    assertThat(number(figures, "succeeded")).isPositive();
    assertThat(keys()).isEmpty();
  }

  @Test
  void everyWatcherCountsEveryMeasuredPutOnce() {
    JsonObject figures = bench("watch --watchers=7 --connections=3").json(Exit.OK);
    JsonObject events = figures.getAsJsonObject("events");
    assertThat(number(events, "in_time") + number(events, "late"))
        .isPositive()
        .isEqualTo(7 * number(figures, "succeeded"));
  }

  @Test
  void getsFindKeysThatWereEachPutOnceAndAreDeletedInSteps() {
    assertThat(number(bench("get --keys=5001 --callers=64").json(Exit.OK), "succeeded"))
        .isPositive();
    assertThat(revision() - before).isEqualTo(5001 + 2);
    assertThat(keys()).isEmpty();
  }

  @Test
  void aPrefixThatHoldsAKeyIsRefusedWithNothingWritten() {
    put("/witan-bench/mine");
    assertFails(bench("put"), "/witan-bench/ already holds 1 key,", "--prefix");
    assertThat(revision()).isEqualTo(before + 1);
  }

  @Test
  void anInterruptedRunReportsWhatItHasAndDeletesOnlyItsOwnKeys() {
    List<String> neighbours = List.of("/witan-bench", "/witan-bench0");
    neighbours.forEach(BenchTest::put);
    Cli run = bench(ENDLESS).start();
    eventually("it measures").until(() -> revision() > before + 10);
    run.interrupt();
    assertThat(run.json(Exit.INTERRUPTED).get("complete").getAsBoolean()).isFalse();
    assertThat(keys()).isEqualTo(neighbours);
    assertThat(run.err()).contains("Writing only under /witan-bench/").doesNotContain("\r");
  }

  @Test
  void aKeyThatAnotherClientPutsUnderThePrefixIsSparedAndReported() {
    Cli run = bench(ENDLESS).start();
    eventually("it writes").until(() -> revision() > before);
    put("/witan-bench/theirs");
    run.interrupt();
    assertThat(run.status()).isEqualTo(Exit.FAILED);
    assertThat(run.err()).contains("still holds 1 key.");
    assertThat(keys()).containsExactly("/witan-bench/theirs");
  }

  @Test
  void aRunStopsAtItsWriteLimit() {
    Cli run = bench(ENDLESS + "--value-size=100000 --write-limit=1").start();
    assertThat(number(run.json(Exit.FAILED), "succeeded")).isEqualTo(9);
    assertThat(run.err()).contains("--write-limit");
    assertThat(keys()).isEmpty();
  }

  @Test
  void aPutThatCannotSucceedIsOneError() {
    assertFails(bench("--value-size=1600000"), "Cannot write under", "request is too large");
  }

  @Test
  void oneUnreachableEndpointIsNamedBeforeAnythingIsWritten() {
    String dead = "127.0.0.1:" + Ports.free();
    assertFails(
        bench("--endpoints=" + cluster.member(0).endpoint() + "," + dead),
        dead,
        "Connection refused",
        "--endpoints");
    assertThat(revision()).isEqualTo(before);
  }

  @Test
  void callsToAStoppedMemberAreCountedAsFailedAndAnotherDeletesTheKeys() {
    try (var three = TestCluster.start(3)) {
      var follower = three.followers().get(0);
      var leader = three.leader();
      Cli run =
          bench(
                  ENDLESS
                      + "watch --watchers=2 --command-timeout=10s --endpoints="
                      + follower.endpoint()
                      + ","
                      + leader.endpoint())
              .onTerminal()
              .start();
      eventually("it measures").until(() -> run.err().contains("Measuring"));
      follower.stop();
      eventually("calls fail").until(() -> run.err().matches("(?s).* [1-9][\\d,]* failed.*"));
      run.interrupt();
      JsonObject figures = run.json(Exit.INTERRUPTED);
      assertThat(number(figures, "failed")).isPositive();
      assertThat(figures.get("errors").toString()).contains("UNAVAILABLE");
      assertThat(figures.getAsJsonObject("events").getAsJsonArray("errors")).isNotEmpty();
      bench("--endpoints=" + leader.endpoint()).json(Exit.OK);
    }
  }

  @Test
  void aGetOfAKeyThatHasGoneIsAFailure() {
    Cli run = bench(ENDLESS + "get --keys=1").onTerminal().start();
    eventually("it writes").until(() -> revision() > before);
    deleteEverything();
    eventually("calls fail").until(() -> run.err().matches("(?s).* [1-9][\\d,]* failed.*"));
    run.interrupt();
    assertThat(run.json(Exit.INTERRUPTED).get("errors").toString()).contains("is gone");
  }

  @Test
  void aSecureClusterAdmitsTheRightFlagsAndNamesTheWrongOne() {
    try (var secure = TestCluster.builder().size(1).clientTls().simpleAuth().start()) {
      secure.addUser("app", "pw", Keys.prefix("/witan-bench/"));
      ClientSettings files = secure.clientSettings();
      String endpoint = "--endpoints=" + secure.member(0).endpoint();
      String tls =
          "%s --cacert=%s --cert=%s --key=%s "
              .formatted(
                  endpoint,
                  files.trustedCaFile().orElseThrow(),
                  files.certFile().orElseThrow(),
                  files.keyFile().orElseThrow());
      bench(tls + "watch --watchers=2 --user=app:pw").json(Exit.OK);
      assertFails(bench(tls + "--user=app:wrong"), "Cannot log in", "its password");
      assertFails(bench(tls + "--user=app:pw --prefix=/other/"), "permission denied");
      assertFails(bench(tls), "pass --user");
      assertFails(bench(endpoint), "is not trusted", "--cacert");
    }
  }

  /** A short run against the shared member, unless the arguments say otherwise. */
  private static Cli bench(String arguments) {
    return Cli.witan(
        "bench --json --warm-up=0.1 --seconds=0.3 --keys=50 --callers=4 --connections=2 --command-timeout=30s --endpoints=%s %s"
            .formatted(cluster.member(0).endpoint(), arguments));
  }

  private static void assertFails(Cli run, String... parts) {
    run.fails(Exit.FAILED, parts);
    assertThat(run.err()).doesNotContain("clean-up");
  }

  private static long number(JsonObject json, String name) {
    return json.get(name).getAsLong();
  }

  private static void put(String key) {
    rpc.call(PutRequest.newBuilder().setKey(ByteString.copyFromUtf8(key)).build()).orThrow();
  }

  private static RangeResponse everything() {
    var request = RangeRequest.newBuilder().setKey(ZERO).setRangeEnd(ZERO).setKeysOnly(true);
    return (RangeResponse) rpc.call(request.build()).orThrow();
  }

  private static long revision() {
    return everything().getHeader().getRevision();
  }

  private static List<String> keys() {
    return everything().getKvsList().stream().map(kv -> kv.getKey().toStringUtf8()).toList();
  }
}
