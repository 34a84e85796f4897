package dev.witan.cli.server;

import static java.util.Objects.requireNonNullElse;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import dev.witan.cli.shell.Syntax;
import dev.witan.cli.shell.UsageException;
import java.io.ByteArrayInputStream;
import java.io.FileInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.yaml.snakeyaml.LoaderOptions;
import org.yaml.snakeyaml.Yaml;
import org.yaml.snakeyaml.error.MarkedYAMLException;
import org.yaml.snakeyaml.error.YAMLException;
import org.yaml.snakeyaml.nodes.CollectionNode;
import org.yaml.snakeyaml.nodes.MappingNode;
import org.yaml.snakeyaml.nodes.Node;
import org.yaml.snakeyaml.nodes.NodeTuple;
import org.yaml.snakeyaml.nodes.ScalarNode;
import org.yaml.snakeyaml.nodes.SequenceNode;
import org.yaml.snakeyaml.nodes.Tag;
import org.yaml.snakeyaml.reader.UnicodeReader;

/** Reads etcd's configuration file. It takes the tree of nodes as text, and builds no object. */
final class YamlFile {
  private static final int MAX_BYTES = 1 << 20;

  private static final String CLIENT_TLS = "client-transport-security";
  private static final String PEER_TLS = "peer-transport-security";
  private static final String SOCKETS = "socket-options";

  private static final List<String> TLS_KEYS =
      List.of(
          "cert-file",
          "key-file",
          "client-cert-file",
          "client-key-file",
          "client-cert-auth",
          "trusted-ca-file",
          "auto-tls",
          "allowed-cn",
          "allowed-hostname",
          "skip-client-san-verification");

  private static final Map<String, List<String>> SECTIONS =
      Map.of(
          CLIENT_TLS, TLS_KEYS,
          PEER_TLS, TLS_KEYS,
          SOCKETS, List.of("reuse-port", "reuse-address"));

  /** Go reads these as its type for durations, which a file holds as a number of nanoseconds. */
  private static final Set<String> DURATIONS =
      Set.of(
          "grpc-keepalive-min-time",
          "grpc-keepalive-interval",
          "grpc-keepalive-timeout",
          "watch-progress-notify-interval",
          "corrupt-check-time",
          "warning-apply-duration",
          "warning-unary-request-duration");

  private final String path;
  private final List<GivenSetting> values = new ArrayList<>();

  private final Consumer<String> warnings;

  private YamlFile(String path, Consumer<String> warnings) {
    this.path = path;
    this.warnings = warnings;
  }

  /** The values that are not empty. {@code file} holds the path. */
  static List<GivenSetting> read(GivenSetting file, Consumer<String> warnings) {
    var yaml = new YamlFile(file.value(), warnings);
    yaml.parse(bytes(file));
    return yaml.values;
  }

  private static byte[] bytes(GivenSetting file) {
    try (var in = new FileInputStream(file.value())) {
      byte[] bytes = in.readNBytes(MAX_BYTES + 1);
      if (bytes.length <= MAX_BYTES) return bytes;
    } catch (IOException e) {
      throw file.refused("%s. Give the path of a readable file.".formatted(e.getMessage()));
    }
    throw file.refused("%s is larger than 1 MiB. Give a file of settings.".formatted(file.value()));
  }

  private void parse(byte[] bytes) {
    var options = new LoaderOptions();
    options.setMergeOnCompose(true);
    Node root;
    try {
      root = new Yaml(options).compose(new UnicodeReader(new ByteArrayInputStream(bytes)));
    } catch (MarkedYAMLException e) {
      // The context is where the faulty construct began, such as a quote that is never closed.
      int line = requireNonNullElse(e.getContextMark(), e.getProblemMark()).getLine() + 1;
      int seen = e.getProblemMark().getLine() + 1;
      String cause =
          e.getContext() == null ? e.getProblem() : e.getContext() + ", " + e.getProblem();
      throw new UsageException(
          "Cannot parse %s, %s: %s. Correct the YAML there."
              .formatted(
                  path, line == seen ? "line " + line : "lines " + line + " to " + seen, cause));
    } catch (YAMLException e) {
      throw new UsageException(
          "Cannot parse %s: %s. Save it as plain YAML in UTF-8.".formatted(path, e.getMessage()));
    }
    if (root != null) entries(root, "the file").forEach(this::readEntry);
  }

  private void readEntry(NodeTuple entry) {
    String key = keyOf(entry);
    Node value = entry.getValueNode();
    List<String> inner = SECTIONS.get(key);
    if (inner != null) {
      for (NodeTuple nested : entries(value, key)) {
        String name = keyOf(nested);
        if (inner.contains(name)) add(flagOf(key, name), key + "." + name, nested);
        else passOver(nested, key + "." + name, inner);
      }
    } else if (key.equals("discovery-config")) {
      if (entries(value, key).stream()
          .anyMatch(nested -> keyOf(nested).equals("token") && !isOff(nested.getValueNode())))
        values.add(new GivenSetting("discovery-token", key, origin(key, entry)));
    } else if (Flag.KEYS.contains(key)) {
      add(key, key, entry);
    } else {
      List<String> known = new ArrayList<>(Flag.KEYS);
      known.addAll(SECTIONS.keySet());
      passOver(entry, key, known);
    }
  }

  /** etcd matches keys in any letter case. */
  private String keyOf(NodeTuple entry) {
    return Ascii.toLowerCase(text(entry.getKeyNode(), "a key"));
  }

  /**
   * etcd skips the keys that it does not know, so files that have run for years hold some. Only a
   * value that was plainly meant for a setting is an error.
   */
  private void passOver(NodeTuple entry, String spelled, List<String> known) {
    if (isOff(entry.getValueNode())) return;
    String key = keyOf(entry);
    Optional<String> meant = Syntax.nearest(key.replace('_', '-'), known, 2);
    if (meant.isPresent())
      throw wrong(
          entry.getKeyNode(), "%s is no setting. Did you mean %s?".formatted(spelled, meant.get()));
    String hint =
        known.stream()
            .filter(name -> key.endsWith(name) || name.endsWith(key))
            .findFirst()
            .map(" Did you mean %s?"::formatted)
            .orElse("");
    warnings.accept(
        "Ignoring %s, as etcd does: no such setting.%s".formatted(origin(spelled, entry), hint));
  }

  private static boolean isOff(Node node) {
    if (node instanceof CollectionNode<?> many) return many.getValue().isEmpty();
    return node.getTag().equals(Tag.NULL)
        || (node instanceof ScalarNode scalar && EtcdFlagPolicy.isOff(scalar.getValue().strip()));
  }

  private static String flagOf(String section, String key) {
    if (section.equals(SOCKETS)) return "socket-" + key;
    boolean peers = section.equals(PEER_TLS);
    if (key.startsWith("allowed-")) return (peers ? "peer-cert-" : "client-cert-") + key;
    return peers || key.startsWith("skip-") ? "peer-" + key : key;
  }

  private void add(String key, String spelled, NodeTuple entry) {
    Node node = entry.getValueNode();
    String value =
        node instanceof SequenceNode list
            ? list.getValue().stream()
                .map(item -> text(item, "an item of " + spelled))
                .filter(item -> !item.isEmpty())
                .collect(joining(","))
            : text(node, spelled);
    if (DURATIONS.contains(key.replaceFirst("^experimental-", "")) && value.matches("[1-9]\\d*")) {
      if (value.length() <= 6) {
        throw wrong(
            node,
            "a bare number in %s counts nanoseconds, so %s is under a millisecond. Add a unit, as in %2$ss."
                .formatted(spelled, value));
      }
      value += "ns";
    }
    if (!value.isEmpty()) values.add(new GivenSetting(key, value, origin(spelled, entry)));
  }

  private List<NodeTuple> entries(Node node, String what) {
    if (node instanceof MappingNode mapping) return mapping.getValue();
    if (node.getTag().equals(Tag.NULL)) return List.of();
    throw wrong(node, what + " holds no keys. Write a line such as \"key: value\" for each.");
  }

  private String text(Node node, String what) {
    if (!(node instanceof ScalarNode scalar))
      throw wrong(
          node, what + " is not a single value. Check the indentation, or put it in quotes.");
    if (!Tag.standardTags.contains(node.getTag()))
      throw wrong(
          node, "%s has the tag %s. Put the value in quotes.".formatted(what, node.getTag()));
    return node.getTag().equals(Tag.NULL) ? "" : scalar.getValue().strip();
  }

  private String origin(String spelled, NodeTuple entry) {
    return "%s (%s)".formatted(spelled, place(entry.getKeyNode()));
  }

  private UsageException wrong(Node node, String causeAndRemedy) {
    return new UsageException("Cannot use %s: %s".formatted(place(node), causeAndRemedy));
  }

  private String place(Node node) {
    return "%s, line %d".formatted(path, node.getStartMark().getLine() + 1);
  }
}
