package dev.witan.client;

import dev.witan.api.ClientSettings;
import dev.witan.tls.Credentials;
import dev.witan.tls.PemFile;
import dev.witan.tls.Reloading;
import dev.witan.tls.TlsException;
import dev.witan.tls.TlsLog;
import dev.witan.tls.Trust;
import io.grpc.ChannelCredentials;
import io.grpc.ConnectivityState;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import java.net.URI;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import javax.net.ssl.KeyManager;
import org.jspecify.annotations.Nullable;

/**
 * One connection to one member. A failed one is replaced, which skips gRPC's back-off and reads the
 * certificates anew.
 */
final class Endpoint {
  private static final int PING_SECONDS = 10;
  private static final int PONG_SECONDS = 3;

  private final URI url;
  private final Supplier<ChannelCredentials> tls;
  private final EventLoopGroup loop;
  private final Executor lookups;
  private @Nullable ManagedChannel channel;
  private boolean closed;

  Endpoint(URI url, Supplier<ChannelCredentials> tls, EventLoopGroup loop, Executor lookups) {
    this.url = url;
    this.tls = tls;
    this.loop = loop;
    this.lookups = lookups;
  }

  /** {@code spelling} gives the name by which the user knows a setting. */
  static Supplier<ChannelCredentials> tlsOf(
      ClientSettings settings, UnaryOperator<String> spelling, TlsLog log) throws TlsException {
    String ca = spelling.apply("trusted-ca-file");
    String cert = spelling.apply("cert-file");
    String key = spelling.apply("key-file");
    if (settings.certFile().isPresent() != settings.keyFile().isPresent())
      throw new TlsException("%s and %s go together. Set both, or neither.".formatted(cert, key));
    Trust.Issuers issuers =
        settings.trustedCaFile().isEmpty()
            ? new Trust.Public()
            : new Trust.Listed(
                ca,
                new Reloading<>(
                    List.of(PemFile.read(ca, settings.trustedCaFile().get())),
                    files -> files.get(0).certificates(),
                    log));
    Reloading<Credentials> own =
        settings.certFile().isEmpty()
            ? null
            : new Reloading<>(
                List.of(
                    PemFile.read(cert, settings.certFile().get()),
                    PemFile.read(key, settings.keyFile().orElseThrow())),
                files -> Credentials.of(files.get(0), files.get(1)),
                log);
    return () -> {
      var tls = TlsChannelCredentials.newBuilder().trustManager(new Trust(issuers, Set.of()));
      return (own == null ? tls : tls.keyManager(own.get().managers().toArray(KeyManager[]::new)))
          .build();
    };
  }

  synchronized ManagedChannel channel() {
    if (channel != null
        && (closed || channel.getState(false) != ConnectivityState.TRANSIENT_FAILURE))
      return channel;
    drop();
    channel =
        NettyChannelBuilder.forAddress(
                url.getHost().replaceAll("[\\[\\]]", ""),
                url.getPort(),
                url.getScheme().equals("https") ? tls.get() : InsecureChannelCredentials.create())
            .eventLoopGroup(loop)
            .channelType(NioSocketChannel.class)
            .directExecutor()
            .offloadExecutor(lookups)
            .proxyDetector(target -> null)
            .disableRetry()
            .disableServiceConfigLookUp()
            .keepAliveTime(PING_SECONDS, TimeUnit.SECONDS)
            .keepAliveTimeout(PONG_SECONDS, TimeUnit.SECONDS)
            .build();
    if (closed) channel.shutdownNow();
    return channel;
  }

  private void drop() {
    if (channel != null) channel.shutdownNow();
    channel = null;
  }

  synchronized void close() {
    closed = true;
    drop();
  }

  @Override
  public String toString() {
    return url.toString();
  }
}
