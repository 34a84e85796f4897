package dev.witan.client.grpc;

import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import dev.witan.net.OwnClasses;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;

/** Makes a silent actor system, for clients that have no host. */
public final class ClientSystem {
  /** Without any application.conf, which may start a Pekko cluster. */
  private static final Config CONFIG =
      ConfigFactory.parseString(
              """
              pekko.loglevel = OFF
              pekko.stdout-loglevel = OFF
              pekko.jvm-shutdown-hooks = off
              pekko.jvm-exit-on-fatal-error = off
              pekko.fail-mixed-versions = off
              witan-lease.start-member = off
              witan-persistence.start-member = off
              pekko.actor.default-dispatcher.fork-join-executor.parallelism-min = 2
              """)
          .withFallback(ConfigFactory.defaultReference(OwnClasses.LOADER));

  private ClientSystem() {}

  public static ActorSystem<Void> create(String name) {
    return ActorSystem.create(
        Behaviors.empty(), name, BootstrapSetup.create(CONFIG).withClassloader(OwnClasses.LOADER));
  }
}
