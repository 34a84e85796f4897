package dev.witan.recipes;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.concurrent.ForkJoinPool;

/** Runs users' code off Witan's own threads, where blocking would stop the renewal of leases. */
public final class Callbacks {
  /** For code that may block for long. Its threads end when idle, so it is never shut down. */
  public static final Executor LISTENERS =
      Executors.newCachedThreadPool(
          new ThreadFactoryBuilder().setNameFormat("witan-listener-%d").setDaemon(true).build());

  /** For the stages of calls, which come in bursts. It grows only when one waits for another. */
  public static final Executor STAGES =
      new ForkJoinPool(
          Math.max(4, Runtime.getRuntime().availableProcessors()),
          ForkJoinPool.defaultForkJoinWorkerThreadFactory,
          null,
          /* asyncMode= */ true);

  private Callbacks() {}
}
