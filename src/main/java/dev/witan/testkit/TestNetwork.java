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

/** What lies between the members: a transport of either kind, and the faults in each direction. */
final class TestNetwork implements AutoCloseable {
  /** One direction between two members. */
  final class Route {
    private record Delivery(long dueNanos, Runnable action) {}

    private final Queue<Delivery> underWay = new ArrayDeque<>();
    private volatile boolean cut;
    private volatile LongSupplier delayNanos = () -> 0;

    boolean isCut() {
      return cut;
    }

    /** Nothing overtakes, even when the delay is shortened. */
    synchronized void carry(Runnable action) {
      if (cut) return;
      long delay = delayNanos.getAsLong();
      underWay.add(new Delivery(System.nanoTime() + delay, action));
      if (delay == 0) {
        deliverWhatIsDue();
      } else {
        var unused = timer.schedule(this::deliverWhatIsDue, delay, TimeUnit.NANOSECONDS);
      }
    }

    private synchronized void deliverWhatIsDue() {
      while (!underWay.isEmpty() && underWay.element().dueNanos() - System.nanoTime() <= 0)
        underWay.remove().action().run();
    }

    private synchronized void cut() {
      cut = true;
      underWay.clear();
    }

    /** Returns whether it was cut. */
    private synchronized boolean heal() {
      delayNanos = () -> 0;
      while (!underWay.isEmpty()) underWay.remove().action().run();
      boolean wasCut = cut;
      cut = false;
      return wasCut;
    }
  }

  private record Direction(TestMember from, TestMember to) {}

  private final List<TestMember> members;
  private final Map<Direction, Route> routes = new ConcurrentHashMap<>();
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
    isolated.forEach(alone -> cutBothWays(alone, member));
    var transport =
        new FaultyTransport(
            this,
            member,
            inProcess == null ? tcp.bind() : inProcess.bind(settings.listenPeerUrls()));
    transports.put(member, transport);
    return transport;
  }

  /** From now until its next start, nothing reaches the member. */
  void stopReceiving(TestMember member) {
    FaultyTransport transport = transports.get(member);
    if (transport != null) transport.stopReceiving();
  }

  Route route(TestMember from, TestMember to) {
    return routes.computeIfAbsent(new Direction(from, to), direction -> new Route());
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
    List<Direction> healed =
        routes.keySet().stream()
            .filter(direction -> route(direction.from(), direction.to()).heal())
            .toList();
    // TCP loses nothing without a new connection, so that is when members send again.
    for (Direction direction : healed) {
      FaultyTransport sender = transports.get(direction.from());
      if (sender != null) sender.reconnect(direction.to().id());
      FaultyTransport receiver = transports.get(direction.to());
      if (receiver != null) receiver.reconnect(direction.from().id());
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
