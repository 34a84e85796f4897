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
              # The others would load every serializer, or start a member.
              pekko.library-extensions = ["org.apache.pekko.stream.SystemMaterializer$"]
              pekko.actor.default-dispatcher.fork-join-executor.parallelism-min = 2
              """)
          .withFallback(OwnClasses.REFERENCE)
          .resolve();

  private ClientSystem() {}

  /** Reads the libraries' settings, so that the first {@link #create} need not. */
  public static void preload() {
    var unused = CONFIG.root();
  }

  public static ActorSystem<Void> create(String name) {
    return ActorSystem.create(
        Behaviors.empty(), name, BootstrapSetup.create(CONFIG).withClassloader(OwnClasses.LOADER));
  }
}
