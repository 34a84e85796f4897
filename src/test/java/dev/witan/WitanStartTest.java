package dev.witan;

import static dev.witan.support.Asks.PATIENCE;
import static dev.witan.support.Asks.add;
import static dev.witan.support.Asks.assertRefused;
import static dev.witan.support.Asks.done;
import static dev.witan.support.Asks.get;
import static dev.witan.support.Asks.put;
import static dev.witan.support.Asks.text;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.typesafe.config.ConfigFactory;
import dev.witan.api.Failed;
import dev.witan.api.Kv;
import dev.witan.api.Machines;
import dev.witan.api.Settings;
import dev.witan.api.WitanException;
import dev.witan.support.LogLines;
import dev.witan.support.Ports;
import dev.witan.support.Tally;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.regex.Pattern;
import org.apache.pekko.Done;
import org.apache.pekko.actor.CoordinatedShutdown;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** {@link Witan#start} as a guest in another program. */
class WitanStartTest {
  @TempDir Path directory;
  @RegisterExtension final LogLines log = new LogLines();

  // A scheduler this fine cannot count far ahead.
  private final ActorSystem<Void> host =
      ActorSystem.create(
          Behaviors.empty(),
          "host",
          ConfigFactory.parseString(
              "pekko.scheduler.tick-duration = 1ms, witan.name = not-for-the-member"));

  @AfterEach
  void stopHost() {
    host.terminate();
    done(host.getWhenTerminated());
  }

  @Test
  void itTakesNoPortPropertyOrSettingThatItWasNotGiven() {
    var properties = Map.copyOf(System.getProperties());
    Witan witan = Witan.start(host, settings());
    done(witan.ready());
    put(witan, "k", "v");
    log.await("Serving clients on no port and peers on no port");
    log.await("Member default ");
    assertThat(Map.copyOf(System.getProperties())).isEqualTo(properties);
  }

  @Test
  void itStartsInAHostThatGivesItsSeedNodesAsProperties() {
    String property = "pekko.cluster.seed-nodes.0";
    System.setProperty(property, "pekko://host@127.0.0.1:17355");
    ConfigFactory.invalidateCaches();
    try {
      Witan witan = Witan.start(host, settings());
      put(witan, "k", "v");
      assertThat(text(witan, "k")).isEqualTo("v");
    } finally {
      System.clearProperty(property);
      ConfigFactory.invalidateCaches();
    }
  }

  @Test
  void itOpensThePortsThatItWasGivenAndFreesThemAtItsStop() throws IOException {
    int port = Ports.free();
    Witan witan = Witan.start(host, settings().with("listen-client-urls", url(port)));
    put(Witan.connect(host, url(port)), "k", "from afar");
    assertThat(text(witan, "k")).isEqualTo("from afar");
    log.await("Serving clients on " + url(port) + " and peers on no port");
    done(witan.stop());
    listen(port).close();
  }

  @Test
  void itServesTheHostsShutdownUntilTheSingletonsHaveGone() {
    Witan witan = Witan.start(host, settings());
    var lastWrite = new CompletableFuture<Kv.PutReply>();
    CoordinatedShutdown.get(host)
        .addTask(
            CoordinatedShutdown.PhaseClusterShutdown(),
            "last-write",
            () ->
                witan
                    .<Kv.PutReply>ask(to -> new Kv.Put("k", "last", to))
                    .thenApply(lastWrite::complete)
                    .thenApply(unused -> Done.done()));
    stopHost();
    assertThat(done(lastWrite)).isInstanceOf(Kv.Stored.class);
    assertThat(witan.stopped()).isCompleted();
  }

  @Test
  void itStopsWithAHostThatSkipsItsCoordinatedShutdown() {
    var abrupt =
        ActorSystem.create(
            Behaviors.empty(),
            "abrupt",
            ConfigFactory.parseString(
                "pekko.coordinated-shutdown.run-by-actor-system-terminate = off"));
    Witan first = Witan.start(abrupt, settings());
    put(first, "k", "kept");
    abrupt.terminate();
    done(first.stopped());
    assertThat(text(Witan.start(host, settings()), "k")).isEqualTo("kept");
  }

  @Test
  void aStartThatFailsSaysWhyAndLeavesNothingOpen() throws IOException {
    int port = Ports.free();
    Settings settings = settings().with("listen-client-urls", url(port));
    try (var unused = listen(port)) {
      assertThatThrownBy(() -> Witan.start(host, settings))
          .isInstanceOf(WitanException.class)
          .hasMessageContainingAll(String.valueOf(port), "in use");
    }
    assertThatThrownBy(() -> Witan.start(host, settings, Tally.V1, Tally.V2.withoutMigration()))
        .isInstanceOf(WitanException.class)
        .hasMessageContaining("no migration");
    Witan witan = Witan.start(host, settings);
    assertThatThrownBy(() -> Witan.start(host, settings()))
        .isInstanceOf(WitanException.class)
        .hasMessageContaining(directory.toString());
    done(witan.ready());
  }

  @Test
  void aMemberWhoseLogNeedsAMachineThatItLacksStopsAndLeavesItsHostRunning() {
    Witan first = Witan.start(host, settings(), Tally.V1);
    assertThat(add(first, 3)).isEqualTo(new Machines.Replied<>(3L, 1));
    done(first.stop());

    Witan lacking = Witan.start(host, settings());
    assertThatThrownBy(() -> done(lacking.ready()))
        .isInstanceOf(WitanException.class)
        .hasMessageContaining("needs version 1 of the machine tally");
    assertRefused(get(lacking, "k"), Failed.Reason.STOPPED);

    assertThat(add(Witan.start(host, settings(), Tally.V2), 1))
        .isEqualTo(new Machines.Replied<>(4L, 2));
  }

  @Test
  @SuppressWarnings("UnusedVariable") // The null drops this frame's own reference.
  void aHostDoesNotKeepAStoppedMemberInMemory() {
    Tally own = Tally.V1.reading(number -> number);
    var machine = new WeakReference<>(own);
    Witan witan = Witan.start(host, settings(), own);
    own = null;
    assertThat(add(witan, 1)).isEqualTo(new Machines.Replied<>(1L, 1));
    done(witan.stop());
    await()
        .atMost(PATIENCE)
        .until(
            () -> {
              System.gc();
              return machine.get() == null;
            });
    assertRefused(add(witan, 1), Failed.Reason.STOPPED);
  }

  @Test
  void itsMethodsShowOnlyPublicTypes() {
    var internal = Pattern.compile("dev\\.witan\\.(?!api\\.|Witan\\b)|protobuf|grpc");
    assertThat(Arrays.stream(Witan.class.getMethods()).map(method -> method.toGenericString()))
        .noneMatch(internal.asPredicate());
  }

  private Settings settings() {
    return Settings.defaults().with("data-dir", directory.toString());
  }

  private static String url(int port) {
    return "http://127.0.0.1:" + port;
  }

  private static ServerSocket listen(int port) throws IOException {
    return new ServerSocket(port, 1, InetAddress.getLoopbackAddress());
  }
}
