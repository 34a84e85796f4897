package dev.witan.interop;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.ObjectArrays;
import dev.witan.support.Etcdctl;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Program;
import dev.witan.support.Users;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From a real etcd to three members, by the commands of docs/backup.md. */
@Tag("interop")
class MovingInIT {
  private static final String OBJECTS =
      """
      {apiVersion: v1, kind: Namespace, metadata: {name: shop}}
      ---
      {apiVersion: v1, kind: Secret, metadata: {name: till, namespace: shop}, data: {pin: AP+A}}
      ---
      {apiVersion: v1, kind: ConfigMap, metadata: {name: prices, namespace: shop}, data: {all: %s}}
      ---
      {apiVersion: v1, kind: ConfigMap, metadata: {name: gone, namespace: shop}}
      ---
      apiVersion: v1
      kind: Event
      metadata: {name: leased, namespace: shop}
      involvedObject: {kind: Secret, name: till, namespace: shop}
      """
          .formatted("x".repeat(200_000));

  @TempDir Path directory;

  @Test
  void objectsCreatedOnEtcdAreServedUnchanged() throws Exception {
    Path backup = directory.resolve("etcd.db");
    String before;
    String lastSeen;
    try (var etcd = new Etcd(directory);
        var kubernetes = KubeApiServer.start(directory.resolve("old"), List.of(endpoint(etcd)))) {
      kubernetes.startKubectl(OBJECTS, "create", "--validate=false", "-f-").awaitExit().orFail();
      kubernetes.kubectl("create", "-n=shop", "deployment", "web", "--image=web");
      kubernetes.kubectl("delete", "-n=shop", "configmap", "gone");
      lastSeen = relabel(kubernetes, "blue");
      before = objects(kubernetes);
      new Etcdctl(List.of(endpoint(etcd))).run("snapshot", "save", backup.toString());
    }

    try (ProcessCluster cluster = restored(backup);
        var kubernetes =
            KubeApiServer.start(
                directory.resolve("new"), cluster.endpoints(), "--watch-cache-sizes=secrets#0")) {
      assertThat(objects(kubernetes))
          .contains("cluster-admin", "\"leased\"", "\"blue\"")
          .isEqualTo(before);
      assertThat(
              new Etcdctl(cluster.endpoints())
                  .run("get", "/registry/events/shop/leased", "-w=json"))
          .contains("\"lease\":");

      assertThat(
              kubernetes.kubectl(
                  "get", "--raw=/api/v1/secrets?watch=1&resourceVersion=" + lastSeen))
          .as("what a cache from before is told")
          .contains("Expired");
      assertThat(Long.parseLong(relabel(kubernetes, "red"))).isGreaterThan(1_000_000_000_000L);
    }
  }

  @Test
  void historyLeasesAndUsersComeAlong() throws Exception {
    Path backup = directory.resolve("etcd.db");
    String root = "--user=root:" + Users.passwordOf("root");
    try (var etcd = new Etcd(directory)) {
      var old = new Etcdctl(List.of(endpoint(etcd)));
      String lease = Splitter.on(' ').splitToList(old.run("lease", "grant", "5000")).get(1);
      for (String value : List.of("1", "2", "3")) old.run("put", "app/a", value);
      old.run("put", "other", "v", "--lease=" + lease);
      old.run("del", "app/a");
      old.run("compact", "3");
      old.enableAuth("app", "app/");
      // On a busy machine, a cold JVM can spend the usual timeout on loading its classes.
      String timeout = "--command-timeout=60s";
      witan("snapshot", "save", backup.toString(), "--endpoints=" + endpoint(etcd), root, timeout);

      try (ProcessCluster cluster = restored(backup, "--bump-revision=0")) {
        var moved = new Etcdctl(cluster.endpoints());
        for (int revision = 3; revision <= 6; revision++) {
          String[] get = {"get", "", "--prefix", "--rev=" + revision, "-w=json", root};
          assertThat(Tree.parse(moved.run(get)).list("kvs"))
              .isNotEmpty()
              .isEqualTo(Tree.parse(old.run(get)).list("kvs"));
        }
        assertThat(moved.attempt("", "get", "app/a", "--rev=2", root).err()).contains("compacted");
        assertThat(moved.run("lease", "timetolive", lease, "--keys", root))
            .contains("TTL(5000s)", "[other]");
        String app = "--user=app:" + Users.passwordOf("app");
        moved.run("put", "app/b", "v", app);
        assertThat(moved.attempt("", "get", "other", app).err()).contains("permission denied");
        assertThat(moved.attempt("", "get", "app/b").err()).contains("user name is empty");
      }
    }
  }

  private ProcessCluster restored(Path backup, String... flags) {
    ProcessCluster cluster = ProcessCluster.unstarted(3, List.of());
    try {
      String founders =
          cluster.members().stream()
              .map(member -> member.name() + "=" + member.peerUrl())
              .collect(joining(","));
      for (ProcessCluster.Member member : cluster.members()) {
        String[] restore = {
          "snapshot",
          "restore",
          backup.toString(),
          "--name=" + member.name(),
          "--data-dir=" + member.dataDir(),
          "--initial-cluster=" + founders
        };
        witan(ObjectArrays.concat(restore, flags, String.class));
      }
      cluster.members().forEach(ProcessCluster.Member::restart);
      return cluster;
    } catch (RuntimeException | AssertionError e) {
      cluster.close();
      throw e;
    }
  }

  private void witan(String... arguments) {
    Program.run(Program.witan(directory, List.of(arguments))).orFail();
  }

  private static String objects(KubeApiServer kubernetes) {
    return kubernetes.kubectl(
        "get",
        "-n=shop",
        "-o=json",
        "--show-managed-fields",
        "namespaces,secrets,configmaps,events,deployments,clusterroles");
  }

  /** Returns the new resource version. */
  private static String relabel(KubeApiServer kubernetes, String color) {
    kubernetes.kubectl("label", "-n=shop", "secret", "till", "color=" + color, "--overwrite");
    return kubernetes.kubectl(
        "get", "-n=shop", "secret", "till", "-o=jsonpath={.metadata.resourceVersion}");
  }

  private static String endpoint(Etcd etcd) {
    return "http://127.0.0.1:" + etcd.port();
  }
}
