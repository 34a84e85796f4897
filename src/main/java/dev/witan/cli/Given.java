package dev.witan.cli;

import com.google.common.base.Ascii;
import java.util.Optional;
import picocli.CommandLine.ParseResult;

/** The value of one of etcdctl's shared flags, and the flag or variable that it came from. */
record Given(String text, String origin) {
  /** The flag wins over its variable. An empty variable counts as unset, as with etcdctl. */
  static Optional<Given> of(String flag, ParseResult arguments, Terminal terminal) {
    if (arguments.hasMatchedOption(flag)) {
      Object value = arguments.matchedOption(flag).getValue();
      return Optional.of(new Given(String.valueOf(value), flag));
    }
    String variable = "ETCDCTL_" + Ascii.toUpperCase(flag.substring(2)).replace('-', '_');
    return terminal
        .variable(variable)
        .filter(text -> !text.isEmpty())
        .map(text -> new Given(text, variable));
  }

  UsageException invalid(String remedy) {
    return new UsageException("Invalid value \"%s\" for %s. %s".formatted(text, origin, remedy));
  }
}
