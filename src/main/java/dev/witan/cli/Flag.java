package dev.witan.cli;

import static java.util.Comparator.comparingInt;
import static java.util.stream.Collectors.joining;

import com.google.common.base.Ascii;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigValue;
import com.typesafe.config.ConfigValueType;
import dev.witan.api.Settings;
import java.util.List;
import picocli.CommandLine.Model.OptionSpec;

/** A setting as the command line and the environment spell it, derived from reference.conf. */
record Flag(String key, ConfigValue reference) {
  static final List<Flag> ALL = allIn(Settings.defaults().toConfig());

  static List<Flag> allIn(Config reference) {
    return reference.getConfig("witan").entrySet().stream()
        .map(entry -> new Flag(entry.getKey(), entry.getValue()))
        .sorted(comparingInt(flag -> flag.reference.origin().lineNumber()))
        .toList();
  }

  String name() {
    return "--" + key.replace('.', '-');
  }

  String variable(String prefix) {
    return prefix + Ascii.toUpperCase(key).replace('.', '_').replace('-', '_');
  }

  String defaultValue() {
    return String.valueOf(reference.unwrapped());
  }

  String description() {
    return reference.origin().comments().stream().map(String::strip).collect(joining(" "));
  }

  OptionSpec option() {
    String help = description() + (defaultValue().isEmpty() ? "" : "\nDefault: " + defaultValue());
    var option = OptionSpec.builder(name()).type(String.class).description(help.replace("%", "%%"));
    return reference.valueType() == ConfigValueType.BOOLEAN
        ? option.arity("0..1").fallbackValue("true").paramLabel("true|false").build()
        : option.arity("1").paramLabel("VALUE").build();
  }
}
