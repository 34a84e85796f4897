package dev.witan.cli.shell;

import static dev.witan.member.observe.MemberLog.escape;
import static java.util.Objects.requireNonNullElse;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.classic.spi.IThrowableProxy;
import ch.qos.logback.classic.spi.ThrowableProxyUtil;
import ch.qos.logback.classic.util.LevelToSyslogSeverity;
import ch.qos.logback.core.LayoutBase;
import com.google.common.base.Ascii;
import com.google.common.base.Strings;
import com.google.gson.JsonObject;
import dev.witan.api.LogSettings;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import org.slf4j.event.KeyValuePair;

/**
 * One line per event. In text, only an error's exception, which is a bug, adds an indented trace.
 */
final class LogLine extends LayoutBase<ILoggingEvent> {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.ROOT)
          .withZone(ZoneOffset.UTC);

  private final LogSettings.Format format;
  private final boolean nameMembers;
  private final boolean prioritised;

  LogLine(LogSettings.Format format, boolean nameMembers, boolean prioritised) {
    this.format = format;
    this.nameMembers = nameMembers;
    this.prioritised = prioritised;
  }

  @Override
  public String doLayout(ILoggingEvent event) {
    String line =
        switch (format) {
          case TEXT -> text(event);
          case JSON -> json(event);
          case CONSOLE -> console(event);
        };
    return (prioritised ? "<" + LevelToSyslogSeverity.convert(event) + ">" : "") + line + "\n";
  }

  private String text(ILoggingEvent event) {
    var out = new StringBuilder(TIME.format(event.getInstant()));
    out.append(' ').append(Strings.padEnd(event.getLevel().toString(), 6, ' '));
    member(event).ifPresent(member -> out.append(escape("[" + member + "] ")));
    out.append(escape(event.getFormattedMessage()));
    for (KeyValuePair field : fieldsOf(event)) out.append(escape(" " + field));
    IThrowableProxy thrown = event.getThrowableProxy();
    if (thrown != null && isError(event)) {
      ThrowableProxyUtil.asString(thrown)
          .lines()
          .forEach(line -> out.append("\n    ").append(escape(line.strip())));
    } else if (thrown != null) {
      out.append(escape(" (" + summary(thrown) + ")"));
    }
    return out.toString();
  }

  private String json(ILoggingEvent event) {
    var json = new JsonObject();
    json.addProperty("level", level(event));
    json.addProperty("ts", TIME.format(event.getInstant()));
    json.addProperty("caller", event.getLoggerName());
    json.addProperty("msg", event.getFormattedMessage());
    json.asMap().putAll(details(event).asMap());
    return json.toString();
  }

  private String console(ILoggingEvent event) {
    JsonObject details = details(event);
    return String.join(
            "\t",
            TIME.format(event.getInstant()),
            level(event),
            event.getLoggerName(),
            escape(event.getFormattedMessage()))
        + (details.isEmpty() ? "" : "\t" + details);
  }

  private JsonObject details(ILoggingEvent event) {
    var json = new JsonObject();
    member(event).ifPresent(member -> json.addProperty(Logging.MEMBER, member));
    for (KeyValuePair field : fieldsOf(event)) {
      if (field.value instanceof Number number) json.addProperty(field.key, number);
      else json.addProperty(field.key, String.valueOf(field.value));
    }
    IThrowableProxy thrown = event.getThrowableProxy();
    if (thrown != null) json.addProperty("error", summary(thrown));
    if (thrown != null && isError(event))
      json.addProperty("stacktrace", ThrowableProxyUtil.asString(thrown));
    return json;
  }

  private Optional<String> member(ILoggingEvent event) {
    return Optional.ofNullable(nameMembers ? event.getMDCPropertyMap().get(Logging.MEMBER) : null);
  }

  private static List<KeyValuePair> fieldsOf(ILoggingEvent event) {
    return requireNonNullElse(event.getKeyValuePairs(), List.of());
  }

  private static String level(ILoggingEvent event) {
    return Ascii.toLowerCase(event.getLevel().toString());
  }

  private static boolean isError(ILoggingEvent event) {
    return event.getLevel().isGreaterOrEqual(Level.ERROR);
  }

  private static String summary(IThrowableProxy thrown) {
    return thrown.getClassName() + ": " + thrown.getMessage();
  }
}
