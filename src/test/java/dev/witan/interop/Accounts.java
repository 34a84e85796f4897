package dev.witan.interop;

import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.collect.Sets;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** What the API server lets a pod's service account do. */
final class Accounts {
  private static final String TOKEN = "/var/run/secrets/kubernetes.io/serviceaccount/token";

  private Accounts() {}

  static String tokenOf(Pod pod) {
    try {
      return Files.readString(Path.of(pod.container().translate(TOKEN)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static boolean isRefused(KubeApi api, String token) {
    return api.as(token).call("GET", "pods", null).status() == 401;
  }

  /** The names of the pods that got an answer about this resource. */
  static Set<String> readersOf(String resource, Stream<Tree> calls) {
    return calls
        .filter(call -> call.text("objectRef.resource").equals(resource))
        .filter(call -> call.number("responseStatus.code") == 200)
        .map(call -> call.at("user.extra").json().getAsJsonObject())
        .map(extra -> extra.get("authentication.kubernetes.io/pod-name").getAsString())
        .collect(toSet());
  }

  /** Beyond what every account may do, it lists the pods and reads its own StatefulSet. */
  static void assertLeastPrivilege(KubeApi admin, String token) {
    admin.create("serviceaccounts", Map.of("metadata", Map.of("name", "nobody")));
    KubeApi nobody =
        admin.as(admin.create("serviceaccounts/nobody/token", Map.of()).text("status.token"));
    KubeApi pod = admin.as(token);

    assertThat(Sets.difference(rules(pod), rules(nobody)))
        .containsExactlyInAnyOrder(
            Tree.parse("{verbs: [list], apiGroups: [''], resources: [pods]}"),
            Tree.parse(
                "{verbs: [get], apiGroups: [apps], resources: [statefulsets],"
                    + " resourceNames: [witan]}"));
    assertThat(pod.list("pods")).hasSize(3);
    assertThat(pod.find("statefulsets/witan")).isPresent();
    for (String path : Set.of("secrets", "statefulsets", "statefulsets/other", "/api/v1/pods"))
      assertThat(pod.call("GET", path, null).status()).as(path).isEqualTo(403);
  }

  private static Set<Tree> rules(KubeApi api) {
    var review = Map.of("spec", Map.of("namespace", api.namespace()));
    return Set.copyOf(
        api.create("/apis/authorization.k8s.io/v1/selfsubjectrulesreviews", review)
            .list("status.resourceRules"));
  }
}
