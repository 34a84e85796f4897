package dev.witan.support;

import static dev.witan.support.Waits.eventually;
import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.AppenderBase;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.slf4j.LoggerFactory;

/** Collects what is logged during each test, in place of printing it. */
public final class LogLines implements BeforeEachCallback, AfterEachCallback {
  private static final Logger WITAN = (Logger) LoggerFactory.getLogger("dev.witan");

  private final Queue<ILoggingEvent> events = new ConcurrentLinkedQueue<>();
  private final Level usualLevel = WITAN.getLevel();
  private final AppenderBase<ILoggingEvent> appender =
      new AppenderBase<>() {
        @Override
        protected void append(ILoggingEvent event) {
          events.add(event);
        }
      };

  @Override
  public void beforeEach(ExtensionContext context) {
    appender.start();
    WITAN.addAppender(appender);
    WITAN.setLevel(Level.INFO);
    WITAN.setAdditive(false);
  }

  @Override
  public void afterEach(ExtensionContext context) {
    WITAN.setAdditive(true);
    WITAN.setLevel(usualLevel);
    WITAN.detachAppender(appender);
  }

  public List<String> all() {
    return events.stream().map(ILoggingEvent::getFormattedMessage).toList();
  }

  public List<String> warnings() {
    return events.stream()
        .filter(event -> event.getLevel().isGreaterOrEqual(Level.WARN))
        .map(ILoggingEvent::getFormattedMessage)
        .toList();
  }

  /** Waits for one line that holds all of the parts. */
  public void await(String... parts) {
    eventually("a log line")
        .untilAsserted(
            () -> assertThat(all()).anySatisfy(line -> assertThat(line).contains(parts)));
  }
}
