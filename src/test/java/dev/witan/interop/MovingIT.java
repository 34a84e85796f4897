package dev.witan.interop;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.base.Splitter;
import com.google.common.collect.ObjectArrays;
import com.google.protobuf.ByteString;
import dev.witan.backup.Backups;
import dev.witan.cli.Cli;
import dev.witan.cli.shell.Exit;
import dev.witan.store.Store;
import dev.witan.store.kv.StoreRecords;
import dev.witan.support.Etcdctl;
import dev.witan.support.ProcessCluster;
import dev.witan.support.Stores;
import dev.witan.support.Users;
import dev.witan.wire.etcd.CompactionRequest;
import dev.witan.wire.etcd.PutRequest;
import dev.witan.wire.store.Command;
import dev.witan.wire.store.MachineState;
import dev.witan.wire.store.StoreRecord;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** From a real etcd to Witan and back, by the commands of docs/backup.md. */
@Tag("interop")
class MovingIT {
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
  void objectsGoFromEtcdToWitanAreChangedThereAndGoBack() throws Exception {
    Path back = directory.resolve("witan.db");
    String changed;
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

    try (ProcessCluster cluster = restored(3, backup);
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
      kubernetes.kubectl("delete", "-n=shop", "deployment", "web");
      kubernetes.kubectl("create", "-n=shop", "configmap", "made-on-witan");
      changed = objects(kubernetes);
      new Etcdctl(cluster.endpoints().subList(0, 1)).run("get", "up-to-date");
      new Etcdctl(cluster.endpoints().subList(0, 1)).run("snapshot", "save", back.toString());
    }

    try (var etcd = Etcd.restored(back, directory.resolve("again"));
        var kubernetes = KubeApiServer.start(directory.resolve("back"), List.of(endpoint(etcd)))) {
      assertThat(objects(kubernetes))
          .contains("\"red\"", "made-on-witan", "\"leased\"")
          .isEqualTo(changed);
      assertThat(Long.parseLong(relabel(kubernetes, "green"))).isGreaterThan(1_000_000_000_000L);
    }
  }

  @Test
  void historyLeasesAndUsersComeAlongBothWays() throws Exception {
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
      Cli.witan("snapshot save", backup.toString(), root).at(endpoint(etcd)).ok();

      Path back = directory.resolve("witan.db");
      try (ProcessCluster cluster = restored(1, backup, "--bump-revision=0")) {
        assertSame(new Etcdctl(cluster.endpoints()), old, lease, root);
        Cli.witan("snapshot save", back.toString(), root).at(cluster.endpoints().get(0)).ok();
      }
      try (var again = Etcd.restored(back, directory.resolve("again"))) {
        assertSame(new Etcdctl(List.of(endpoint(again))), old, lease, root);
      }
    }
  }

  /** Its trees have three levels, and etcd's own code splits, merges and copies their nodes. */
  @Test
  void etcdWorksOnALargeBackupAndWitansOwnDataLastsUntilEtcdWrites() throws Exception {
    var machine =
        MachineState.newBuilder()
            .setName("tally")
            .setVersion(1)
            .setState(ByteString.copyFrom(new byte[100_000]));
    Store store =
        Stores.read(
            sink -> {
              sink.accept(
                  StoreRecord.newBuilder()
                      .setStart(
                          StoreRecord.Start.newBuilder().setRevision(1).setCompactRevision(-1))
                      .build());
              sink.accept(StoreRecord.newBuilder().setMachine(machine).build());
              sink.accept(StoreRecords.END);
            });
    for (int i = 0; i < 1000; i++) {
      var put =
          PutRequest.newBuilder()
              .setKey(ByteString.copyFromUtf8("k" + i * 7 % 600))
              .setValue(ByteString.copyFromUtf8(String.valueOf(i % 10).repeat(17_000)));
      store.apply(Command.newBuilder().setPut(put).build()).orThrow();
    }
    store
        .apply(
            Command.newBuilder()
                .setCompact(CompactionRequest.newBuilder().setRevision(700))
                .build())
        .orThrow();
    String untouched = directory.resolve("untouched.db").toString();
    String written = directory.resolve("written.db").toString();

    try (var etcd =
        Etcd.restored(Backups.save(store.view(), directory.resolve("witan.db")), directory)) {
      var etcdctl = new Etcdctl(List.of(endpoint(etcd)));
      assertThat(etcdctl.run("get", "k7", "--rev=700", "--print-value-only"))
          .isEqualTo("1".repeat(17_000) + "\n");
      etcdctl.run("compact", "--physical", "1001");
      etcdctl.run("snapshot", "save", untouched);
      assertThat(etcdctl.run("del", "k", "--prefix")).isEqualTo("600\n");
      etcdctl.run("put", "after", "v");
      etcdctl.run("compact", "--physical", "1003");
      etcdctl.run("snapshot", "status", untouched);
      etcdctl.run("defrag");
      etcdctl.run("snapshot", "save", written);
    }

    store
        .apply(
            Command.newBuilder()
                .setCompact(CompactionRequest.newBuilder().setRevision(1001))
                .build())
        .orThrow();
    assertThat(Backups.load(Path.of(untouched)).view().hash()).isEqualTo(store.view().hash());
    String data = "--data-dir=" + directory.resolve("data");
    Cli.witan("snapshot restore", written, data)
        .exits(Exit.FAILED)
        .awaitErr("pass --drop-stale-data");
    assertThat(directory.resolve("data")).doesNotExist();
    assertThat(Cli.witan("snapshot restore --drop-stale-data", written, data).exits(Exit.OK).out())
        .containsPattern("Keys +1\n")
        .doesNotContain("tally");
  }

  private static void assertSame(Etcdctl moved, Etcdctl old, String lease, String root) {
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

  private ProcessCluster restored(int size, Path backup, String... flags) {
    ProcessCluster cluster = ProcessCluster.unstarted(size, List.of());
    try {
      String founders =
          cluster.members().stream()
              .map(member -> member.name() + "=" + member.peerUrl())
              .collect(joining(","));
      for (ProcessCluster.Member member : cluster.members()) {
        String[] restore = {
          backup.toString(),
          "--name=" + member.name(),
          "--data-dir=" + member.dataDir(),
          "--initial-cluster=" + founders
        };
        Cli.witan("snapshot restore", ObjectArrays.concat(restore, flags, String.class))
            .exits(Exit.OK);
      }
      cluster.members().forEach(ProcessCluster.Member::restart);
      return cluster;
    } catch (RuntimeException | AssertionError e) {
      cluster.close();
      throw e;
    }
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
