package dev.witan.cli.shell;

import static dev.witan.member.observe.MemberLog.escape;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.LayoutBase;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import org.slf4j.LoggerFactory;

/** Sets Logback up in code: a logback.xml in the jar would also configure an embedding host. */
public final class Logging {
  /** The MDC key under which a member's threads carry its name. */
  public static final String MEMBER = "member";

  private Logging() {}

  public static void start(org.slf4j.event.Level threshold, boolean nameMembers) {
    Level level = Level.convertAnSLF4JLevel(threshold);
    var context = (LoggerContext) LoggerFactory.getILoggerFactory();
    context.reset();

    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setLayout(new Line(nameMembers));
    encoder.setCharset(StandardCharsets.UTF_8);
    var stderr = new ConsoleAppender<ILoggingEvent>();
    stderr.setContext(context);
    stderr.setTarget("System.err");
    stderr.setEncoder(encoder);
    stderr.start();

    Logger root = context.getLogger(Logger.ROOT_LOGGER_NAME);
    root.addAppender(stderr);
    root.setLevel(level.isGreaterOrEqual(Level.WARN) ? level : Level.WARN);
    context.getLogger("dev.witan").setLevel(level);
  }

  /** One line per event. Only an error's exception, which is a bug, adds an indented trace. */
  static final class Line extends LayoutBase<ILoggingEvent> {
    private static final DateTimeFormatter TIME =
        DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private final boolean nameMembers;

    Line(boolean nameMembers) {
      this.nameMembers = nameMembers;
    }

    @Override
    public String doLayout(ILoggingEvent event) {
      String member = nameMembers ? event.getMDCPropertyMap().get(MEMBER) : null;
      String text = (member == null ? "" : "[" + member + "] ") + event.getFormattedMessage();
      var out =
          new StringBuilder(
              "%s %-5s ".formatted(TIME.format(event.getInstant()), event.getLevel()));
      out.append(escape(text));
      IThrowableProxy thrown = event.getThrowableProxy();
      if (thrown != null && event.getLevel().isGreaterOrEqual(Level.ERROR)) {
        ThrowableProxyUtil.asString(thrown)
            .lines()
            .forEach(line -> out.append("\n    ").append(escape(line.strip())));
      } else if (thrown != null) {
        out.append(escape(" (%s: %s)".formatted(thrown.getClassName(), thrown.getMessage())));
      }
      return out.append('\n').toString();
    }
  }
}
