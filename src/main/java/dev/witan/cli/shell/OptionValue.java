package dev.witan.cli.shell;

import com.google.common.base.Ascii;
import com.google.common.base.Splitter;
import com.google.common.primitives.Longs;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.api.ClientSettings;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import picocli.CommandLine.ParseResult;

/** The text of an option, and the flag or variable that it came from. */
public record OptionValue(String text, String origin) {
  /**
   * For etcdctl's shared flags. The flag wins over its variable. An empty variable counts as unset,
   * as with etcdctl.
   */
  public static Optional<OptionValue> of(String flag, ParseResult arguments, Terminal terminal) {
    if (arguments.hasMatchedOption(flag)) {
      Object value = arguments.matchedOption(flag).getValue();
      return Optional.of(new OptionValue(String.valueOf(value), flag));
    }
    String variable = "ETCDCTL_" + Ascii.toUpperCase(flag.substring(2)).replace('-', '_');
    return terminal
        .variable(variable)
        .filter(text -> !text.isEmpty())
        .map(text -> new OptionValue(text, variable));
  }

  /** The flag's text, or the fallback if it was left out. No variable is read. */
  public static OptionValue ofFlag(String flag, ParseResult arguments, Object fallback) {
    return new OptionValue(arguments.matchedOptionValue(flag, fallback.toString()), flag);
  }

  public int intIn(int min, int max) {
    return (int) longIn(min, max);
  }

  public long longIn(long min, long max) {
    Long number = Longs.tryParse(text.strip());
    if (number == null || number < min || number > max) {
      String range = max == Long.MAX_VALUE ? min + " up" : min + " to " + max;
      throw invalid("Give a whole number from " + range + ".");
    }
    return number;
  }

  /** What stands between the commas. */
  public List<String> items() {
    return Splitter.on(',').trimResults().omitEmptyStrings().splitToList(text);
  }

  /** Takes Go's spellings. */
  public boolean isOn() {
    return switch (Ascii.toLowerCase(text.strip())) {
      case "true", "t", "1" -> true;
      case "false", "f", "0" -> false;
      default -> throw invalid("Give true or false.");
    };
  }

  /** Read as a client's timeout is, so that all lengths of time have one syntax. */
  public Duration duration() {
    Config anywhere = new OptionValue("http://localhost:1", origin).at("endpoints");
    return ClientSettings.of(at("timeout").withFallback(anywhere)).timeout();
  }

  /** As a setting, whose errors then name the flag or variable. */
  public Config at(String key) {
    return ConfigValueFactory.fromAnyRef(text, origin).atKey(key);
  }

  public UsageException invalid(String remedy) {
    return new UsageException("Invalid value \"%s\" for %s. %s".formatted(text, origin, remedy));
  }
}
