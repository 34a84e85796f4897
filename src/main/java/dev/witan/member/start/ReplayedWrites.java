package dev.witan.member.start;

import dev.witan.wire.log.LogWrite;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CancellationException;

/** Hands a journal's writes from its thread to the one that starts the member, a few at a time. */
public final class ReplayedWrites {
  private static final long MAX_BYTES = 2 << 20;
  private static final int MAX_WRITES = 1024;

  private List<LogWrite> waiting = new ArrayList<>();
  private long bytes;
  private boolean ended;

  /** Waits for room. After the end it drops the write. */
  public synchronized void add(LogWrite write) {
    while (!ended && (bytes >= MAX_BYTES || waiting.size() >= MAX_WRITES)) await();
    if (ended) return;
    waiting.add(write);
    bytes += write.getSerializedSize();
    if (bytes >= MAX_BYTES || waiting.size() >= MAX_WRITES) notifyAll();
  }

  /** Waits for the next ones. There are none after the end. */
  public synchronized List<LogWrite> take() {
    while (!ended && bytes < MAX_BYTES && waiting.size() < MAX_WRITES) await();
    List<LogWrite> taken = waiting;
    waiting = new ArrayList<>();
    bytes = 0;
    notifyAll();
    return taken;
  }

  /** No more will come, or no more are wanted. */
  public synchronized void end() {
    ended = true;
    notifyAll();
  }

  @SuppressWarnings("WaitNotInLoop") // Its callers loop.
  private void await() {
    try {
      wait();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new CancellationException("The start was interrupted");
    }
  }
}
