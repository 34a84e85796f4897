package dev.witan.bootstrap;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import dev.witan.member.observe.MemberLog;
import java.time.Duration;

/** Logs a standing condition now and then, not in every round that finds it. */
public final class RepeatedWarnings {
  private final MemberLog log;
  private final Cache<String, Boolean> recent =
      CacheBuilder.newBuilder().expireAfterWrite(Duration.ofSeconds(30)).build();

  public RepeatedWarnings(MemberLog log) {
    this.log = log;
  }

  public void info(String message) {
    if (isNews(message)) log.info(message);
  }

  public void warn(String message) {
    if (isNews(message)) log.warn(message);
  }

  private boolean isNews(String message) {
    return recent.asMap().putIfAbsent(message, true) == null;
  }
}
