package dev.witan.coordination;

import com.typesafe.config.Config;
import dev.witan.ConfiguredClient;
import dev.witan.api.Failed;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import dev.witan.net.OwnClasses;
import java.time.Duration;
import java.util.List;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorSystem;

/** A section shaped like {@code witan-lease}: valid as a whole, and able to find its store. */
record LeaseSection(Config config) {
  static final String DEFAULT_PATH = "witan-lease";

  private static final Config DEFAULTS = OwnClasses.REFERENCE.getConfig(DEFAULT_PATH);

  LeaseSection {
    for (String key : config.root().keySet()) {
      if (!DEFAULTS.root().containsKey(key))
        throw wrong(
            "%s is no setting of the lease. Use one of: %s."
                .formatted(key, String.join(", ", new TreeSet<>(DEFAULTS.root().keySet()))));
    }
    config = config.withFallback(DEFAULTS);
    if (config.getString("key-prefix").isEmpty())
      throw wrong("key-prefix is empty. Give one that no other keys have.");
    // Pekko reads a bare number as milliseconds.
    for (String key : List.of("heartbeat-interval", "lease-operation-timeout")) {
      if (!config.getString(key).isEmpty()
          && config.getDuration(key).compareTo(Duration.ofMillis(100)) < 0)
        throw wrong("%s is %s. Give at least 100ms.".formatted(key, config.getString(key)));
    }
    if (config.getBoolean("start-member") && !config.getConfig("client").isEmpty())
      throw wrong("it has both client settings and start-member. Remove one.");
  }

  String keyPrefix() {
    return config.getString("key-prefix");
  }

  Supplier<Client> attach(ActorSystem<?> system) {
    return new ConfiguredClient(system, "exclude no other node", LeaseSection::wrong)
        .attach(config);
  }

  private static WitanException wrong(String causeAndRemedy) {
    return new WitanException(Failed.Reason.INVALID, "Cannot use Witan's lease: " + causeAndRemedy);
  }
}
