package dev.witan.persistence;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigObject;
import dev.witan.ConfiguredClient;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.Extension;
import org.apache.pekko.actor.typed.ExtensionId;

/** Reads a section shaped like {@code witan-persistence}. Not public API. */
public final class PersistenceSection {
  public static final String DEFAULT_PATH = "witan-persistence";

  private static final Set<String> SETTINGS = Set.of("batch-bytes", "client", "start-member");
  private static final long MIN_BATCH_BYTES = 4 << 10;
  private static final long MAX_BATCH_BYTES = 4 << 20;

  /** The plugins of one section share a connection. */
  private static final class Links implements Extension {
    static final ExtensionId<Links> ID =
        new ExtensionId<>() {
          @Override
          public Links createExtension(ActorSystem<?> system) {
            return new Links();
          }
        };

    final Map<String, StoreLink> byPath = new ConcurrentHashMap<>();
  }

  private PersistenceSection() {}

  /** Sets up the default section now, and not at its first use. */
  public static void start(ActorSystem<?> system) {
    var unused = linkOf(system, "");
  }

  /** The section that a plugin's own is in. */
  static String around(String pluginPath) {
    int dot = pluginPath.lastIndexOf('.');
    return dot < 0 ? DEFAULT_PATH : pluginPath.substring(0, dot);
  }

  static StoreLink linkOf(ActorSystem<?> system, String pluginPath) {
    return Links.ID
        .apply(system)
        .byPath
        .computeIfAbsent(around(pluginPath), path -> open(system, path));
  }

  private static StoreLink open(ActorSystem<?> system, String path) {
    Config all = system.settings().config();
    if (!all.hasPath(path))
      throw wrong(path, "the actor system's configuration has no such section. Put it there.");
    Config own = all.getConfig(path);
    own.root()
        .forEach(
            (key, value) -> {
              // Any object may be a plugin's section.
              if (!SETTINGS.contains(key) && !(value instanceof ConfigObject))
                throw wrong(
                    path,
                    "%s is no setting. Use one of: %s."
                        .formatted(key, String.join(", ", new TreeSet<>(SETTINGS))));
            });
    Config defaults = all.getConfig(DEFAULT_PATH);
    // One cluster's password is not to be sent to another.
    Config section =
        own.withFallback(own.hasPath("client") ? defaults.withoutPath("client") : defaults);
    long batchBytes = section.getBytes("batch-bytes");
    if (batchBytes < MIN_BATCH_BYTES || batchBytes > MAX_BATCH_BYTES)
      throw wrong(
          path,
          "batch-bytes is %s. Give from 4KiB to 4MiB.".formatted(section.getString("batch-bytes")));
    if (section.getBoolean("start-member") && !section.getConfig("client").isEmpty())
      throw wrong(path, "it has both client settings and start-member. Remove one.");
    var store =
        new ConfiguredClient(system, "hold no other node's events", cause -> wrong(path, cause));
    return new StoreLink(store.attach(section), (int) batchBytes);
  }

  private static WitanException wrong(String path, String causeAndRemedy) {
    return new WitanException(
        Failed.Reason.INVALID, "Cannot use %s: %s".formatted(path, causeAndRemedy));
  }
}
