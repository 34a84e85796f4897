package dev.witan.cli.kv;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import dev.witan.api.ClientSettings;
import dev.witan.api.Keys;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.support.Ports;
import dev.witan.support.Rpc;
import dev.witan.testkit.TestCluster;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.LeaseGrantRequest;
import java.net.URI;
import java.util.Random;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class KeyCommandsTest {
  @AutoClose static final TestCluster cluster = TestCluster.start(1);
  static final String ENDPOINT = cluster.member(0).endpoint();
  @AutoClose static final Rpc rpc = new Rpc(URI.create(ENDPOINT).getPort());

  @AfterEach
  void deleteEverything() {
    witan("del --from-key", "").ok();
  }

  @Test
  void getTakesEtcdctlsOptions() {
    assertThat(witan("put a/1 z").ok()).isEqualTo("OK\n");
    long first = revision(witan("put a/2 y --json"));
    assertThat(witan("put a/2 x --prev-kv").ok()).isEqualTo("OK\na/2\ny\n");
    witan("put b w").ok();

    assertThat(witan("get a/1").ok()).isEqualTo("a/1\nz\n");
    assertThat(witan("get a/").ok()).isEmpty();
    assertThat(witan("get a/ --prefix").ok()).isEqualTo("a/1\nz\na/2\nx\n");
    assertThat(witan("get a/1 b --keys-only --order DESCEND").ok()).isEqualTo("a/2\n\na/1\n\n");
    assertThat(witan("get a/2 --from-key --print-value-only").ok()).isEqualTo("x\nw\n");
    assertThat(witan("get --prefix --sort-by value --limit 1", "").ok()).isEqualTo("b\nw\n");
    assertThat(witan("get a --prefix --count-only").ok()).isEqualTo("2\n");
    assertThat(witan("get a/2 --hex --rev " + first).ok()).isEqualTo("\\x61\\x2f\\x32\n\\x79\n");
  }

  @Test
  void delCountsWhatItDeletesAndSparesTheRest() {
    witan("put a/1 x").ok();
    witan("put a0 y").ok();
    assertThat(witan("del a/ --prefix --prev-kv").ok()).isEqualTo("1\na/1\nx\n");
    witan("del --prefix", "").fails(Exit.USAGE, "means every key");
    assertThat(witan("del a0").ok()).isEqualTo("1\n");
  }

  @Test
  void aKeyTakesALeaseInHexAndKeepsItOrItsValue() {
    rpc.call(LeaseGrantRequest.newBuilder().setID(0xab).setTTL(600).build()).orThrow();
    witan("put k old").ok();
    witan("put k --ignore-value --lease AB").ok();
    assertThat(witan("put k new --ignore-lease --prev-kv").ok()).isEqualTo("OK\nk\nold\n");
    assertThat(witan("get k -w json").ok()).contains("\"value\":\"bmV3\",\"lease\":171}");
    witan("put k v --lease ac").fails(Exit.FAILED, "lease not found", "Check --lease");
  }

  @Test
  void anyBytesGoInAndComeOutUnchanged() {
    byte[] value = new byte[200_000];
    new Random(1).nextBytes(value);
    witan("put k").reading(value).ok();
    assertThat(witan("get k --raw").exits(Exit.OK).bytes()).isEqualTo(value);
    witan("get absent --raw").fails(Exit.FOUND_FAULTS, "There is no key absent.");
  }

  @Test
  void aTerminalGetsNoControlCharacterButAValuesLinesAndTabs() {
    String key = "k\033[2J\n";
    witan("put", key).reading("é\tb\nc\r\007".getBytes(UTF_8)).ok();
    witan("put kk").reading(new byte[] {'a', (byte) 0x9b}).ok();

    assertThat(witan("get k --prefix").onTerminal().ok())
        .isEqualTo("k\\u001b[2J\\n\né\tb\nc\\r\\u0007\nkk\na\\233\n");
    assertThat(witan("get", key).ok()).isEqualTo(key + "\né\tb\nc\r\007\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          get                       | KEY is missing
          get a b c                 | Unexpected argument "c"
          get a b --prefix          | END does not go with --prefix
          get a --prefix --from-key | --prefix does not go with --from-key
          get a --raw --prefix      | --raw is for one key
          get a --prefx             | Did you mean --prefix?
          get a --rev=-1            | Give a whole number from 0 up
          get a --order=up          | Use one of: ascend, descend.
          put a                     | standard input is empty
          put a -x                  | put -- before it
          put a b --ignore-value    | VALUE does not go with
          put a b --lease=0x1       | in hex
          put a \uFFFD              | not text in this locale
          del a -w yaml             | Use simple, table or json.
          """)
  void aMistakeGetsItsCauseAndRemedy(String line, String message) {
    witan(line).fails(Exit.USAGE, message);
  }

  @Test
  void inputPastTheLimitIsRefused() {
    witan("put k").reading(new byte[(32 << 20) + 1]).fails(Exit.USAGE, "more than 32 MiB");
    witan("put k").reading(new byte[1_600_000]).fails(Exit.FAILED, "--max-request-bytes");
  }

  @Test
  void aDeadEndpointIsPassedOverAndAllAreNamedIfNoneListens() {
    String dead = "127.0.0.1:" + Ports.free();
    String gone = "127.0.0.1:" + Ports.free();
    witan("put k v --endpoints=" + dead + "," + ENDPOINT).ok();
    witan("get k --endpoints=" + dead + "," + gone)
        .fails(Exit.FAILED, dead, gone, "Nothing listens");
  }

  @Test
  void httpsAtAPlainPortIsNamed() {
    witan("get k --endpoints=" + ENDPOINT.replace("http:", "https:"))
        .fails(Exit.FAILED, ": it does not speak TLS. Check --endpoints");
  }

  @Test
  void aWatchPrintsHistoryAndNewsUntilItsReaderGoes() {
    long first = revision(witan("put a/1 x --json"));
    Cli watch = witan("watch a/ --prefix --prev-kv --rev " + first).awaitOut("x\n");
    witan("put b elsewhere").ok();
    witan("del a/1").ok();
    watch.awaitOut("DELETE");

    watch.closeOutput();
    witan("put a/2 unread").ok();

    assertThat(watch.exits(Exit.CLOSED_PIPE).out())
        .isEqualTo("PUT\na/1\nx\nDELETE\na/1\nx\na/1\n\n");
    assertThat(watch.err()).isEmpty();
  }

  @Test
  void aWatchFromACompactedRevisionFails() {
    long first = revision(witan("put k 1 --json"));
    witan("put k 2").ok();
    rpc.call(CompactionRequest.newBuilder().setRevision(first + 1).build()).orThrow();
    witan("watch k --rev " + first).fails(Exit.FAILED, "from revision " + first, "compacted");
  }

  @Test
  void aSecureClusterAdmitsTheRightFlagsAndNamesTheWrongOne() {
    try (var secure = TestCluster.builder().size(1).clientTls().simpleAuth().start()) {
      secure.addUser("app", "pw", Keys.prefix("app/"));
      ClientSettings files = secure.clientSettings();
      String tls =
          " --endpoints=%s --cert=%s --key=%s"
              .formatted(
                  secure.member(0).endpoint().replace("https://", ""),
                  files.certFile().orElseThrow(),
                  files.keyFile().orElseThrow());
      String trusting = tls + " --cacert=" + files.trustedCaFile().orElseThrow();

      witan("put app/k v" + trusting).with("ETCDCTL_USER", "app:pw").ok();
      witan("status --user=app:pw --insecure-skip-tls-verify" + tls).ok();
      witan("get app/k --user=app:pw" + tls).fails(Exit.FAILED, "is not trusted", "--cacert");
      witan("status" + trusting).fails(Exit.FAILED, "pass --user");
      witan("status --user=app:wrong" + trusting).fails(Exit.FAILED, "its password");
      witan("watch other --user=app:pw" + trusting).fails(Exit.FAILED, "permission denied");
      witan("member leave --user=app:pw" + trusting).fails(Exit.FAILED, "permission denied");
    }
  }

  private static long revision(Cli run) {
    JsonObject header = run.json(Exit.OK).getAsJsonObject("header");
    return header.get("revision").getAsLong();
  }

  private static Cli witan(String line, String... more) {
    return Cli.witan(line, more).at(ENDPOINT);
  }
}
