package dev.witan.cli.shell;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.LoggerContext;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.ConsoleAppender;
import ch.qos.logback.core.FileAppender;
import ch.qos.logback.core.OutputStreamAppender;
import ch.qos.logback.core.encoder.LayoutWrappingEncoder;
import ch.qos.logback.core.rolling.RollingFileAppender;
import ch.qos.logback.core.rolling.SizeAndTimeBasedRollingPolicy;
import ch.qos.logback.core.util.FileSize;
import dev.witan.api.LogSettings;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Optional;
import org.slf4j.LoggerFactory;

/** Sets Logback up in code: a logback.xml in the jar would also configure an embedding host. */
public final class Logging {
  /** The MDC key under which a member's threads carry its name. */
  public static final String MEMBER = "member";

  /** Logback deletes no file by size unless it has a number of days too. */
  private static final int UNLIMITED_DAYS = 3650;

  private Logging() {}

  /** For a command that runs no member. */
  public static void start() {
    add(
        reset(Level.WARN),
        console("System.err"),
        new LogLine(LogSettings.Format.TEXT, false, false));
  }

  public static void start(LogSettings settings, boolean nameMembers) {
    List<String> outputs = settings.outputs();
    outputs.stream().filter(Logging::isFile).forEach(Logging::requireWritable);
    LoggerContext context = reset(Level.convertAnSLF4JLevel(settings.level()));
    for (String output : outputs) {
      // A unit's standard error is the journal, which reads a priority at the start of each line.
      boolean prioritised =
          output.equals(LogSettings.JOURNAL) && System.getenv("JOURNAL_STREAM") != null;
      if (output.equals(LogSettings.STDERR) && outputs.contains(LogSettings.JOURNAL)) continue;
      add(
          context,
          isFile(output)
              ? file(output, settings.rotation(), context)
              : console(output.equals(LogSettings.STDOUT) ? "System.out" : "System.err"),
          new LogLine(settings.format(), nameMembers, prioritised));
    }
  }

  private static boolean isFile(String output) {
    return !List.of(LogSettings.STDERR, LogSettings.STDOUT, LogSettings.JOURNAL).contains(output);
  }

  /** Logback would drop the events in silence. */
  private static void requireWritable(String file) {
    try {
      new FileOutputStream(file, /* append= */ true).close();
    } catch (IOException e) {
      throw new UsageException(
          "Cannot write the log to %s. Give --log-outputs a file in a folder that this user may write to."
              .formatted(e.getMessage()));
    }
  }

  private static LoggerContext reset(Level level) {
    var context = (LoggerContext) LoggerFactory.getILoggerFactory();
    context.reset();
    context
        .getLogger(Logger.ROOT_LOGGER_NAME)
        .setLevel(level.isGreaterOrEqual(Level.WARN) ? level : Level.WARN);
    context.getLogger("dev.witan").setLevel(level);
    return context;
  }

  private static void add(
      LoggerContext context, OutputStreamAppender<ILoggingEvent> appender, LogLine layout) {
    var encoder = new LayoutWrappingEncoder<ILoggingEvent>();
    encoder.setLayout(layout);
    encoder.setCharset(StandardCharsets.UTF_8);
    appender.setContext(context);
    appender.setEncoder(encoder);
    appender.start();
    context.getLogger(Logger.ROOT_LOGGER_NAME).addAppender(appender);
  }

  private static ConsoleAppender<ILoggingEvent> console(String target) {
    var appender = new ConsoleAppender<ILoggingEvent>();
    appender.setTarget(target);
    return appender;
  }

  private static FileAppender<ILoggingEvent> file(
      String path, Optional<LogSettings.Rotation> rotation, LoggerContext context) {
    FileAppender<ILoggingEvent> appender =
        rotation.isEmpty() ? new FileAppender<>() : new RollingFileAppender<>();
    appender.setName(path);
    appender.setFile(path);
    if (appender instanceof RollingFileAppender<ILoggingEvent> rolling)
      rotate(rolling, rotation.orElseThrow(), context);
    return appender;
  }

  private static void rotate(
      RollingFileAppender<ILoggingEvent> appender,
      LogSettings.Rotation rotation,
      LoggerContext context) {
    long bytes = rotation.maxMegabytes() * FileSize.MB_COEFFICIENT;
    var policy = new SizeAndTimeBasedRollingPolicy<ILoggingEvent>();
    policy.setContext(context);
    policy.setParent(appender);
    policy.setFileNamePattern(
        appender.rawFileProperty().replace("%", "\\%")
            + ".%d{yyyy-MM-dd,UTC}.%i"
            + (rotation.compress() ? ".gz" : ""));
    policy.setMaxFileSize(new FileSize(bytes));
    policy.setTotalSizeCap(new FileSize(bytes * rotation.maxBackups()));
    policy.setMaxHistory(
        rotation.maxDays() == 0 && rotation.maxBackups() > 0 ? UNLIMITED_DAYS : rotation.maxDays());
    policy.start();
    appender.setRollingPolicy(policy);
  }
}
