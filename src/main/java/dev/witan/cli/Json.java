package dev.witan.cli;

import com.google.common.base.Ascii;
import java.util.List;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** The flags that ask for results as JSON, in Witan's spelling and in etcdctl's. */
final class Json {
  private Json() {}

  static List<OptionSpec> options() {
    return List.of(
        Syntax.toggle("--json", "Print the result as JSON."),
        Syntax.option("--write-out", "simple|table|json", "With json, the same as --json.")
            .toBuilder()
            .names("-w", "--write-out")
            .build());
  }

  static boolean isWanted(ParseResult arguments, Terminal terminal) {
    if (arguments.hasMatchedOption("--json")) return Syntax.isOn(arguments, "--json");
    return Given.of("--write-out", arguments, terminal).map(Json::isJson).orElse(false);
  }

  private static boolean isJson(Given format) {
    return switch (Ascii.toLowerCase(format.text().strip())) {
      case "json" -> true;
      case "simple", "table" -> false;
      default -> throw format.invalid("Use simple, table or json.");
    };
  }
}
