package dev.witan.cli.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.cli.shell.Syntax;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

class FlagsTest {
  private final Map<String, String> environment = new HashMap<>();
  private final Properties properties = new Properties();
  private final SettingSources sources = new SettingSources(environment, properties);

  @TempDir Path temp;

  @Test
  void eachSourceOverridesTheOnesBelowIt() throws IOException {
    assertThat(settings().name()).isEqualTo("default");
    file("witan.name = file");
    assertThat(settings().name()).isEqualTo("file");
    properties.setProperty("witan.name", "property");
    assertThat(settings().name()).isEqualTo("property");
    environment.put("ETCD_NAME", "etcd");
    environment.put("WITAN_NAME", "");
    assertThat(settings().name()).isEqualTo("etcd");
    environment.put("WITAN_NAME", "witan\r");
    assertThat(settings().name()).isEqualTo("witan");
    assertThat(settings("--name=flag").name()).isEqualTo("flag");
    assertThat(settings("--name=flag", "--name", "@${last}").name()).isEqualTo("@${last}");
  }

  @Test
  void systemPropertiesGiveAListItemByItem() {
    properties.setProperty("witan.join.10", "http://b:2");
    properties.setProperty("witan.join.9", "http://a:1");
    assertThat(settings().join()).map(URI::getHost).containsExactly("a", "b");
    assertThat(settings("--join=http://c:3").join()).map(URI::getHost).containsExactly("c");

    properties.setProperty("witan.join.first", "http://c:3");
    assertThatThrownBy(this::settings).hasMessageContaining("Unknown setting witan.join.first");
  }

  @Test
  void aFileSavedOnWindowsReadsAsACleanOne() throws IOException {
    file("\uFEFFwitan {\r\n name = a\r\n data-dir = /d/${witan.name}\r\n max-txn-ops = 7\r\n}\r\n");
    assertThat(settings().dataDir()).isEqualTo(Path.of("/d/a"));
    assertThat(settings("--name=b").dataDir()).isEqualTo(Path.of("/d/b"));
    assertThat(settings().maxTxnOps()).isEqualTo(7);
  }

  @Test
  void anErrorNamesTheSettingAsTheUserSpelledIt() throws IOException {
    Path file = file("\nwitan.max-txn-ops = x");
    assertThatThrownBy(this::settings)
        .hasMessageContaining("\"x\" for witan.max-txn-ops (" + file + ", line 2)");
    environment.put("ETCD_MAX_TXN_OPS", "y");
    assertThatThrownBy(this::settings).hasMessageContaining("\"y\" for ETCD_MAX_TXN_OPS:");
    assertThatThrownBy(() -> settings("--max-txn-ops=z"))
        .hasMessageContaining("\"z\" for --max-txn-ops:");
  }

  @Test
  void aFileThatWouldHaveNoEffectIsRefused() throws IOException {
    file("name = a");
    assertThatThrownBy(this::settings).hasMessageContaining("no witan section");
    file("witan.nmae = a");
    assertThatThrownBy(this::settings).hasMessageContaining("Did you mean name?");
    Files.delete(file("witan {"));
    assertThatThrownBy(this::settings).hasMessageContaining("Cannot read");
    file("witan {");
    assertThatThrownBy(this::settings).hasMessageContaining("Cannot parse");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --data-dri=x | Unknown flag --data-dri. Did you mean --data-dir? See witan server --help.
          --initial-clustr x | Did you mean --initial-cluster?
          --nmae x | Did you mean --name?
          --elephant x| Unknown flag --elephant. See witan server --help.
          -nme x  | Unknown flag -nme. Did you mean --name?
          --name | --name needs a value.
          --name --data-dir=x | --name needs a value.
          serve | Unexpected argument "serve".
          --heartbeat-interval 500 | for election-timeout: it is less than five times
          """)
  void aMistakeGetsItsCauseAndRemedy(String arguments, String message) {
    assertThatThrownBy(() -> settings(arguments.split(" "))).hasMessageContaining(message);
  }

  @Test
  void unknownVariablesAreReportedButKubernetesServiceLinksAreNot() {
    Stream.of(
            "WITAN_NAEM",
            "ETCD_COLOUR",
            "ETCD_NAME",
            "ETCDCTL_API",
            "WITAN_PORT",
            "WITAN_SERVICE_HOST",
            "WITAN_PEERS_SERVICE_PORT_CLIENT",
            "ETCD_PORT_2379_TCP_ADDR")
        .forEach(name -> environment.put(name, "x"));
    assertThat(read().warnings())
        .singleElement()
        .asString()
        .startsWith("Ignoring ETCD_COLOUR, WITAN_NAEM: no such");
  }

  @ParameterizedTest
  @CsvSource({"--on,true", "--on --text=x,true", "--on=false,false", "--on false,false"})
  void aBooleanFlagTakesAnOptionalValue(String arguments, String expected) {
    CommandSpec spec = CommandSpec.create();
    Flag.allIn(ConfigFactory.parseString("witan { on = false, text = a }"))
        .forEach(flag -> spec.addOption(flag.option()));
    var parsed = Syntax.parse(new CommandLine(spec), List.of(arguments.split(" ")));
    assertThat(parsed.matchedOptionValue("--on", "absent")).isEqualTo(expected);
  }

  @Test
  void devMembersShareTuningAndFoundOneCluster() throws IOException {
    List<Settings> members = dev("--members=2", "--max-txn-ops=9");
    assertThat(members)
        .flatMap(Settings::listenClientUrls)
        .map(URI::getPort)
        .containsExactly(2379, 22379);
    assertThat(members.get(1).initialCluster()).containsOnlyKeys("dev1", "dev2");
    assertThat(members.get(1).maxTxnOps()).isEqualTo(9);
    assertThatThrownBy(() -> dev("--members=1")).hasMessageContaining("Pass --members 2");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --members=0 | from 1 to 7
          --client-ports=1,2 | one port per member
          --client-ports=1,2,x | from 1 to 65535
          --client-ports=1,2,2380 | occurs twice
          --name=a | See witan dev --help
          """)
  void devRefusesAnImpossibleLayout(String argument, String message) {
    assertThatThrownBy(() -> dev(argument)).hasMessageContaining(message);
  }

  @Test
  void devUsesHttpsOnThePortsThatHaveACertificate() throws IOException {
    Settings clients = dev("--members=1", "--auto-tls").get(0);
    Settings peers = dev("--members=1", "--peer-cert-file=a.crt").get(0);

    assertThat(clients.listenClientUrls()).containsExactly(URI.create("https://localhost:2379"));
    assertThat(clients.listenPeerUrls()).containsExactly(URI.create("http://localhost:2380"));
    assertThat(peers.listenClientUrls()).containsExactly(URI.create("http://localhost:2379"));
    assertThat(peers.initialCluster().get("dev1"))
        .containsExactly(URI.create("https://localhost:2380"));
    assertThat(new DevCluster(List.of(1), List.of(2)).banner(clients.security().clientTls()))
        .contains("--endpoints=https://localhost:1 --insecure-skip-tls-verify put");
  }

  private List<Settings> dev(String... arguments) throws IOException {
    var parsed = Syntax.parse(ServerCommand.devSyntax(), List.of(arguments));
    return DevCluster.of(parsed).members(sources.read(parsed).settings(), temp);
  }

  private Settings settings(String... arguments) {
    return read(arguments).settings();
  }

  private SettingSources.Reading read(String... arguments) {
    return sources.read(Syntax.parse(ServerCommand.serverSyntax(), List.of(arguments)));
  }

  private Path file(String text) throws IOException {
    Path file = Files.writeString(temp.resolve("witan.conf"), text);
    properties.setProperty("config.file", file.toString());
    return file;
  }
}
