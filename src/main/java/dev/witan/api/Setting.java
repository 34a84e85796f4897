package dev.witan.api;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigException;
import com.typesafe.config.ConfigOrigin;
import com.typesafe.config.ConfigValueFactory;
import com.typesafe.config.ConfigValueType;
import java.math.BigDecimal;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads one setting's value as a type, and words the complaint if it is not of that type. */
record Setting(Config config, String name, String section) {
  private static final Pattern NUMBER = Pattern.compile("\\d+(\\.\\d+)?");
  private static final Pattern DURATION_PART =
      Pattern.compile("\\G(\\d+\\.?\\d*|\\.\\d+)\\s*([a-zµ]+)\\s*");

  /** A flag, a variable, or a key of etcd's YAML with its place. */
  private static final Pattern OWN_SPELLING =
      Pattern.compile("--[a-z0-9-]+|[A-Z0-9_]+|[a-z0-9.-]+ \\(.+, line \\d+\\)");

  Setting(Config config, String name) {
    this(config, name, "witan.");
  }

  boolean isDefault() {
    String resource = config.getValue(name).origin().resource();
    return resource != null && resource.endsWith("reference.conf");
  }

  boolean isUnset() {
    return isList() ? items().isEmpty() : text().isEmpty();
  }

  String text() {
    try {
      return config.getString(name).strip();
    } catch (ConfigException.WrongType e) {
      throw invalid("it is not a single value. Give one word, number or quoted string.");
    }
  }

  List<String> items() {
    try {
      String joined = isList() ? String.join(",", config.getStringList(name)) : text();
      return Splitter.on(',').trimResults().omitEmptyStrings().splitToList(joined);
    } catch (ConfigException.WrongType e) {
      throw invalid("it is not a list of strings. Give one, or a comma-separated string.");
    }
  }

  Optional<Path> path() {
    return isUnset() ? Optional.empty() : Optional.of(path(text()));
  }

  /** A path that is made from this setting's value. */
  Path path(String text) {
    try {
      return Path.of(text);
    } catch (InvalidPathException e) {
      throw invalid(
          "it is not a path (%s). Correct it, or if it is not ASCII, set LANG=C.UTF-8."
              .formatted(e.getReason()));
    }
  }

  String oneOf(String... choices) {
    String choice = Ascii.toLowerCase(text());
    if (!List.of(choices).contains(choice)) {
      throw invalid("there is no such choice. Use one of: " + String.join(", ", choices) + ".");
    }
    return choice;
  }

  /** Takes Go's spellings and HOCON's. */
  boolean isOn() {
    return switch (Ascii.toLowerCase(text())) {
      case "true", "t", "1", "yes", "on" -> true;
      case "false", "f", "0", "no", "off" -> false;
      default -> throw invalid("it is neither true nor false. Give one of those.");
    };
  }

  long number(long min, long max) {
    Long number = wholeNumber().orElse(null);
    if (number == null || number < min || number > max) {
      String range = max == Long.MAX_VALUE ? min + " up" : min + " to " + max;
      throw invalid("it is not a whole number in range. Give one from " + range + ".");
    }
    return number;
  }

  /** Go's flags also take 0x10 and 1_000, and templates write large numbers as 8.5e+09. */
  Optional<Long> wholeNumber() {
    String text = Ascii.toLowerCase(text()).replaceAll("(?<=\\d)_(?=\\d)", "");
    if (text.startsWith("0x")) return Optional.ofNullable(Longs.tryParse(text.substring(2), 16));
    if (!text.matches("[+-]?\\d{1,20}(\\.\\d{1,20})?(e\\+?\\d{1,2})?")) return Optional.empty();
    try {
      return Optional.of(new BigDecimal(text).longValueExact());
    } catch (ArithmeticException notWholeOrTooLarge) {
      return Optional.empty();
    }
  }

  long bytes(long max) {
    try {
      long bytes = wholeNumber().orElseGet(() -> config.getBytes(name));
      if (bytes >= 1 && bytes <= max) return bytes;
    } catch (ConfigException e) {
      throw invalid("it is not a size. Give a number of bytes, or a size such as 2MiB.");
    }
    throw invalid(
        max == Long.MAX_VALUE
            ? "it is out of range. Give 1 byte or more."
            : "it is out of range. Give from 1 to %d bytes (%dMiB).".formatted(max, max >> 20));
  }

  /** Reads both Go's form ({@code 1h30m}) and HOCON's ({@code 90 minutes}). */
  Duration duration(ChronoUnit bareUnit) {
    String text = Ascii.toLowerCase(text());
    try {
      if (NUMBER.matcher(text).matches()) {
        var unit = BigDecimal.valueOf(bareUnit.getDuration().toNanos());
        return Duration.ofNanos(
            new BigDecimal(text).multiply(unit).toBigInteger().longValueExact());
      }
      Duration sum = Duration.ZERO;
      for (Matcher part = DURATION_PART.matcher(text); part.find(); ) {
        var value =
            config.withValue(
                name, ConfigValueFactory.fromAnyRef(part.group().strip().replace('µ', 'u')));
        sum = sum.plus(value.getDuration(name));
        if (part.end() == text.length()) return sum;
      }
    } catch (ConfigException | ArithmeticException e) {
      throw notADuration(bareUnit);
    }
    throw notADuration(bareUnit);
  }

  Duration positiveDuration(ChronoUnit bareUnit) {
    Duration duration = duration(bareUnit);
    if (duration.isZero()) throw invalid("it is zero. Give a duration such as 5m.");
    return duration;
  }

  private InvalidSettingException notADuration(ChronoUnit bareUnit) {
    return invalid(
        bareUnit == ChronoUnit.HOURS
            ? "it is not a length of time. Give a number of hours, or a duration such as 1h30m."
            : "it is not a length of time. Give %s, or a duration such as 1.5s."
                .formatted(bareUnit == ChronoUnit.SECONDS ? "seconds" : "milliseconds"));
  }

  InvalidSettingException invalid(String causeAndRemedy) {
    Object value = config.getValue(name).unwrapped();
    return new InvalidSettingException(
        name, "Invalid value \"%s\" for %s: %s".formatted(value, label(), causeAndRemedy));
  }

  /** Names the setting as the user did: by its flag, its variable, or its key and line. */
  String label() {
    ConfigOrigin origin = config.getValue(name).origin();
    if (OWN_SPELLING.matcher(origin.description()).matches()) return origin.description();
    if (isDefault()) return name;
    return origin.filename() == null
        ? section + name
        : "%s%s (%s, line %d)".formatted(section, name, origin.filename(), origin.lineNumber());
  }

  private boolean isList() {
    return config.getValue(name).valueType() == ConfigValueType.LIST;
  }
}
