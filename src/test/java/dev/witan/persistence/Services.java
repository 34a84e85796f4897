package dev.witan.persistence;

import static dev.witan.support.Waits.get;

import com.typesafe.config.ConfigFactory;
import java.util.ArrayList;
import java.util.List;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Pekko services that are given nothing but configuration, and end with each test. */
final class Services implements AfterEachCallback {
  static final String PLUGINS =
      """
      pekko.persistence {
        journal.plugin = witan-persistence.journal
        snapshot-store.plugin = witan-persistence.snapshot-store
        state.plugin = witan-persistence.state
      }
      """;

  private static final String COMMON =
      """
      pekko.coordinated-shutdown.run-by-jvm-shutdown-hook = off
      pekko.actor { allow-java-serialization = on, warn-about-java-serializer-usage = off }
      """;

  private final List<ActorSystem<Void>> started = new ArrayList<>();

  ActorSystem<Void> start(String... lines) {
    var config = ConfigFactory.parseString(PLUGINS + COMMON + String.join("\n", lines));
    ActorSystem<Void> system =
        ActorSystem.create(Behaviors.empty(), "shop", ConfigFactory.load(config));
    started.add(system);
    return system;
  }

  @Override
  public void afterEach(ExtensionContext context) {
    stopAll();
  }

  void stopAll() {
    started.forEach(ActorSystem::terminate);
    started.forEach(system -> get(system.getWhenTerminated()));
  }

  static String remote(List<String> endpoints) {
    return "witan-persistence.client.endpoints = [\"%s\"]"
        .formatted(String.join("\", \"", endpoints));
  }
}
