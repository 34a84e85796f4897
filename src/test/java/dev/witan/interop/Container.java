package dev.witan.interop;

import static com.google.common.collect.Iterables.getOnlyElement;
import static java.util.regex.Matcher.quoteReplacement;
import static java.util.stream.Collectors.joining;
import static java.util.stream.Collectors.toMap;

import java.net.URI;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/**
 * A pod's only container, read from its spec. Having no namespaces, it translates mount paths into
 * folders, and 0.0.0.0 into the pod's address.
 */
record Container(Tree pod, String address, Map<String, Path> volumes) {
  private static final Pattern VARIABLE = Pattern.compile("\\$\\$|\\$\\(([^)]+)\\)");

  Tree spec() {
    return getOnlyElement(pod.list("spec.containers"));
  }

  /** The port is a number or a name. */
  int port(String port) {
    return spec().list("ports").stream()
        .filter(each -> each.text("name").equals(port))
        .map(each -> each.number("containerPort"))
        .findFirst()
        .orElseGet(() -> Integer.parseInt(port));
  }

  String url(String scheme, String port) {
    return scheme.toLowerCase(Locale.ROOT) + "://" + address + ":" + port(port);
  }

  /** Reads the ConfigMaps and Secrets as they are now. */
  Map<String, String> environment(KubeApi api) {
    var variables = new LinkedHashMap<String, String>();
    variables.put("HOSTNAME", pod.name());
    variables.put("KUBERNETES_SERVICE_HOST", URI.create(api.url()).getHost());
    variables.put("KUBERNETES_SERVICE_PORT", String.valueOf(URI.create(api.url()).getPort()));
    for (Tree source : spec().list("envFrom")) {
      boolean secret = source.has("secretRef");
      Tree from = source.at(secret ? "secretRef" : "configMapRef");
      Volumes.entries(api, secret ? "secrets" : "configmaps", from.text("name"), from)
          .forEach((name, value) -> variables.put(source.text("prefix") + name, value));
    }
    for (Tree variable : spec().list("env"))
      variables.put(
          variable.text("name"),
          variable.has("valueFrom")
              ? field(variable.at("valueFrom"))
              : expand(variable.text("value"), variables));
    variables.replaceAll((name, value) -> translate(value));
    return variables;
  }

  List<String> arguments(Map<String, String> environment) {
    return spec().list("args").stream()
        .map(argument -> expand(translate(argument.text()), environment))
        .toList();
  }

  String translate(String text) {
    Map<String, Path> mounts =
        spec().list("volumeMounts").stream()
            .collect(toMap(m -> m.text("mountPath"), m -> volumes.get(m.text("name"))));
    String longestFirst =
        mounts.keySet().stream()
            .sorted(Comparator.reverseOrder())
            .map(Pattern::quote)
            .collect(joining("|"));
    return Pattern.compile("(?<=^|[=,\\s])(" + longestFirst + ")(?=$|[/,\\s])")
        .matcher(text)
        .replaceAll(path -> quoteReplacement(mounts.get(path.group()).toString()))
        .replace("0.0.0.0", address);
  }

  private String field(Tree source) {
    String path = source.text("fieldRef.fieldPath");
    if (path.equals("status.podIP")) return address;
    if (!pod.has(path)) throw new AssertionError("The stand-in knows no such value: " + source);
    return pod.text(path);
  }

  /** As in Kubernetes, a variable that is not yet defined is left as it stands. */
  private static String expand(String text, Map<String, String> variables) {
    return VARIABLE
        .matcher(text)
        .replaceAll(
            use ->
                quoteReplacement(
                    use.group(1) == null
                        ? "$"
                        : variables.getOrDefault(use.group(1), use.group())));
  }
}
