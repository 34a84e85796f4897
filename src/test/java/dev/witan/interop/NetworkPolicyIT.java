package dev.witan.interop;

import static com.google.common.collect.Iterables.getOnlyElement;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Streams;
import dev.witan.interop.NetworkPolicies.Endpoint;
import dev.witan.support.Program;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.yaml.snakeyaml.Yaml;

/** Which ports of a member each kind of pod reaches, by the manifests as kubectl renders them. */
@Tag("interop")
class NetworkPolicyIT {
  private static final String HOME = "shop";
  private static final Map<String, String> CLIENT = Map.of("witan-client", "true", "app", "till");

  @ParameterizedTest
  @ValueSource(strings = {"k8s", "k8s/tls"})
  void onlyLabelledPodsAndWitansOwnReachTheData(String kustomization) {
    List<Tree> installed = render(kustomization);
    Map<String, String> member = labels(installed, "StatefulSet", "spec.template");
    Map<String, String> backup =
        labels(render("k8s/backup"), "CronJob", "spec.jobTemplate.spec.template");

    for (Map<String, String> other :
        List.of(Map.<String, String>of(), Map.of("app", "till"), Map.of("witan-client", "false")))
      assertThat(reached(installed, HOME, other)).as("%s", other).containsOnly("metrics");
    assertThat(reached(installed, HOME, CLIENT)).containsOnly("client", "metrics");
    assertThat(reached(installed, HOME, backup)).containsOnly("client", "metrics");
    assertThat(reached(installed, HOME, member))
        .containsOnly("client", "metrics", "peer", "witan-contact", "witan-cluster");

    // Whoever may create pods in another namespace may give them any label.
    for (Map<String, String> claimed : List.of(Map.<String, String>of(), CLIENT, backup, member))
      assertThat(reached(installed, "other", claimed)).as("%s", claimed).containsOnly("metrics");
  }

  @Test
  void anotherNamespaceIsAdmittedByNameAndOnlyWithItsLabelledPods() {
    List<Tree> installed = render("k8s", "k8s/clients");
    Map<String, String> member = labels(installed, "StatefulSet", "spec.template");

    assertThat(reached(installed, "my-app", CLIENT)).containsOnly("client", "metrics");
    assertThat(reached(installed, "my-app", Map.of())).containsOnly("metrics");
    assertThat(reached(installed, "my-app", member)).containsOnly("metrics");
    assertThat(reached(installed, "other", CLIENT)).containsOnly("metrics");
  }

  @Test
  void theExampleOpensItsOwnPortAndNotTheStore() {
    List<Tree> installed = render("examples/k8s");

    assertThat(reached(installed, HOME, Map.of())).containsOnly("http", "metrics");
    assertThat(reached(installed, "other", CLIENT)).containsOnly("http", "metrics");
    assertThat(reached(installed, HOME, CLIENT)).containsOnly("http", "client", "metrics");
  }

  @Test
  void prometheusAndTheProbesNeedNoLabel() {
    List<Tree> installed = render("k8s", "k8s/alerts");
    Stream<String> scraped =
        only(installed, "PodMonitor").list("spec.podMetricsEndpoints").stream()
            .map(endpoint -> endpoint.text("port"));
    Stream<String> probed =
        Stream.of("startupProbe", "livenessProbe", "readinessProbe")
            .map(probe -> container(installed).text(probe + ".httpGet.port"));

    assertThat(Stream.concat(scraped, probed))
        .hasSize(4)
        .isSubsetOf(reached(installed, "monitoring", Map.of()));
  }

  /** The names of a member's ports that admit a pod with these labels. */
  private static List<String> reached(
      List<Tree> installed, String namespace, Map<String, String> labels) {
    var policies = new NetworkPolicies(HOME, all(installed, "NetworkPolicy"));
    var from = new Endpoint(namespace, labels);
    var member = new Endpoint(HOME, labels(installed, "StatefulSet", "spec.template"));
    return container(installed).list("ports").stream()
        .filter(port -> policies.admit(from, member, port.number("containerPort")))
        .map(port -> port.text("name"))
        .toList();
  }

  private static Tree container(List<Tree> objects) {
    return getOnlyElement(only(objects, "StatefulSet").list("spec.template.spec.containers"));
  }

  private static Map<String, String> labels(List<Tree> objects, String kind, String template) {
    return only(objects, kind).texts(template + ".metadata.labels");
  }

  private static Tree only(List<Tree> objects, String kind) {
    return getOnlyElement(all(objects, kind));
  }

  private static List<Tree> all(List<Tree> objects, String kind) {
    return objects.stream().filter(object -> object.text("kind").equals(kind)).toList();
  }

  private static List<Tree> render(String... kustomizations) {
    return Stream.of(kustomizations)
        .map(folder -> Program.run(new ProcessBuilder("kubectl", "kustomize", folder)).orFail())
        .flatMap(yaml -> Streams.stream(new Yaml().loadAll(yaml)))
        .map(Tree::of)
        .toList();
  }
}
