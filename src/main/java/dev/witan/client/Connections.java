package dev.witan.client;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.witan.api.ClientSettings;
import dev.witan.tls.TlsException;
import dev.witan.tls.TlsLog;
import io.grpc.ChannelCredentials;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.MultiThreadIoEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioIoHandler;
import java.net.URI;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Connections dealt out over a cluster's endpoints in turn, with the threads that serve them. */
public final class Connections implements AutoCloseable {
  private static final Logger log = LoggerFactory.getLogger(Connections.class);

  private final EventLoopGroup loop;
  private final ExecutorService lookups;
  private final List<Connection> all;

  /** {@code spelling} gives the name by which the user knows a setting. */
  public Connections(ClientSettings settings, int count, UnaryOperator<String> spelling)
      throws TlsException {
    Supplier<ChannelCredentials> tls =
        Endpoint.tlsOf(settings, spelling, new TlsLog(log::info, log::warn));
    ThreadFactory threads =
        new ThreadFactoryBuilder().setNameFormat("witan-client-%d").setDaemon(true).build();
    // Half of the cores are left to any member that shares the machine.
    int cores = Math.max(1, Runtime.getRuntime().availableProcessors() / 2);
    loop =
        new MultiThreadIoEventLoopGroup(Math.min(count, cores), threads, NioIoHandler.newFactory());
    lookups = Executors.newCachedThreadPool(threads);
    List<URI> urls = settings.endpoints();
    all =
        IntStream.range(0, count)
            .mapToObj(i -> new Endpoint(urls.get(i % urls.size()), tls, loop, lookups))
            .map(endpoint -> new Connection(endpoint, settings, loop))
            .toList();
  }

  public List<Connection> all() {
    return all;
  }

  /** Blocks until its threads have ended. */
  @Override
  public void close() {
    all.forEach(Connection::close);
    var unused = loop.shutdownGracefully(20, 1000, TimeUnit.MILLISECONDS).awaitUninterruptibly();
    lookups.shutdownNow();
  }
}
