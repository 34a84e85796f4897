package dev.witan.api;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.typesafe.config.ConfigFactory;
import dev.witan.api.DiscoverySettings.Endpoint;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiscoverySettingsTest {
  private static final String POD = "name = my-db-4, discovery = Kubernetes-API";

  @Test
  void aPodNeedsOnlyItsName() {
    Settings settings = of(POD);
    DiscoverySettings discovery = settings.discovery().orElseThrow();
    assertThat(discovery.founders()).containsExactly("my-db-0", "my-db-1", "my-db-2");
    assertThat(discovery.foundersFrom(9)).containsExactly("my-db-9", "my-db-10", "my-db-11");
    assertThat(discovery.statefulSet()).contains("my-db");
    assertThat(((DiscoverySettings.KubernetesApi) discovery.source()).selector())
        .isEqualTo("app.kubernetes.io/name=my-db");
    assertThat(settings.maxVoters()).isEqualTo(7);
    assertThat(Settings.defaults().maxVoters()).isEqualTo(Integer.MAX_VALUE);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          discovery-address = 10.0.0.7 | 10.0.0.7 | http://10.0.0.7:2380 | http://10.0.0.7:2380
          discovery-address = "fd00::7" | fd00::7 | http://[fd00::7]:2380 | http://[fd00::7]:2380
          listen-peer-urls = "http://a_b:1" | a_b | http://a_b:1 | http://a_b:1
          listen-peer-urls = "unix:///A" | localhost | unix:///A | unix:///A
          listen-peer-urls = "http://10.0.0.7:1" | 10.0.0.7 | http://10.0.0.7:1 | http://10.0.0.7:1
          discovery-address = 10.0.0.7, listen-peer-urls = "http://0.0.0.0:1" | 10.0.0.7 | http://0.0.0.0:1 | http://10.0.0.7:1
          discovery-address = 10.0.0.7, initial-advertise-peer-urls = "https://a.b:1" | 10.0.0.7 | https://10.0.0.7:1 | https://a.b:1
          """)
  void theAddressAndThePeerUrlsFillEachOtherIn(
      String given, String address, URI listening, URI advertised) {
    Settings settings = of(POD + "," + given);
    assertThat(settings.discovery().orElseThrow().address()).isEqualTo(address);
    assertThat(settings.listenPeerUrls()).containsExactly(listening);
    assertThat(settings.initialAdvertisePeerUrls()).containsExactly(advertised);
  }

  @Test
  void listsAreTakenAsPeopleTypeThem() {
    DiscoverySettings discovery =
        of("discovery = config, founders = \"bo , ada,\", discovery-endpoints = \" a, b:1 ,[::1]:2\\r\"")
            .discovery()
            .orElseThrow();
    assertThat(discovery.founders()).containsExactly("ada", "bo");
    assertThat(discovery.foundersFrom(9)).containsExactly("ada", "bo");
    assertThat(discovery.source())
        .isEqualTo(
            new DiscoverySettings.Listed(
                List.of(new Endpoint("a", 7627), new Endpoint("b", 1), new Endpoint("::1", 2))));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          discovery = "https://example.com/token" | discovery | kubernetes-api, dns, config
          name = ada, discovery-selector = "a=b" | founders | end in an ordinal
          name = ada | discovery-selector | the pods' labels
          founders = 0 | founders | from 1 to 64
          founders = "a=http://a:1" | founders | without URLs
          discovery = dns | discovery-dns-name | the name to look up
          discovery = config, discovery-endpoints = "http://a:1" | discovery-endpoints | host:port
          discovery = config, discovery-endpoints = "a:x" | discovery-endpoints | host:port
          discovery-address = 0.0.0.0 | discovery-address | own IP
          discovery-address = "$(POD_IP)" | discovery-address | own IP
          discovery-cluster-port = 7627 | discovery-cluster-port | Give another
          initial-cluster = "a=http://a:1" | initial-cluster | Leave one out
          listen-peer-urls = none | listen-peer-urls | needs a peer port
          force-new-cluster = true | force-new-cluster | force-new-cluster-from
          strict-reconfig-check = false | strict-reconfig-check | Leave it on
          max-voters = 2 | max-voters | all 3 founders vote
          discovery = "", force-new-cluster-from = a | force-new-cluster-from | needs discovery
          """)
  void aSettingThatCannotWorkIsRefusedByName(String given, String setting, String remedy) {
    assertThatThrownBy(() -> of(POD + "," + given))
        .isInstanceOfSatisfying(
            InvalidSettingException.class, e -> assertThat(e.setting()).isEqualTo(setting))
        .hasMessageContaining(remedy);
  }

  private static Settings of(String settings) {
    return Settings.of(ConfigFactory.parseString("witan {" + settings + "}"));
  }
}
