package dev.witan.net;

import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;

/** Several loops, which take connections and tasks in turn. */
public final class Loops implements Executor, AutoCloseable {
  private final List<Loop> loops;
  private final AtomicInteger taken = new AtomicInteger();

  public Loops(String name, int count, Executor turns) {
    loops = IntStream.range(0, count).mapToObj(i -> Loop.start(name + "-" + i, turns)).toList();
  }

  public Loop next() {
    return loops.get(Math.floorMod(taken.getAndIncrement(), loops.size()));
  }

  @Override
  public void execute(Runnable task) {
    next().execute(task);
  }

  @Override
  public void close() {
    loops.forEach(Loop::close);
  }
}
