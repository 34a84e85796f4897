package dev.witan.interop;

import static java.util.stream.Collectors.joining;
import static org.awaitility.Awaitility.await;

import com.google.common.io.Closer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Kubernetes on loopback: a real API server on etcd, one namespace that enforces the restricted Pod
 * Security level, and stand-ins for the parts that run pods.
 */
final class Rig implements AutoCloseable {
  static final String NAMESPACE = "shop";
  static final String SET = "witan";

  /** Longer than the pods' grace period. Only ever used up by a test that fails. */
  static final Duration PATIENCE = Duration.ofSeconds(Long.getLong("rig.patience", 240));

  private static final String AUDIT_POLICY =
      """
      apiVersion: audit.k8s.io/v1
      kind: Policy
      omitStages: [RequestReceived]
      rules: [{level: Metadata, userGroups: ['system:serviceaccounts']}]
      """;

  private final Closer closer = Closer.create();
  private final Events events = new Events();
  private final Path directory;
  private KubeApiServer server;
  private KubeApi api;
  private Kubelet kubelet;
  private int firstOrdinal;

  Rig(Path directory) {
    this.directory = directory;
  }

  /** The version is the lowest that the API server accepts, such as VersionTLS13. */
  void start(String tlsVersion) throws IOException, GeneralSecurityException {

    var etcd = new Etcd(directory);
    closer.register(etcd::close);
    server =
        KubeApiServer.start(
            directory.resolve("api"),
            List.of("http://127.0.0.1:" + etcd.port()),
            "--tls-min-version=" + tlsVersion,
            "--audit-policy-file="
                + Files.writeString(directory.resolve("audit.yaml"), AUDIT_POLICY),
            "--audit-log-path=" + directory.resolve("audit.log"));
    closer.register(server::close);
    api = KubeApi.asAdmin(server, NAMESPACE);
    var labels =
        Map.of(
            "pod-security.kubernetes.io/enforce", "restricted",
            "pod-security.kubernetes.io/warn", "restricted");
    api.create(
        "/api/v1/namespaces", Map.of("metadata", Map.of("name", NAMESPACE, "labels", labels)));
    // The controller manager would publish this.
    var authority = Map.of("ca.crt", Files.readString(server.certificateAuthority()));
    api.create(
        "configmaps", Map.of("metadata", Map.of("name", "kube-root-ca.crt"), "data", authority));
  }

  void apply(String kustomization) {
    String folder = Path.of(kustomization).toAbsolutePath().toString();
    kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", folder);
  }

  /** Like {@code kubectl VERB -f -}. */
  void submit(String verb, String yaml) throws IOException {
    Path file = Files.writeString(Files.createTempFile(directory, "objects", ".yaml"), yaml);
    kubectl(verb, "--validate=strict", "--warnings-as-errors", "-f", file.toString());
  }

  /** Starts to run the StatefulSet's pods, but for those that are held. */
  void run(Image image, List<String> held) throws IOException {
    kubelet = new Kubelet(api, image, Files.createDirectory(directory.resolve("nodes")), events);
    closer.register(kubelet::close);
    kubelet.hold(held);
    var controller = new StatefulSetController(api, SET, events);
    for (Runnable step : List.<Runnable>of(controller::reconcile, kubelet::sync))
      closer.register(new Loop(Duration.ofMillis(300), step, events::note)::close);
  }

  String kubectl(String... arguments) {
    events.note("kubectl " + String.join(" ", arguments));
    return server.kubectl(
        Stream.concat(
                Stream.of("--server=" + server.url(), "--namespace=" + NAMESPACE),
                Stream.of(arguments))
            .toArray(String[]::new));
  }

  void scale(int replicas) {
    kubectl("scale", "statefulset", SET, "--replicas=" + replicas);
  }

  void startOrdinalsAt(int first) {
    String patch = Tree.of(Map.of("spec", Map.of("ordinals", Map.of("start", first)))).toString();
    kubectl("patch", "statefulset", SET, "--patch=" + patch);
    firstOrdinal = first;
  }

  /** Of the StatefulSet's first pods. */
  List<String> names(int count) {
    return IntStream.range(0, count).mapToObj(this::name).toList();
  }

  /** Of the pod that comes so many after the StatefulSet's first. */
  String name(int index) {
    return SET + "-" + (firstOrdinal + index);
  }

  /** Deletes pods gracefully, and returns once they are gone. */
  void delete(List<String> names) {
    List<Pod> old = names.stream().map(this::pod).toList();
    kubectl(
        Stream.concat(Stream.of("delete", "pod", "--wait=false"), names.stream())
            .toArray(String[]::new));
    await(names + " are gone")
        .atMost(PATIENCE)
        .until(() -> pods().stream().noneMatch(old::contains));
  }

  /** The processes die at once and without warning, and then their pods are replaced. */
  void loseNodes(List<String> names) {
    names.stream().map(this::pod).forEach(Pod::crashForGood);
    delete(names);
  }

  Pod pod(String name) {
    return pods().stream()
        .filter(pod -> pod.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalStateException(name + " does not run"));
  }

  List<Pod> pods() {
    return kubelet.pods();
  }

  /** What the API server has recorded of the service accounts' calls, oldest first. */
  List<Tree> callsOfPods() throws IOException {
    String log = Files.readString(directory.resolve("audit.log"));
    return log.substring(0, log.lastIndexOf('\n') + 1).lines().map(Tree::parse).toList();
  }

  KubeApiServer server() {
    return server;
  }

  KubeApi api() {
    return api;
  }

  Kubelet kubelet() {
    return kubelet;
  }

  Events events() {
    return events;
  }

  String logs() {
    List<Pod> all = kubelet == null ? List.of() : kubelet.history();
    return all.stream()
        .map(pod -> "--- " + pod.name() + " on " + pod.container().address() + "\n" + pod.log())
        .collect(joining("", "--- events\n" + events, ""));
  }

  @Override
  public void close() throws IOException {
    closer.close();
  }
}
