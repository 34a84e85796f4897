package dev.witan.bootstrap.discovery;

import static dev.witan.api.MemberInfo.Role.JOINING;
import static dev.witan.api.MemberInfo.Role.VOTER;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.text;
import static org.assertj.core.api.Assertions.assertThat;

import dev.witan.api.MemberInfo;
import dev.witan.support.LogLines;
import dev.witan.testkit.Inside;
import dev.witan.testkit.TestCluster;
import dev.witan.testkit.TestMember;
import java.io.IOException;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URI;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Blank processes become a cluster by themselves. */
@Tag("slow")
class DiscoveredFoundingTest {
  @RegisterExtension final LogLines log = new LogLines();

  @Test
  void foundersWaitForEachOtherAndTheRestJoinAsFarAsThereArePlaces() throws IOException {
    try (TestCluster cluster = Inside.empty(Inside.quick(2).discovery().setting("max-voters", 3))) {
      TestMember first = Inside.stranger(cluster);
      TestMember second = Inside.stranger(cluster);
      List<TestMember> later = List.of(Inside.stranger(cluster), Inside.stranger(cluster));

      later.forEach(TestMember::restart);
      second.restart();
      log.await("Not founding a cluster yet", "Waiting for m0.");
      assertThat(probe(second, "/livez")).isEqualTo(200);
      assertThat(probe(second, "/readyz")).isEqualTo(503);
      assertThat(cluster.members()).extracting(TestMember::id).containsOnly(0L);

      first.restart();
      cluster.await(
          "three voters of four",
          () ->
              cluster.members().stream()
                  .allMatch(each -> count(each, VOTER) == 3 && count(each, JOINING) == 1));
      assertThat(
              cluster.members().stream()
                  .map(each -> Inside.status(each).configuration().getClusterId())
                  .distinct())
          .hasSize(1);
      assertThat(log.all())
          .filteredOn(line -> line.contains("as a learner"))
          .isNotEmpty()
          .noneMatch(line -> line.matches(".*Adding m[01].*"));

      TestMember spare =
          later.stream().filter(each -> role(first, each) == JOINING).findAny().orElseThrow();
      put(spare.client(), "k", "by a learner");
      assertThat(text(spare.client(), "k")).isEqualTo("by a learner");
      assertThat(probe(spare, "/readyz")).isEqualTo(200);
      assertThat(role(first, spare)).isEqualTo(JOINING);

      cluster.remove(second);
      cluster.await("the spare's promotion", () -> role(first, spare) == VOTER);
    }
  }

  private static long count(TestMember viewer, MemberInfo.Role role) {
    return viewer.knownMembers().stream().filter(known -> known.role() == role).count();
  }

  private static MemberInfo.Role role(TestMember viewer, TestMember member) {
    return viewer.knownMembers().stream()
        .filter(known -> known.id() == member.id())
        .findAny()
        .orElseThrow()
        .role();
  }

  private static int probe(TestMember member, String path) throws IOException {
    var http =
        (HttpURLConnection)
            URI.create(member.endpoint() + path).toURL().openConnection(Proxy.NO_PROXY);
    try {
      return http.getResponseCode();
    } finally {
      http.disconnect();
    }
  }
}
