package dev.witan.member;

import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.slf4j.MDC;

/** One member's log lines, marked with its name because several members may share a process. */
public record MemberLog(String member) {
  private static final Logger LOG = LoggerFactory.getLogger("dev.witan");

  public void info(String message) {
    marked(() -> LOG.info("{}", message));
  }

  public void warn(String message) {
    marked(() -> LOG.warn("{}", message));
  }

  private void marked(Runnable line) {
    try (var unused = MDC.putCloseable("member", member)) {
      line.run();
    }
  }
}
