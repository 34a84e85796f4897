package dev.witan.cli.shell;

import static java.util.Locale.ROOT;
import static java.util.stream.Collectors.joining;

import dev.witan.member.observe.MemberLog;
import java.util.List;
import java.util.stream.IntStream;

/** Numbers, names and tables as the commands print them. */
public final class Words {
  private static final List<String> UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB");

  private Words() {}

  public static String count(long number, String noun) {
    return String.format(ROOT, "%,d %s%s", number, noun, number == 1 ? "" : "s");
  }

  public static String bytes(long size) {
    int power = Math.min((63 - Long.numberOfLeadingZeros(Math.max(size, 1))) / 10, 4);
    double scaled = (double) size / (1L << (10 * power));
    String format = power > 0 && scaled < 10 ? "%.1f %s" : "%.0f %s";
    return String.format(ROOT, format, scaled, UNITS.get(power));
  }

  /** One word of a command that the user may paste. */
  public static String forShell(String word) {
    if (word.matches("[\\w@%+:,./-][\\w@%+=:,./-]*")) return word;
    return "'" + MemberLog.escape(word).replace("'", "'\\''") + "'";
  }

  /** The cells may be anyone's text. */
  public static String table(List<List<String>> rows) {
    List<List<String>> plain =
        rows.stream().map(row -> row.stream().map(MemberLog::escape).toList()).toList();
    String format =
        IntStream.range(0, plain.get(0).size())
            .map(column -> plain.stream().mapToInt(row -> row.get(column).length()).max().orElse(0))
            .mapToObj(width -> "%-" + (width + 2) + "s")
            .collect(joining());
    return plain.stream()
        .map(row -> String.format(format, row.toArray()).stripTrailing())
        .collect(joining("\n"));
  }
}
