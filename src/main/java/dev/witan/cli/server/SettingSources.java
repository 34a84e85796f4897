package dev.witan.cli.server;

import static java.util.stream.Collectors.joining;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigSyntax;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.Settings;
import dev.witan.cli.shell.UsageException;
import java.io.File;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.ParseResult;

/**
 * Layers the places a setting can come from: flag, WITAN_*, etcd's YAML or else ETCD_*, -Dwitan.*,
 * -Dconfig.file.
 */
record SettingSources(Map<String, String> environment, Properties properties) {
  /** The settings, and the lines to log about what was given besides. */
  record Reading(Settings settings, List<String> notes, List<String> warnings) {}

  static final String CONFIG_FILE = "config-file";

  private static final String ETCD = "ETCD_";
  private static final String WITAN = "WITAN_";
  private static final List<String> KEYS =
      Stream.concat(Flag.KEYS.stream(), Stream.of(CONFIG_FILE)).toList();

  /** What Kubernetes sets in every pod for a service whose name begins with witan or etcd. */
  private static final Pattern SERVICE_LINK =
      Pattern.compile(".*_(SERVICE_HOST|SERVICE_PORT(_.+)?|PORT|PORT_\\d+_(TCP|UDP|SCTP)(_.+)?)");

  Reading read(ParseResult arguments) {
    var warnings = new ArrayList<String>();
    Map<String, GivenSetting> values = layered(arguments, warnings);
    List<String> notes = UnsupportedEtcdFlags.judge(values.values());
    unknownVariables().ifPresent(warnings::add);
    return new Reading(
        SrvFounders.addTo(settings(values), properties, warnings::add), notes, warnings);
  }

  private Map<String, GivenSetting> layered(ParseResult arguments, List<String> warnings) {
    Map<String, GivenSetting> own = GivenSetting.byKey(variables(WITAN));
    own.putAll(GivenSetting.byKey(flags(arguments)));
    Map<String, GivenSetting> etcdVariables = GivenSetting.byKey(variables(ETCD));
    GivenSetting etcdFile = etcdVariables.remove(CONFIG_FILE);
    GivenSetting file = own.containsKey(CONFIG_FILE) ? own.remove(CONFIG_FILE) : etcdFile;

    var values = new LinkedHashMap<String, GivenSetting>();
    if (file == null || file.value().isEmpty()) {
      values.putAll(etcdVariables);
    } else {
      // Variables that etcd has ignored for years beside its file must not come to life here.
      values.putAll(GivenSetting.byKey(YamlFile.read(file, warnings::add)));
      if (values.isEmpty()) warnings.add(file.value() + " sets nothing. Check that it is whole.");
      if (!etcdVariables.isEmpty())
        warnings.add(
            "Ignoring %s, as etcd does when it has a file. Set that in %s, or by a flag."
                .formatted(origins(etcdVariables), file.value()));
      if (!own.isEmpty())
        warnings.add(
            "Applying %s over %s, where etcd would use the file alone."
                .formatted(origins(own), file.value()));
    }
    values.putAll(own);
    return values;
  }

  private Settings settings(Map<String, GivenSetting> values) {
    Config config =
        ConfigFactory.parseProperties(properties)
            .withFallback(hocon())
            .withFallback(Settings.defaults().toConfig());
    for (Flag flag : Flag.ALL) {
      GivenSetting given = values.get(flag.key());
      if (given == null) continue;
      // An empty flag, as from a script's unset variable, takes back what other sources gave.
      if (given.value().isEmpty()) {
        config = config.withoutPath("witan." + flag.key());
        continue;
      }
      // systemd and docker pass these on from a file, where a shell would have removed them.
      if (given.origin().matches("[A-Z_]+") && given.value().matches("(?s).*\\s#.*|([\"']).*\\1"))
        throw given.refused(
            "its value %s has a comment or quotes in it. In a file of variables, put comments on lines of their own, and leave out the quotes."
                .formatted(given.value()));
      // The origin lets an error name the setting as the user spelled it.
      config =
          ConfigValueFactory.fromAnyRef(given.value(), given.origin())
              .atPath("witan." + flag.key())
              .withFallback(config);
    }
    return Settings.of(config);
  }

  private static List<GivenSetting> flags(ParseResult arguments) {
    var given = new ArrayList<GivenSetting>();
    for (String key : KEYS) {
      String flag = "--" + key;
      if (arguments.hasMatchedOption(flag))
        given.add(new GivenSetting(key, arguments.matchedOptionValue(flag, "").strip(), flag));
    }
    return given;
  }

  private List<GivenSetting> variables(String prefix) {
    var given = new ArrayList<GivenSetting>();
    for (String key : KEYS) {
      String variable = Flag.variable(prefix, key);
      // Templates leave variables empty to mean "unset", and etcd reads them so.
      String value = environment.getOrDefault(variable, "").strip();
      if (!value.isEmpty()) given.add(new GivenSetting(key, value, variable));
    }
    return given;
  }

  /** A warning of the variables that look meant for Witan but match no setting. */
  private Optional<String> unknownVariables() {
    List<String> known =
        Stream.of(ETCD, WITAN)
            .flatMap(prefix -> KEYS.stream().map(key -> Flag.variable(prefix, key)))
            .toList();
    return environment.keySet().stream()
        .filter(name -> name.startsWith(ETCD) || name.startsWith(WITAN))
        .filter(name -> !known.contains(name) && !SERVICE_LINK.matcher(name).matches())
        .sorted()
        .reduce((earlier, name) -> earlier + ", " + name)
        .map("Ignoring %s: no such setting. See witan server --help."::formatted);
  }

  private static String origins(Map<String, GivenSetting> values) {
    return values.values().stream().map(GivenSetting::origin).collect(joining(", "));
  }

  private Config hocon() {
    String path = properties.getProperty("config.file");
    if (path == null) return ConfigFactory.empty();
    Config file;
    try {
      var strict = ConfigParseOptions.defaults().setAllowMissing(false);
      file = ConfigFactory.parseFile(new File(path), strict.setSyntax(ConfigSyntax.CONF));
    } catch (ConfigException.IO e) {
      throw new UsageException(
          "Cannot read %s. Point -Dconfig.file at a readable file.".formatted(path));
    } catch (ConfigException e) {
      throw new UsageException("Cannot parse %s. Correct that line.".formatted(e.getMessage()));
    }
    if (!file.isEmpty() && !file.root().containsKey("witan")) {
      throw new UsageException(
          "%s has no witan section. Put its settings inside witan { ... }.".formatted(path));
    }
    return file;
  }
}
