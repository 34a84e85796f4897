package dev.witan.coordination;

import static dev.witan.support.Waits.get;

import com.typesafe.config.ConfigFactory;
import dev.witan.Witan;
import dev.witan.api.KeyValue;
import dev.witan.api.Keys;
import dev.witan.api.Kv;
import java.util.ArrayList;
import java.util.List;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.apache.pekko.coordination.lease.javadsl.LeaseProvider;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Pekko services that are given nothing but configuration, and end with each test. */
final class Hosts implements AfterEachCallback {
  static final String PREFIX = "/pekko/leases/";

  private static final String COMMON =
      """
      pekko.coordinated-shutdown.run-by-jvm-shutdown-hook = off
      # No lease expires unless a test shortens this, so one that passes on was released.
      witan-lease { heartbeat-timeout = 5m, heartbeat-interval = 200ms }
      witan { heartbeat-interval = 30ms, election-timeout = 800ms }
      """;

  private final List<ActorSystem<Void>> started = new ArrayList<>();

  ActorSystem<Void> start(String... lines) {
    var config = ConfigFactory.parseString(COMMON + String.join("\n", lines));
    ActorSystem<Void> host =
        ActorSystem.create(Behaviors.empty(), "shop", ConfigFactory.load(config));
    started.add(host);
    return host;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    started.forEach(ActorSystem::terminate);
    started.forEach(host -> get(host.getWhenTerminated()));
  }

  static void stop(ActorSystem<?> host) {
    host.terminate();
    get(host.getWhenTerminated());
  }

  static String remote(String endpoint) {
    return "witan-lease.client.endpoints = [\"%s\"]".formatted(endpoint);
  }

  static WitanLease lease(ActorSystem<?> host, String name, String owner) {
    return (WitanLease) LeaseProvider.get(host).getLease(name, "witan-lease", owner);
  }

  static List<KeyValue> keys(Witan witan, String namePrefix) {
    Kv.RangeReply reply =
        get(witan.ask(replyTo -> new Kv.Range(Keys.prefix(PREFIX + namePrefix), replyTo)));
    return ((Kv.Page) reply).entries();
  }
}
