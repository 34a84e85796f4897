package dev.witan.member.apply;

import com.google.common.util.concurrent.Uninterruptibles;

/** Runs a task on a stack far deeper than any member's usual one, and waits for it. */
public final class DeepStack {
  private static final long BYTES = 32 << 20;

  private DeepStack() {}

  public static void run(Runnable task) {
    var thread = new Thread(null, task, "witan-deep-stack", BYTES);
    thread.start();
    Uninterruptibles.joinUninterruptibly(thread);
  }
}
