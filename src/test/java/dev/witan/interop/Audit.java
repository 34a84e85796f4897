package dev.witan.interop;

import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.google.common.collect.Sets;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.awaitility.core.ConditionFactory;

/** What must hold after every step of the story. */
final class Audit {
  private final Rig rig;
  private final PodClient client;
  private final Traffic traffic;
  private final Set<String> everyId = new HashSet<>();
  private Map<String, String> ids = Map.of();
  private int clusters = 1;

  Audit(Rig rig, PodClient client, Traffic traffic) {
    this.rig = rig;
    this.client = client;
    this.traffic = traffic;
  }

  /** A wait that ends at once if a pod crashes or a second cluster appears. */
  ConditionFactory eventually(String what) {
    return await(what)
        .atMost(Rig.PATIENCE)
        .pollInterval(Duration.ofMillis(250))
        .pollInSameThread()
        .ignoreExceptionsInstanceOf(RuntimeException.class)
        .failFast(this::assertNothingAmiss);
  }

  String idOf(String name) {
    return ids.get(name);
  }

  void expectNewCluster() {
    clusters++;
  }

  /**
   * Waits until so many pods are ready and are the only members, all voting. The newcomers must
   * have ids never seen before, and the others the ids that they had.
   */
  void settlesAt(int replicas, String... newcomers) {
    List<String> names = rig.names(replicas);
    eventually(replicas + " pods are the voters").untilAsserted(() -> assertVoters(names));
    Map<String, String> now = assertVoters(names);
    for (String name : names) {
      if (List.of(newcomers).contains(name)) assertThat(now.get(name)).as(name).isNotIn(everyId);
      else assertThat(now.get(name)).as("the id of " + name).isEqualTo(ids.get(name));
    }
    ids = now;
    everyId.addAll(now.values());

    writesGoOn();
    rig.pods().forEach(this::holdsEveryWrite);
    assertNothingAmiss();
    assertThat(traffic.clusters()).as("cluster ids").hasSize(clusters);
    rig.events().note("Settled at " + replicas);
  }

  void writesGoOn() {
    int before = traffic.acknowledged().size();
    eventually("writes go on").until(() -> traffic.acknowledged().size() >= before + 10);
  }

  void holdsEveryWrite(Pod pod) {
    Set<String> acknowledged = traffic.acknowledged();
    Set<String> held =
        eventually(pod.name() + " answers a read")
            .until(() -> client.revisions(pod, Traffic.FOLDER).keySet(), answer -> true);
    assertThat(Sets.difference(acknowledged, held)).as("writes lost at " + pod.name()).isEmpty();
  }

  private void assertNothingAmiss() {
    assertThat(rig.events().incidents()).as("incidents").isEmpty();
    assertThat(traffic.clusters()).as("cluster ids").hasSizeLessThanOrEqualTo(clusters);
  }

  /** Returns the ids by name. */
  private Map<String, String> assertVoters(List<String> names) {
    List<Pod> pods = rig.pods();
    assertThat(pods).extracting(Pod::name).isEqualTo(names);
    assertThat(pods.stream().filter(pod -> !pod.isReady() || pod.isTerminating()).map(Pod::name))
        .as("pods that are not ready")
        .isEmpty();
    Map<String, Tree> views =
        pods.stream().collect(toMap(Pod::name, pod -> client.members(pod).orFail()));
    Map<String, String> own =
        names.stream().collect(toMap(n -> n, n -> views.get(n).text("header.member_id")));
    assertThat(views.values().stream().map(view -> view.text("header.cluster_id")).distinct())
        .hasSize(1);
    views.forEach(
        (name, view) ->
            assertThat(view.list("members"))
                .as("the members, says " + name)
                .hasSameSizeAs(names)
                .noneMatch(member -> member.is("isLearner"))
                .allMatch(member -> member.text("ID").equals(own.get(member.text("name")))));
    return own;
  }
}
