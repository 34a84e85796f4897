package dev.witan.cli.shell;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.LoggingEvent;
import ch.qos.logback.classic.spi.ThrowableProxy;
import java.io.IOException;
import java.time.Instant;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LoggingTest {
  @Test
  void aMessageCannotForgeALineOrDriveTheTerminal() {
    assertThat(new Logging.Line(true).doLayout(event(Level.INFO, "é\r\nERROR \033[2J $1")))
        .isEqualTo("1970-01-01T00:00:00.000Z INFO  [dev1] é\\r\\nERROR \\u001b[2J $1\n");
  }

  @Test
  void aWarningsExceptionStaysOnItsLine() {
    LoggingEvent event = event(Level.WARN, "Lost");
    event.setThrowableProxy(new ThrowableProxy(new IOException("reset")));
    assertThat(new Logging.Line(false).doLayout(event))
        .isEqualTo("1970-01-01T00:00:00.000Z WARN  Lost (java.io.IOException: reset)\n");
  }

  @Test
  void anErrorsTraceIsIndentedThroughout() {
    LoggingEvent event = event(Level.ERROR, "Bug");
    event.setThrowableProxy(new ThrowableProxy(new IllegalStateException("a\nb")));
    assertThat(new Logging.Line(false).doLayout(event).lines().skip(1))
        .anyMatch(line -> line.contains("LoggingTest"))
        .allMatch(line -> line.startsWith("    "));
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
