package dev.witan.interop;

import dev.witan.support.Program;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** One namespace of one API server, as the holder of a token sees it. */
record KubeApi(Rest rest, String url, String namespace, String token) {
  static KubeApi asAdmin(KubeApiServer server, String namespace)
      throws IOException, GeneralSecurityException {
    var client = Rest.builder().sslContext(Rest.trusting(server.certificateAuthority())).build();
    return new KubeApi(
        new Rest(client, Program.PATIENCE), server.url(), namespace, server.adminToken());
  }

  KubeApi as(String otherToken) {
    return new KubeApi(rest, url, namespace, otherToken);
  }

  /** The path is absolute, or within the namespace, like {@code pods/witan-0}. */
  Rest.Answer call(String method, String path, Object body) {
    String group = path.startsWith("statefulsets") ? "/apis/apps/v1" : "/api/v1";
    String whole = path.startsWith("/") ? path : group + "/namespaces/" + namespace + "/" + path;
    return rest.call(
        method,
        url + whole,
        body,
        "Authorization",
        "Bearer " + token,
        "Content-Type",
        method.equals("PATCH") ? "application/merge-patch+json" : "application/json");
  }

  Optional<Tree> find(String path) {
    Rest.Answer answer = call("GET", path, null);
    return answer.status() == 404 ? Optional.empty() : Optional.of(answer.orFail());
  }

  List<Tree> list(String resource) {
    return call("GET", resource, null).orFail().list("items");
  }

  Tree create(String resource, Object object) {
    return call("POST", resource, object).orFail();
  }

  /** Spares a later object of the same name. */
  Rest.Answer delete(String resource, Tree object, int graceSeconds) {
    return call(
        "DELETE",
        resource + "/" + object.name(),
        Map.of("gracePeriodSeconds", graceSeconds, "preconditions", Map.of("uid", object.uid())));
  }
}
