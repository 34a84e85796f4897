package dev.witan.testkit;

import com.google.common.base.Joiner;
import com.google.common.collect.Maps;
import com.google.common.io.MoreFiles;
import com.google.common.io.RecursiveDeleteOption;
import com.typesafe.config.ConfigFactory;
import dev.witan.api.Settings;
import dev.witan.api.TlsSettings;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collection;
import java.util.Map;
import java.util.Optional;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * What the members of one cluster share.
 *
 * @param sharedSystem for those of Witan's own tests that start members by the thousand
 */
record Site(
    Path directory,
    Ports ports,
    Network network,
    Clients clients,
    Watchman watchman,
    Optional<ActorSystem<Void>> sharedSystem) {
  /** All at once, so that their order does not matter. */
  static Settings changed(Settings base, Map<String, ?> changes) {
    return Settings.of(
        ConfigFactory.parseMap(Maps.transformValues(changes, Site::text))
            .atKey("witan")
            .withFallback(base.toConfig()));
  }

  static void delete(Path directory) {
    try {
      if (Files.exists(directory))
        MoreFiles.deleteRecursively(directory, RecursiveDeleteOption.ALLOW_INSECURE);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  String newUrl(TlsSettings tls) {
    return "%s://%s:%s"
        .formatted(tls.hasCertificate() ? "https" : "http", Ports.HOST, ports.reserve());
  }

  private static String text(Object value) {
    if (value instanceof Duration duration) return duration.toMillis() + "ms";
    return value instanceof Collection<?> items ? Joiner.on(',').join(items) : value.toString();
  }
}
