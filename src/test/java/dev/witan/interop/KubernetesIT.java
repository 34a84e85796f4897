package dev.witan.interop;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.witan.support.Authority;
import dev.witan.support.Json;
import dev.witan.support.ProcessCluster;
import dev.witan.support.ProcessCluster.Member;
import dev.witan.support.Program;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.AfterTestExecutionCallback;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Secrets bypass the API server's cache here, so that their lists and watches reach Witan. */
@Tag("interop")
class KubernetesIT {
  private static final String OBJECT = "{.metadata.name} {.metadata.labels.color}{'\\n'}";

  private static ProcessCluster cluster;
  private static KubeApiServer kubernetes;

  @RegisterExtension final AfterTestExecutionCallback memberLogs = cluster;
  @RegisterExtension final AfterTestExecutionCallback serverLog = kubernetes;

  /** With mutual TLS, towards the API server and between the members. */
  @BeforeAll
  static void start(@TempDir Path directory) throws Exception {
    Authority authority = Authority.root("etcd-ca");
    // As with etcd, a watch on a quiet resource can resume after a compaction only if progress
    // notifications are more frequent than compactions.
    var flags =
        new ArrayList<>(List.of("--watch-progress-notify-interval=1s", "--client-cert-auth"));
    for (String prefix : List.of("", "peer-"))
      authority
          .settings(directory, prefix, authority.issue("member"))
          .forEach((name, file) -> flags.add("--" + name + "=" + file));
    cluster = ProcessCluster.start(3, flags.toArray(String[]::new));
    Authority.Written client =
        authority.issue("apiserver", Authority.Use.CLIENT).writeTo(directory, "client");
    kubernetes =
        KubeApiServer.start(
            directory,
            cluster.members().stream().map(Member::secureEndpoint).toList(),
            "--etcd-cafile=" + directory.resolve("ca.crt"),
            "--etcd-certfile=" + client.certificate(),
            "--etcd-keyfile=" + client.key(),
            "--etcd-compaction-interval=4s",
            "--watch-cache-sizes=secrets#0");
  }

  @AfterAll
  static void stop() {
    if (kubernetes != null) kubernetes.close();
    if (cluster != null) cluster.close();
  }

  @ParameterizedTest
  @ValueSource(strings = {"ConfigMap", "Secret"})
  void objectsAreCreatedUpdatedListedInPagesWatchedAndDeleted(String kind) {
    String namespace = newNamespace(kind.toLowerCase(Locale.ROOT));
    try (Program watch = watch(namespace, kind)) {
      List<String> names = List.of("a", "b", "c", "d");
      run(manifest(kind, names), "create", namespace, "--validate=false", "-f-").orFail();
      kubernetes.kubectl("label", namespace, kind, "b", "color=blue", "--overwrite");

      var list =
          run(
              "",
              "get",
              namespace,
              kind,
              "--chunk-size=2",
              "-v=6",
              "-o=jsonpath={range .items[*]}" + OBJECT + "{end}");
      assertThat(list.orFail().lines())
          .containsExactly("a red", "b blue", "c red", "d red", "first red");
      assertThat(list.err().lines()).filteredOn(line -> line.contains("continue=")).hasSize(2);

      kubernetes.kubectl("delete", namespace, kind, "b");
      assertThat(run("", "get", namespace, kind, "b").err()).contains("NotFound");
      assertThat(awaitEvents(watch, "DELETED b blue"))
          .containsExactly(
              "ADDED a red",
              "ADDED b red",
              "ADDED c red",
              "ADDED d red",
              "MODIFIED b blue",
              "DELETED b blue");
    }
  }

  @Test
  void theApiServerCompactsHistoryAndThenRefusesToListIt() {
    String revision =
        kubernetes.kubectl(
            "create",
            "secret",
            "generic",
            "old",
            "-n=kube-system",
            "-o=jsonpath={.metadata.resourceVersion}");

    awaitCompactionBeyond(Long.parseLong(revision));

    String list = "/api/v1/secrets?resourceVersionMatch=Exact&resourceVersion=" + revision;
    assertThat(run("", "get", "--raw=" + list).err()).contains("Expired", "too old");
    assertThat(kubernetes.kubectl("get", "secret", "old", "-n=kube-system", "-o=name"))
        .isEqualTo("secret/old\n");
  }

  /** Nothing says which member serves the watch, so each takes a turn as the leader that dies. */
  @Test
  void aWatchMissesNothingWhenTheLeaderIsKilledAmidWrites() {
    String kind = "ConfigMap";
    String namespace = newNamespace("failover");
    var expected = new ArrayList<String>();
    try (Program watch = watch(namespace, kind)) {
      for (Member victim : cluster.members()) {
        cluster.restartStopped();
        cluster.elect(victim);
        List<String> names = IntStream.range(0, 30).mapToObj(i -> victim.name() + "-" + i).toList();
        String manifest = manifest(kind, names);
        String[] apply = {"apply", namespace, "--server-side", "--validate=false", "-f-"};

        Program writer = kubernetes.startKubectl(manifest, apply);
        await()
            .pollInterval(Duration.ofMillis(5))
            .atMost(Program.PATIENCE)
            .until(() -> writer.out().contains(names.get(0)) || !writer.isAlive());
        victim.kill();
        // The write that the dying member held has an unknown outcome, so it is repeated.
        if (writer.awaitExit().status() != 0) run(manifest, apply).orFail();

        names.forEach(name -> expected.add("ADDED " + name + " red"));
      }
      awaitCompactionBeyond(cluster.leader().status().getHeader().getRevision());
      kubernetes.kubectl("delete", namespace, kind, "first");
      expected.add("DELETED first red");

      // A repeated write comes later than planned.
      assertThat(awaitEvents(watch, "DELETED first red"))
          .containsExactlyInAnyOrderElementsOf(expected);
    } finally {
      cluster.restartStopped();
    }
  }

  /** Creates a namespace, and returns the flag that selects it. */
  private static String newNamespace(String name) {
    kubernetes.kubectl("create", "namespace", name);
    return "--namespace=" + name;
  }

  /**
   * Returns once the watch has listed an object named "first", so that all later ones are events.
   */
  private static Program watch(String namespace, String kind) {
    run(manifest(kind, List.of("first")), "create", namespace, "--validate=false", "-f-").orFail();
    Program watch =
        kubernetes.startKubectl(
            "",
            "get",
            namespace,
            kind,
            "--watch",
            "--output-watch-events",
            "-o=jsonpath={.type} " + OBJECT.replace("{.", "{.object."));
    awaitEvents(watch, "ADDED first red");
    return watch;
  }

  /** Every event after the opening list, once {@code last} has arrived. */
  private static List<String> awaitEvents(Program watch, String last) {
    watch.awaitThat("the watch shows " + last, () -> watch.out().contains(last + "\n"));
    return watch.out().lines().skip(1).toList();
  }

  private static void awaitCompactionBeyond(long revision) {
    String read = "{'key':'AA==','revision':%d}".formatted(revision);
    Json witan = cluster.leader().json();
    await()
        .atMost(Program.PATIENCE)
        .untilAsserted(
            () ->
                assertThat(witan.post("/v3/kv/range", read).text())
                    .contains("required revision has been compacted"));
  }

  private static String manifest(String kind, List<String> names) {
    String object = "---\napiVersion: v1\nkind: %s\nmetadata: {name: %s, labels: {color: red}}\n";
    return names.stream().map(name -> object.formatted(kind, name)).collect(joining());
  }

  private static Program.Outcome run(String input, String... arguments) {
    return kubernetes.startKubectl(input, arguments).awaitExit();
  }
}
