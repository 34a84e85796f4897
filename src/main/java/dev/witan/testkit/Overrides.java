package dev.witan.testkit;

import com.google.common.base.Joiner;
import com.google.common.collect.Maps;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;

/** Changes several settings at once, so that their order does not matter. */
final class Overrides {
  private Overrides() {}

  static Settings apply(Settings base, Map<String, ?> changes) {
    return Settings.of(
        ConfigFactory.parseMap(Maps.transformValues(changes, Overrides::text))
            .atKey("witan")
            .withFallback(base.toConfig()));
  }

  private static String text(Object value) {
    if (value instanceof Duration duration) return duration.toMillis() + "ms";
    return value instanceof Collection<?> items ? Joiner.on(',').join(items) : value.toString();
  }
}
