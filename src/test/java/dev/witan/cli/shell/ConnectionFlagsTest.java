package dev.witan.cli.shell;

import static dev.witan.cli.Cli.witan;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.witan.api.ClientSettings;
import dev.witan.cli.Cli;
import java.net.URI;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Only reads flags: nothing here connects. */
class ConnectionFlagsTest {
  @ParameterizedTest
  @CsvSource({
    "--endpoints=a:1, http://a:1",
    "--endpoints=https://a:1, https://a:1",
    "--endpoints=a:1 --cacert=ca.crt, https://a:1",
    "--endpoints=a:1 --cacert=, http://a:1",
    "--endpoints=a_b:1, http://a_b:1",
    "--endpoints=unix:a.sock, unix://a.sock",
    "--endpoints=unixs:///A, unixs:///A",
    "--endpoints=unix:///A --cacert=ca.crt, unixs:///A",
    "--endpoints=a:1 --insecure-skip-tls-verify, https://a:1",
    "--endpoints=a:1 --insecure-transport=false --keepalive-time=2s, https://a:1",
    "ETCDCTL_ENDPOINTS=a:1 ETCDCTL_CACERT=ca.crt, https://a:1",
    "ETCDCTL_ENDPOINTS=a:1 --endpoints=b:2, http://b:2",
    "ETCDCTL_ENDPOINTS=, http://127.0.0.1:2379"
  })
  void anEndpointWithoutASchemeUsesTlsIfAFlagForItIsGiven(String line, URI endpoint) {
    assertThat(flags(line).settings().endpoints()).containsExactly(endpoint);
  }

  @ParameterizedTest
  @CsvSource({
    "--user=a:b:c, a, b:c",
    "--user=a:b --password=c, a:b, c",
    "--user=a:, a, ''",
    "ETCDCTL_USER=a:b, a, b",
    "ETCDCTL_PASSWORD=c --user=a, a, c",
    "ETCDCTL_USER=x ETCDCTL_PASSWORD=y --user=a:b, a, b"
  })
  void aUserIsSplitAsEtcdctlDoes(String line, String user, String password) {
    ClientSettings settings = flags(line).settings();
    assertThat(settings.user()).contains(user);
    assertThat(settings.password()).isEqualTo(password);
  }

  @Test
  void aTimeIsReadAsGoWritesIt() {
    assertThat(flags("ETCDCTL_COMMAND_TIMEOUT=1m30s").settings().timeout())
        .isEqualTo(Duration.ofSeconds(90));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --endpoints=host                   | for --endpoints: http://host needs a port
          ETCDCTL_ENDPOINTS=host             | for ETCDCTL_ENDPOINTS: http://host needs a port
          --endpoints=,                      | for --endpoints: it holds no URL
          --command-timeout=soon             | "soon" for --command-timeout
          --dial-timeout=0                   | "0" for --dial-timeout
          --password=x                       | A password needs a user
          --cert=a.crt                       | --cert and --key go together
          --cacert=absent.crt                | Cannot use --cacert absent.crt: there is no such file
          ETCDCTL_CACERT=absent.crt          | Cannot use ETCDCTL_CACERT absent.crt
          ETCDCTL_INSECURE_SKIP_TLS_VERIFY=2 | Give true or false
          ETCDCTL_DISCOVERY_SRV=example.com  | SRV records are not looked up
          """)
  void aMistakeGetsItsCauseAndRemedy(String line, String message) {
    assertThatThrownBy(() -> flags(line).connections().close()).hasMessageContaining(message);
  }

  /** The line's words are flags or variables. */
  private static ConnectionFlags flags(String line) {
    List<String> words = List.of(line.split(" "));
    Cli user = witan("bench");
    for (String word : words) {
      int equals = word.indexOf('=');
      if (!word.startsWith("-")) user.with(word.substring(0, equals), word.substring(equals + 1));
    }
    return new ConnectionFlags(
        Syntax.parse(
            Syntax.command("witan", ConnectionFlags.options()),
            words.stream().filter(word -> word.startsWith("-")).toList()),
        user.terminal());
  }
}
