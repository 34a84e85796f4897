package dev.witan.coordination;

import com.typesafe.config.Config;
import dev.witan.persistence.PersistenceSection;
import java.util.stream.Stream;
import org.apache.pekko.actor.AbstractExtensionId;
import org.apache.pekko.actor.ExtendedActorSystem;
import org.apache.pekko.actor.Extension;
import org.apache.pekko.actor.typed.javadsl.Adapter;
import org.apache.pekko.coordination.lease.javadsl.LeaseProvider;

/**
 * Sets up, as the host's system starts, each section that its configuration puts to use. Sharding
 * would not until a shard came to this node, which is late to learn of a mistake, and never if the
 * first shard waits for this node's member to start. Pekko loads this from {@code reference.conf}.
 */
final class EarlyStart extends AbstractExtensionId<EarlyStart> implements Extension {
  private static final String RESOLVER = "pekko.cluster.split-brain-resolver.";

  @Override
  public EarlyStart createExtension(ExtendedActorSystem system) {
    Config config = system.settings().config();
    Stream.of(
            text(config, "pekko.cluster.singleton.use-lease"),
            text(config, "pekko.cluster.sharding.use-lease"),
            text(config, "pekko.cluster.sharding.coordinator-singleton.use-lease"),
            text(config, RESOLVER + "active-strategy").equals("lease-majority")
                ? text(config, RESOLVER + "lease-majority.lease-implementation")
                : "",
            config.getBoolean(LeaseSection.DEFAULT_PATH + ".start-member")
                ? LeaseSection.DEFAULT_PATH
                : "")
        .filter(path -> !path.isEmpty())
        .filter(path -> text(config, path + ".lease-class").equals(WitanLease.class.getName()))
        .forEach(path -> LeaseProvider.get(system).getLease("unused", path, "nobody"));
    // The other nodes' members need this one, whether or not a persistent actor comes here.
    if (config.getBoolean(PersistenceSection.DEFAULT_PATH + ".start-member"))
      PersistenceSection.start(Adapter.toTyped(system));
    return this;
  }

  private static String text(Config config, String path) {
    return config.hasPath(path) ? config.getString(path) : "";
  }
}
