package dev.witan.cli.server;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueType;
import dev.witan.api.Settings;
import java.util.List;
import java.util.stream.Stream;
import picocli.CommandLine.Model.OptionSpec;

/** A setting as the command line and the environment spell it, derived from reference.conf. */
record Flag(String key, ConfigValue reference) {
  static final List<Flag> ALL = allIn(Settings.defaults().toConfig());

  /** The name of every setting, and of every other flag of etcd's. */
  static final List<String> KEYS =
      Stream.concat(ALL.stream().map(Flag::key), EtcdFlag.ALL.stream().map(EtcdFlag::key)).toList();

  static List<Flag> allIn(Config reference) {
    return reference.getConfig("witan").entrySet().stream()
        .map(entry -> new Flag(entry.getKey(), entry.getValue()))
        .sorted(comparingInt(flag -> flag.reference.origin().lineNumber()))
        .toList();
  }

  String name() {
    return "--" + key;
  }

  static String variable(String prefix, String key) {
    return prefix + Ascii.toUpperCase(key).replace('-', '_');
  }

  String defaultValue() {
    return String.valueOf(reference.unwrapped());
  }

  String description() {
    return reference.origin().comments().stream().map(String::strip).collect(joining(" "));
  }

  OptionSpec option() {
    String help = description() + (defaultValue().isEmpty() ? "" : "\nDefault: " + defaultValue());
    return option(key, reference.valueType() == ConfigValueType.BOOLEAN)
        .description(help.replace("%", "%%"))
        .build();
  }

  static OptionSpec.Builder option(String key, boolean bare) {
    var option = OptionSpec.builder("--" + key).type(String.class);
    return bare
        ? option.arity("0..1").fallbackValue("true").paramLabel("true|false")
        : option.arity("1").paramLabel("VALUE");
  }
}
