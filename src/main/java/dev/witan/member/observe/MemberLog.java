package dev.witan.member.observe;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** One member's log lines, marked with its name because several members may share a process. */
public record MemberLog(String member) {
  private static final Logger LOG = LoggerFactory.getLogger("dev.witan");
  private static final Pattern CONTROL = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");

  public void info(String message) {
    marked(() -> LOG.info("{}", escape(message)));
  }

  public void warn(String message) {
    marked(() -> LOG.warn("{}", escape(message)));
  }

  /** Keeps text from forging a line or driving the terminal, in a host's log too. */
  public static String escape(String text) {
    return CONTROL.matcher(text).replaceAll(c -> Matcher.quoteReplacement(spell(c.group())));
  }

  private static String spell(String control) {
    return switch (control) {
      case "\n" -> "\\n";
      case "\r" -> "\\r";
      case "\t" -> "\\t";
      default -> "\\u%04x".formatted(control.codePointAt(0));
    };
  }

  void marked(Runnable line) {
    try (var unused = MDC.putCloseable("member", member)) {
      line.run();
    }
  }
}
