package dev.witan.cli;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigParseOptions;
import com.typesafe.config.ConfigSyntax;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.Settings;
import java.io.File;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import picocli.CommandLine.ParseResult;

/** Layers the places a setting can come from: flag, WITAN_*, ETCD_*, -Dwitan.*, -Dconfig.file. */
record Sources(Map<String, String> environment, Properties properties) {
  /** In rising order of precedence. */
  private static final List<String> PREFIXES = List.of("ETCD_", "WITAN_");

  /** What Kubernetes sets in every pod for a service whose name begins with witan or etcd. */
  private static final Pattern SERVICE_LINK =
      Pattern.compile(".*_(SERVICE_HOST|SERVICE_PORT(_.+)?|PORT|PORT_\\d+_(TCP|UDP|SCTP)(_.+)?)");

  Settings settings(ParseResult arguments) {
    Config config =
        ConfigFactory.parseProperties(properties)
            .withFallback(file())
            .withFallback(Settings.defaults().toConfig());
    for (Flag flag : Flag.ALL) {
      for (String prefix : PREFIXES) {
        String variable = flag.variable(prefix);
        // Templates leave variables empty to mean "unset", and etcd reads them so.
        String value = environment.getOrDefault(variable, "");
        if (!value.isBlank()) config = set(config, flag, value, variable);
      }
      if (arguments.hasMatchedOption(flag.name())) {
        config = set(config, flag, arguments.matchedOptionValue(flag.name(), ""), flag.name());
      }
    }
    return Settings.of(config);
  }

  /** The variables that look meant for Witan but match no setting. */
  List<String> unknownVariables() {
    List<String> known =
        PREFIXES.stream().flatMap(p -> Flag.ALL.stream().map(flag -> flag.variable(p))).toList();
    return environment.keySet().stream()
        .filter(name -> PREFIXES.stream().anyMatch(name::startsWith))
        .filter(name -> !known.contains(name) && !SERVICE_LINK.matcher(name).matches())
        .sorted()
        .toList();
  }

  /** The origin lets an error name the setting as the user spelled it. */
  private static Config set(Config config, Flag flag, String value, String origin) {
    return ConfigValueFactory.fromAnyRef(value, origin)
        .atPath("witan." + flag.key())
        .withFallback(config);
  }

  private Config file() {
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
