package dev.witan.net;

import com.google.common.collect.MoreCollectors;
import com.google.common.collect.Streams;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.nio.NioEventLoopGroup;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;

/** A group of event loops, which take connections and tasks in turn. */
public final class Loops implements Executor, AutoCloseable {
  final EventLoopGroup group;

  private final List<Loop> loops;
  private final AtomicInteger taken = new AtomicInteger();

  /**
   * They use the JDK's transport. With its epoll, Netty 4.2.21 can never finish a large write to a
   * client that has ended its own output.
   */
  @SuppressWarnings("deprecation") // Netty 4.1 lacks what replaces the group.
  public Loops(String name, int count) {
    group = new NioEventLoopGroup(count, new DefaultThreadFactory(name, true));
    loops = Streams.stream(group).map(events -> new Loop((EventLoop) events)).toList();
  }

  public List<Loop> all() {
    return loops;
  }

  public Loop next() {
    return loops.get(Math.floorMod(taken.getAndIncrement(), loops.size()));
  }

  Loop of(Channel channel) {
    return loops.stream()
        .filter(loop -> loop.events.equals(channel.eventLoop()))
        .collect(MoreCollectors.onlyElement());
  }

  @Override
  public void execute(Runnable task) {
    next().execute(task);
  }

  /** Closes the connections that are left, and waits for the threads to end. */
  @Override
  public void close() {
    var unused = group.shutdownGracefully(0, 1, TimeUnit.SECONDS).awaitUninterruptibly();
    loops.forEach(Loop::end);
  }
}
