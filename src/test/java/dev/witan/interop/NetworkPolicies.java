package dev.witan.interop;

import static com.google.common.base.Preconditions.checkArgument;

import java.util.List;
import java.util.Map;

/**
 * Judges connections into one namespace, as a network plugin would by that namespace's policies.
 */
record NetworkPolicies(String namespace, List<Tree> policies) {
  /** A pod, as far as a policy can tell. */
  record Endpoint(String namespace, Map<String, String> labels) {}

  /** A pod that no policy selects is open to all. Otherwise any one rule suffices. */
  boolean admit(Endpoint from, Endpoint to, int port) {
    List<Tree> selecting =
        policies.stream()
            .filter(policy -> selects(policy.at("spec.podSelector"), to.labels()))
            .toList();
    return selecting.isEmpty()
        || selecting.stream()
            .flatMap(policy -> policy.list("spec.ingress").stream())
            .anyMatch(rule -> opens(rule.list("ports"), port) && names(rule.list("from"), from));
  }

  private static boolean opens(List<Tree> ports, int port) {
    checkArgument(
        ports.stream().noneMatch(each -> each.has("endPort") || each.has("protocol")),
        "The stand-in knows only single TCP ports: %s",
        ports);
    return ports.isEmpty() || ports.stream().anyMatch(each -> each.number("port") == port);
  }

  private boolean names(List<Tree> peers, Endpoint from) {
    return peers.isEmpty() || peers.stream().anyMatch(peer -> matches(peer, from));
  }

  private boolean matches(Tree peer, Endpoint from) {
    checkArgument(!peer.has("ipBlock"), "The stand-in knows no addresses: %s", peer);
    // The API server gives every namespace this label.
    var labels = Map.of("kubernetes.io/metadata.name", from.namespace());
    boolean inNamespace =
        peer.has("namespaceSelector")
            ? selects(peer.at("namespaceSelector"), labels)
            : from.namespace().equals(namespace);
    return inNamespace && selects(peer.at("podSelector"), from.labels());
  }

  private static boolean selects(Tree selector, Map<String, String> labels) {
    return labels.entrySet().containsAll(selector.texts("matchLabels").entrySet())
        && selector.list("matchExpressions").stream().allMatch(each -> holds(each, labels));
  }

  private static boolean holds(Tree expression, Map<String, String> labels) {
    checkArgument(
        expression.text("operator").equals("In"), "The stand-in knows only In: %s", expression);
    return expression.list("values").stream()
        .anyMatch(value -> value.text().equals(labels.get(expression.text("key"))));
  }
}
