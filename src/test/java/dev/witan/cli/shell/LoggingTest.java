package dev.witan.cli.shell;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.LoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxy;
import dev.witan.api.LogSettings.Format;
import java.io.IOException;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.slf4j.event.KeyValuePair;

class LoggingTest {
  @Test
  void aMessageCannotForgeALineOrDriveTheTerminal() {
    assertThat(
            new LogLine(Format.TEXT, true, false)
                .doLayout(event(Level.INFO, "é\r\nERROR \033[2J $1")))
        .isEqualTo("1970-01-01T00:00:00.000Z INFO  [dev1] é\\r\\nERROR \\u001b[2J $1\n");
  }

  @Test
  void aWarningsExceptionStaysOnItsLine() {
    LoggingEvent event = event(Level.WARN, "Lost");
    event.setThrowableProxy(new ThrowableProxy(new IOException("reset")));
    assertThat(new LogLine(Format.TEXT, false, false).doLayout(event))
        .isEqualTo("1970-01-01T00:00:00.000Z WARN  Lost (java.io.IOException: reset)\n");
  }

  @Test
  void anErrorsTraceIsIndentedThroughout() {
    LoggingEvent event = event(Level.ERROR, "Bug");
    event.setThrowableProxy(new ThrowableProxy(new IllegalStateException("a\nb")));
    assertThat(new LogLine(Format.TEXT, false, false).doLayout(event).lines().skip(1))
        .anyMatch(line -> line.contains("LoggingTest"))
        .allMatch(line -> line.startsWith("    "));
  }

  @Test
  void zapsEncodingsHaveEtcdsFields() {
    LoggingEvent event = event(Level.WARN, "too \"long\"\n");
    event.setLoggerName("dev.witan");
    event.addKeyValuePair(new KeyValuePair("took", "1.5s"));
    event.addKeyValuePair(new KeyValuePair("request size", 7));

    assertThat(new LogLine(Format.JSON, false, true).doLayout(event))
        .isEqualTo(
            """
            <4>{"level":"warn","ts":"1970-01-01T00:00:00.000Z","caller":"dev.witan","msg":"too \\"long\\"\\n","took":"1.5s","request size":7}
            """);
    assertThat(new LogLine(Format.CONSOLE, false, false).doLayout(event))
        .isEqualTo(
            """
            1970-01-01T00:00:00.000Z\twarn\tdev.witan\ttoo "long"\\n\t{"took":"1.5s","request size":7}
            """);
    assertThat(new LogLine(Format.TEXT, false, false).doLayout(event))
        .endsWith("WARN  too \"long\"\\n took=\"1.5s\" request size=\"7\"\n");
  }

  private static LoggingEvent event(Level level, String message) {
    var event = new LoggingEvent();
    event.setInstant(Instant.EPOCH);
    event.setLevel(level);
    event.setMessage(message);
    event.setMDCPropertyMap(Map.of(Logging.MEMBER, "dev1"));
    return event;
  }
}
