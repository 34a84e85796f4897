package dev.witan.bootstrap.pekko;

import static dev.witan.support.Waits.eventually;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.member.observe.MemberLog;
import dev.witan.net.OwnClasses;
import dev.witan.support.NoTls;
import dev.witan.support.Ports;
import dev.witan.tls.Tls;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Opens meetings on loopback, and closes them after each test. */
final class Attendees implements AfterEachCallback {
  /** Every place has these ports, so its address alone ranks it. */
  final int port = Ports.free();

  final int clusterPort = Ports.free();
  private final List<PekkoPeerDirectory> opened = new ArrayList<>();

  static String ip(int place) {
    return "127.0.0." + place;
  }

  /** For a process at one place, which is given a list of places. */
  Settings listing(String name, int place, Integer... listed) {
    String endpoints = Stream.of(listed).map(Attendees::ip).collect(joining(","));
    return settings(name, place, Map.of("discovery", "config", "discovery-endpoints", endpoints));
  }

  Settings settings(String name, int place, Map<String, Object> source) {
    var all = new HashMap<>(source);
    all.put("name", name);
    all.put("founders", name);
    all.put("listen-peer-urls", "http://" + ip(place) + ":2380");
    all.put("discovery-address", ip(place));
    all.put("discovery-port", port);
    all.put("discovery-cluster-port", clusterPort);
    return Settings.of(ConfigFactory.parseMap(all).atKey("witan"));
  }

  PekkoPeerDirectory open(Settings settings) {
    return open(settings, NoTls.TLS, ConfigFactory.empty());
  }

  PekkoPeerDirectory open(Settings settings, Tls tls, Config overrides) {
    var meeting =
        PekkoPeerDirectory.open(
            settings, tls, OwnClasses.LOADER, new MemberLog(settings.name()), overrides);
    opened.add(meeting);
    return meeting;
  }

  static List<String> names(PeerDirectory meeting) {
    return meeting.knownPeers().announcements().stream()
        .map(PeerDirectory.Announcement::name)
        .sorted()
        .toList();
  }

  /** Waits until each has met exactly these, and has no doubt. */
  static void awaitSure(List<String> names, PeerDirectory... meetings) {
    eventually("all have met")
        .untilAsserted(
            () -> {
              for (PeerDirectory meeting : meetings) {
                assertThat(meeting.knownPeers().doubts()).isEmpty();
                assertThat(names(meeting)).isEqualTo(names);
              }
            });
  }

  /** Waits until it has met exactly these, and one of its doubts holds all the parts. */
  static void awaitDoubt(PeerDirectory meeting, List<String> names, String... parts) {
    eventually("a doubt")
        .untilAsserted(
            () -> {
              assertThat(meeting.knownPeers().doubts())
                  .anySatisfy(doubt -> assertThat(doubt).contains(parts));
              assertThat(names(meeting)).isEqualTo(names);
            });
  }

  @Override
  public void afterEach(ExtensionContext context) {
    opened.forEach(PekkoPeerDirectory::close);
  }
}
