package dev.witan.client.grpc;

import dev.witan.api.ClientSettings;
import dev.witan.tls.TlsException;
import java.net.URI;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ScheduledExecutorService;
import java.util.stream.IntStream;
import org.apache.pekko.actor.typed.ActorSystem;
import org.jspecify.annotations.Nullable;

/** One client's connections, with the threads and the token that they share. */
public final class Connections implements AutoCloseable {
  private final ActorSystem<?> system;
  private final boolean ownsSystem;
  private final ClientSettings settings;
  private final Dialing dialing;
  private final Dialer dialer;
  private final Queue<Connection> made = new ConcurrentLinkedQueue<>();
  private final List<Connection> all;

  /** Null while a login is needed. A token holds at every member. */
  private volatile @Nullable String token;

  private Connections(
      Optional<ActorSystem<?>> host, ClientSettings settings, Dialing dialing, int count)
      throws TlsException {
    this.settings = settings;
    this.dialing = dialing;
    // Half of the cores are left to any member that shares the machine.
    int cores = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    dialer = new Dialer(settings, dialing, host.isPresent() ? 1 : Math.min(count, cores));
    ownsSystem = host.isEmpty();
    system = host.orElseGet(() -> ClientSystem.create("witan-client"));
    token = settings.user().isPresent() ? null : "";
    List<URI> urls = settings.endpoints();
    all = IntStream.range(0, count).mapToObj(i -> to(urls.get(i % urls.size()))).toList();
  }

  /** One to each endpoint, in a host's actor system. */
  public static Connections in(ActorSystem<?> host, ClientSettings settings) throws TlsException {
    return new Connections(
        Optional.of(host), settings, Dialing.OF_A_HOST, settings.endpoints().size());
  }

  /** So many, dealt out over the endpoints in turn, with an actor system of their own. */
  public static Connections standalone(ClientSettings settings, Dialing dialing, int count)
      throws TlsException {
    return new Connections(Optional.empty(), settings, dialing, count);
  }

  public List<Connection> all() {
    return all;
  }

  public ClientSettings settings() {
    return settings;
  }

  public ActorSystem<?> system() {
    return system;
  }

  /** One more, which is closed with the others. It dials at its first call. */
  public Connection to(URI url) {
    var connection = new Connection(url, this, new Endpoint(() -> dialer.channel(url)));
    made.add(connection);
    return connection;
  }

  /** In a host, it blocks until the connections' threads have ended. A command just exits. */
  @Override
  public void close() {
    made.forEach(Connection::close);
    dialer.close(!ownsSystem);
    if (ownsSystem) system.terminate();
  }

  Dialing dialing() {
    return dialing;
  }

  ScheduledExecutorService timers() {
    return dialer.timers();
  }

  @Nullable String token() {
    return token;
  }

  synchronized String remember(String fresh) {
    token = fresh;
    return fresh;
  }

  synchronized void forget(String refused) {
    if (settings.user().isPresent() && refused.equals(token)) token = null;
  }
}
