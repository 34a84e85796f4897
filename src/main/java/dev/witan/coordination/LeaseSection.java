package dev.witan.coordination;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.HostAttachment;
import dev.witan.api.ClientSettings;
import dev.witan.api.Failed;
import dev.witan.api.Settings;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorSystem;

/** A section shaped like {@code witan-lease}: valid as a whole, and able to find its store. */
record LeaseSection(Config config) {
  static final String DEFAULT_PATH = "witan-lease";

  private static final Config DEFAULTS =
      ConfigFactory.parseResources(LeaseSection.class.getClassLoader(), "reference.conf")
          .getConfig(DEFAULT_PATH);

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

  /**
   * Connects, or starts a member, if the section says so. Otherwise the member is looked for at
   * each use: the resolver makes its lease before the host can call {@code Witan.start}, and the
   * host may stop its member and start it again.
   */
  Supplier<Client> attach(ActorSystem<?> system) {
    Config remote = config.getConfig("client");
    if (!remote.isEmpty()) return HostAttachment.connect(system, ClientSettings.of(remote))::client;
    if (config.getBoolean("start-member") && HostAttachment.membersOf(system).isEmpty()) {
      Settings settings = Settings.of(system.settings().config());
      requireShared(system, settings);
      HostAttachment.start(system, settings, List.of());
    }
    return () -> member(system).client();
  }

  private static HostAttachment member(ActorSystem<?> system) {
    Map<HostAttachment, Settings> members = HostAttachment.membersOf(system);
    if (members.size() != 1)
      throw wrong(
          ("it has no client.endpoints, and %d members run in this actor system. Give endpoints, "
                  + "turn on start-member, or call Witan.start once.")
              .formatted(members.size()));
    Map.Entry<HostAttachment, Settings> only = members.entrySet().iterator().next();
    requireShared(system, only.getValue());
    return only.getKey();
  }

  /** Each node would found a store of its own, and be granted every lease by it. */
  private static void requireShared(ActorSystem<?> system, Settings member) {
    if (system.classicSystem().settings().HasCluster()
        && !member.isSet("initial-cluster")
        && member.discovery().isEmpty()
        && member.join().isEmpty()
        && !member.joinsExistingCluster())
      throw wrong(
          "this node's member is alone, so it would exclude no other node. "
              + "Set witan.initial-cluster, witan.join or witan.discovery, or give client.endpoints.");
  }

  private static WitanException wrong(String causeAndRemedy) {
    return new WitanException(Failed.Reason.INVALID, "Cannot use Witan's lease: " + causeAndRemedy);
  }
}
