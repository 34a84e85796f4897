package dev.witan.client;

import dev.witan.api.ClientSettings;
import dev.witan.tls.TlsException;
import java.net.URI;
import java.util.List;
import java.util.stream.IntStream;

/** Connections dealt out over a cluster's endpoints in turn, with the threads that serve them. */
public final class Connections implements AutoCloseable {
  private final ClientSettings settings;
  private final Dialer dialer;
  private final List<Connection> all;

  public Connections(ClientSettings settings, Dialing dialing, int count) throws TlsException {
    this.settings = settings;
    // Half of the cores are left to any member that shares the machine.
    int cores = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    dialer = new Dialer(settings, dialing, Math.min(count, cores));
    List<URI> urls = settings.endpoints();
    all = IntStream.range(0, count).mapToObj(i -> to(urls.get(i % urls.size()))).toList();
  }

  public List<Connection> all() {
    return all;
  }

  public ClientSettings settings() {
    return settings;
  }

  /** One more, which is closed with the others. */
  public Connection to(URI url) {
    return new Connection(dialer.endpoint(url), settings, dialer.timers());
  }

  /** Blocks until its threads have ended. */
  @Override
  public void close() {
    dialer.close();
  }
}
