package dev.witan.cli.server;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.typesafe.config.ConfigFactory;
import dev.witan.cli.server.EtcdFlagPolicy.Alias;
import dev.witan.cli.server.EtcdFlagPolicy.Ignored;
import dev.witan.cli.server.EtcdFlagPolicy.Refused;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** Derives docs/settings.md from reference.conf and the table of etcd's flags. */
class SettingsPageTest {
  private static final Path PAGE = Path.of("docs/settings.md");
  private static final String REGENERATE = "mvn test -Dtest=SettingsPageTest -Dsettings.write=true";

  /** By the first setting under each. */
  private static final Map<String, String> HEADINGS =
      Map.of(
          "name", "This member",
          "initial-cluster", "Founding and joining",
          "discovery", "Discovery",
          "heartbeat-interval", "Timing and storage",
          "listen-metrics-urls", "Metrics and the log",
          "cert-file", "TLS",
          "auth-token", "Clients");

  @Test
  void thePageSaysWhatTheCodeDoes() throws IOException {
    if (Boolean.getBoolean("settings.write")) Files.writeString(PAGE, page());

    assertThat(Flag.KEYS).containsAll(HEADINGS.keySet());
    assertThat(Flag.ALL).allMatch(flag -> flag.description().endsWith("."));
    assertThat(PAGE).as("Regenerate it with: " + REGENERATE).hasContent(page());
  }

  private static String page() {
    return """
        # Settings

        Each setting is shown as a flag, a variable and a HOCON key. The variable may also begin with `ETCD_`, and the key in etcd's YAML is the flag without its dashes. [Configuration](configuration.md) says which source wins, and how values are written.

        This page is generated from `reference.conf` and `EtcdFlag.java` by `%s`.
        %s
        ## etcd's other flags

        These are also read as variables and as keys in YAML. An empty value counts as unset.

        | Flag or feature gate | Is | Because |
        |---|---|---|
        %s
        These are other names:

        | Flag | Stands for |
        |---|---|
        %s
        ## A remote client

        `ClientSettings.of(section)` reads these keys for `Witan.connect`, over the defaults in the section `witan-client`. [Leases](leases.md) describes the section `witan-lease`.

        | Key | Default | Meaning |
        |---|---|---|
        %s"""
        .formatted(REGENERATE, settings(), leftovers(), aliases(), clientSettings());
  }

  private static String settings() {
    var out = new StringBuilder();
    for (Flag flag : Flag.ALL) {
      if (HEADINGS.containsKey(flag.key()))
        out.append("\n## %s\n\n".formatted(HEADINGS.get(flag.key())))
            .append("| Setting | Default | Meaning |\n|---|---|---|\n");
      String names =
          "`%s`<br>`%s`<br>`witan.%s`"
              .formatted(flag.name(), Flag.variable("WITAN_", flag.key()), flag.key());
      out.append(row(names, defaultOf(flag), text(flag.description())));
    }
    return out.toString();
  }

  private static String leftovers() {
    var names = new LinkedHashMap<EtcdFlagPolicy, List<String>>();
    for (EtcdFlag flag : EtcdFlag.ALL)
      names.computeIfAbsent(flag.policy(), first -> new ArrayList<>()).add("--" + flag.key());
    EtcdFlag.GATES.forEach(
        (gate, treatment) ->
            names.computeIfAbsent(treatment, first -> new ArrayList<>()).add(gate));
    var refusals = new StringBuilder();
    var ignorings = new StringBuilder();
    names.forEach(
        (treatment, flags) -> {
          String list = flags.stream().map("`%s`"::formatted).collect(joining(", "));
          if (treatment instanceof Refused refused)
            refusals.append(row(list, "refused unless it is off", text(refused.causeAndRemedy())));
          if (treatment instanceof Ignored ignored)
            ignorings.append(row(list, "ignored", text(ignored.reason())));
        });
    return refusals.append(ignorings).toString();
  }

  private static String aliases() {
    var out = new StringBuilder();
    for (EtcdFlag flag : EtcdFlag.ALL) {
      if (flag.policy() instanceof Alias alias)
        out.append(row("`--" + flag.key() + "`", "`--" + alias.key() + "`"));
      if (flag.policy() instanceof EtcdFlagPolicy.Switch on)
        out.append(row("`--" + flag.key() + "`", "`--%s=%s`".formatted(on.key(), on.value())));
    }
    return out.toString();
  }

  private static String clientSettings() {
    var section = ConfigFactory.parseResources("reference.conf").getConfig("witan-client");
    return Flag.allIn(section.atKey("witan")).stream()
        .map(key -> row("`" + key.key() + "`", defaultOf(key), text(key.description())))
        .collect(joining());
  }

  private static String defaultOf(Flag flag) {
    return flag.defaultValue().isEmpty() ? "unset" : "`" + flag.defaultValue() + "`";
  }

  private static String text(String plain) {
    return plain.replaceAll("[<*_|]", "\\\\$0").replaceAll("--[a-z][a-z-]*[a-z](=[a-z]+)?", "`$0`");
  }

  private static String row(String... cells) {
    return "| " + String.join(" | ", cells) + " |\n";
  }
}
