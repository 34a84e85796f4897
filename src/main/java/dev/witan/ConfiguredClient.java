package dev.witan;

import com.typesafe.config.Config;
import dev.witan.api.ClientSettings;
import dev.witan.api.Settings;
import dev.witan.api.WitanException;
import dev.witan.client.Client;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.pekko.actor.typed.ActorSystem;

/**
 * Finds the store of a Pekko plugin, whose section has {@code client} and {@code start-member}. Not
 * public API.
 *
 * @param ifAlone what a member would do wrong if each node of a Pekko cluster had one to itself
 * @param wrong makes the error for a cause and remedy
 */
public record ConfiguredClient(
    ActorSystem<?> system, String ifAlone, Function<String, WitanException> wrong) {
  /**
   * Connects, or starts a member, if the section says so. Otherwise the member is looked for at
   * each use: the resolver makes its lease before the host can call {@code Witan.start}, and the
   * host may stop its member and start it again.
   */
  public Supplier<Client> attach(Config section) {
    Config remote = section.getConfig("client");
    if (!remote.isEmpty()) return HostAttachment.connect(system, ClientSettings.of(remote))::client;
    if (section.getBoolean("start-member")) startMember();
    return () -> member().client();
  }

  private void startMember() {
    // The lease and persistence may both ask for it.
    synchronized (system.classicSystem().settings()) {
      if (!HostAttachment.membersOf(system).isEmpty()) return;
      Settings settings = Settings.of(system.settings().config());
      requireShared(settings);
      HostAttachment.start(system, settings, List.of());
    }
  }

  private HostAttachment member() {
    Map<HostAttachment, Settings> members = HostAttachment.membersOf(system);
    if (members.size() != 1)
      throw wrong.apply(
          ("it has no client.endpoints, and %d members run in this actor system. Give endpoints, "
                  + "turn on start-member, or call Witan.start once.")
              .formatted(members.size()));
    Map.Entry<HostAttachment, Settings> only = members.entrySet().iterator().next();
    requireShared(only.getValue());
    return only.getKey();
  }

  /** Each node would found a store of its own. */
  private void requireShared(Settings member) {
    if (system.classicSystem().settings().HasCluster()
        && !member.isSet("initial-cluster")
        && member.discovery().isEmpty()
        && member.join().isEmpty()
        && !member.joinsExistingCluster())
      throw wrong.apply(
          "this node's member is alone, so it would "
              + ifAlone
              + ". Set witan.initial-cluster, witan.join or witan.discovery, or give client.endpoints.");
  }
}
