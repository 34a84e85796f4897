package dev.witan.server;

import com.google.common.base.Suppliers;
import com.google.common.util.concurrent.ThreadFactoryBuilder;
import com.google.common.util.concurrent.Uninterruptibles;
import com.typesafe.config.Config;
import com.typesafe.config.ConfigFactory;
import com.typesafe.config.ConfigValueFactory;
import dev.witan.edge.Edge;
import dev.witan.net.Loop;
import dev.witan.net.Loops;
import dev.witan.net.OwnClasses;
import dev.witan.server.Server.TestHooks;
import java.time.Duration;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.apache.pekko.actor.BootstrapSetup;
import org.apache.pekko.actor.typed.ActorSystem;
import org.apache.pekko.actor.typed.javadsl.Behaviors;
import scala.concurrent.ExecutionContext;

/** Starts the actor systems and pools of one run, and leaves a closer for each. */
record MemberThreads(TestHooks hooks, Deque<Runnable> closers) {
  private static final Duration WIND_DOWN = Duration.ofSeconds(2);

  // From the libraries' defaults alone, so that a host program's settings stay out. Resolving them
  // is slow, so it is done once.
  private static final Supplier<Config> RAFT_DEFAULTS =
      Suppliers.memoize(() -> overDefaults(ConfigFactory.empty()));
  private static final Supplier<Config> EDGE_CONFIG =
      Suppliers.memoize(() -> overDefaults(Edge.config()));

  /** The member shares one thread with its peers' sockets, so a message wakes no other. */
  Loops raftLoop() {
    return loops("witan-raft", 1);
  }

  /** With threads of their own, clients cannot hold up a heartbeat. */
  Loops clientLoops(int count) {
    return loops("witan-edge", count);
  }

  ActorSystem<Void> forRaft(Config journal, Loop loop) {
    return system("witan", journal.withFallback(RAFT_DEFAULTS.get()), loop);
  }

  ActorSystem<Void> forClients(Loops loops) {
    return system("witan-edge", EDGE_CONFIG.get(), loops);
  }

  ExecutorService unbounded(String job) {
    return closedLater(Executors.newCachedThreadPool(named(job)));
  }

  ExecutorService bounded(String job, int threads, int waiting) {
    return closedLater(
        new ThreadPoolExecutor(
            threads, threads, 0, TimeUnit.SECONDS, new ArrayBlockingQueue<>(waiting), named(job)));
  }

  private Loops loops(String name, int count) {
    var loops = new Loops(name, count);
    closers.push(loops::close);
    loops.all().forEach(hooks::started);
    return loops;
  }

  private static void terminate(ActorSystem<?> system) {
    system.terminate();
    system.getWhenTerminated().toCompletableFuture().join();
  }

  private ActorSystem<Void> system(String name, Config config, Executor threads) {

    var setup =
        BootstrapSetup.create(
            Optional.of(OwnClasses.LOADER),
            Optional.of(config.resolve()),
            Optional.of(ExecutionContext.fromExecutor(threads)));
    ActorSystem<Void> system = ActorSystem.create(Behaviors.empty(), name, setup);
    closers.push(() -> terminate(system));
    return system;
  }

  private ExecutorService closedLater(ExecutorService executor) {
    closers.push(
        () -> {
          executor.shutdownNow();
          var unused = Uninterruptibles.awaitTerminationUninterruptibly(executor, WIND_DOWN);
        });
    return executor;
  }

  private static Config overDefaults(Config own) {
    ClassLoader loader = MemberThreads.class.getClassLoader();
    return own.withFallback(ConfigFactory.parseResources(loader, "witan-system.conf"))
        .withFallback(OwnClasses.REFERENCE)
        .resolve()
        // Unused here, and Pekko would check its lists against a host's -Dpekko.cluster.roles.0.
        .withoutPath("pekko.cluster")
        // They load every serializer on the class path, which nothing here needs.
        .withValue("pekko.library-extensions", ConfigValueFactory.fromIterable(List.of()));
  }

  private static ThreadFactory named(String job) {
    return new ThreadFactoryBuilder().setNameFormat("witan-" + job + "-%d").setDaemon(true).build();
  }
}
