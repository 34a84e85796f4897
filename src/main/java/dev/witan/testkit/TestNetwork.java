package dev.witan.testkit;

import dev.witan.api.Settings;
import dev.witan.peer.PeerPortException;
import dev.witan.peer.Transport;
import dev.witan.server.Server;
import java.util.ArrayDeque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What lies between the members: a transport of either kind, and the faults on each way. */
final class TestNetwork implements AutoCloseable {
  /** One direction between two members. */
  final class Route {
    private record Parcel(long dueNanos, Runnable delivery) {}

    private final Queue<Parcel> underWay = new ArrayDeque<>();
    private volatile boolean cut;
    private volatile LongSupplier delayNanos = () -> 0;

    boolean isCut() {
      return cut;
    }

    /** Nothing overtakes, even when the delay is shortened. */
    synchronized void carry(Runnable delivery) {
      if (cut) return;
      long delay = delayNanos.getAsLong();
      underWay.add(new Parcel(System.nanoTime() + delay, delivery));
      if (delay == 0) {
        deliverWhatIsDue();
      } else {
        var unused = timer.schedule(this::deliverWhatIsDue, delay, TimeUnit.NANOSECONDS);
      }
    }

    private synchronized void deliverWhatIsDue() {
      while (!underWay.isEmpty() && underWay.element().dueNanos() - System.nanoTime() <= 0)
        underWay.remove().delivery().run();
    }

    private synchronized void cut() {
      cut = true;
      underWay.clear();
    }

    /** Returns whether it was cut. */
    private synchronized boolean mend() {
      delayNanos = () -> 0;
      while (!underWay.isEmpty()) underWay.remove().delivery().run();
      boolean wasCut = cut;
      cut = false;
      return wasCut;
    }
  }

  private record Way(TestMember from, TestMember to) {}

  private final List<TestMember> members;
  private final Map<Way, Route> routes = new ConcurrentHashMap<>();
  private final Map<TestMember, FaultyTransport> transports = new ConcurrentHashMap<>();
  private final Set<TestMember> isolated = new HashSet<>();
  private final ScheduledExecutorService timer =
      new ScheduledThreadPoolExecutor(
          1, KitThreads.named("delay"), new ThreadPoolExecutor.DiscardPolicy());
  private final ExecutorService snapshots =
      Executors.newCachedThreadPool(KitThreads.named("snapshot"));
  private final @Nullable InProcessNetwork inProcess;

  /** The list of members is a live one. */
  TestNetwork(List<TestMember> members, boolean real) {
    this.members = members;
    inProcess = real ? null : new InProcessNetwork(snapshots);
  }

  synchronized Transport attach(TestMember member, Settings settings, Server.TestHooks.Tcp tcp)
      throws PeerPortException {
    // A newcomer is no way out of isolation.
    isolated.forEach(loner -> cutBothWays(loner, member));
    var transport =
        new FaultyTransport(
            this,
            member,
            inProcess == null ? tcp.bind() : inProcess.bind(settings.listenPeerUrls()));
    transports.put(member, transport);
    return transport;
  }

  /** From now until its next start, nothing reaches the member. */
  void deafen(TestMember member) {
    FaultyTransport transport = transports.get(member);
    if (transport != null) transport.deafen();
  }

  Route route(TestMember from, TestMember to) {
    return routes.computeIfAbsent(new Way(from, to), way -> new Route());
  }

  Optional<TestMember> find(Predicate<TestMember> wanted) {
    return members.stream().filter(wanted).findAny();
  }

  boolean joins(TestMember one, TestMember other) {
    return !route(one, other).isCut() && !route(other, one).isCut();
  }

  void cut(TestMember from, TestMember to) {
    if (!from.equals(to)) route(from, to).cut();
  }

  synchronized void isolate(TestMember member) {
    isolated.add(member);
    members.forEach(other -> cutBothWays(member, other));
  }

  void delay(TestMember from, TestMember to, LongSupplier nanos) {
    route(from, to).delayNanos = nanos;
  }

  synchronized void heal() {
    isolated.clear();
    List<Way> mended =
        routes.keySet().stream().filter(w -> route(w.from(), w.to()).mend()).toList();
    // TCP loses nothing without a new connection, so that is when members send again.
    for (Way way : mended) {
      FaultyTransport sender = transports.get(way.from());
      if (sender != null) sender.reconnect(way.to().id());
      FaultyTransport receiver = transports.get(way.to());
      if (receiver != null) receiver.reconnect(way.from().id());
    }
  }

  @Override
  public void close() {
    KitThreads.end(timer);
    KitThreads.end(snapshots);
  }

  private void cutBothWays(TestMember one, TestMember other) {
    cut(one, other);
    cut(other, one);
  }
}
