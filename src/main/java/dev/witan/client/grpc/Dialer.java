package dev.witan.client.grpc;

import com.google.common.util.concurrent.ThreadFactoryBuilder;
import dev.witan.api.ClientSettings;
import dev.witan.net.Address;
import dev.witan.tls.Credentials;
import dev.witan.tls.PemFile;
import dev.witan.tls.Reloading;
import dev.witan.tls.TlsException;
import dev.witan.tls.TlsLog;
import dev.witan.tls.Trust;
import io.grpc.ChannelCredentials;
import io.grpc.InsecureChannelCredentials;
import io.grpc.TlsChannelCredentials;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.netty.shaded.io.netty.channel.ChannelOption;
import io.grpc.netty.shaded.io.netty.channel.EventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.nio.NioEventLoopGroup;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioDomainSocketChannel;
import io.grpc.netty.shaded.io.netty.channel.socket.nio.NioSocketChannel;
import java.net.MalformedURLException;
import java.net.URI;
import java.net.UnixDomainSocketAddress;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.KeyManager;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Sets up one client's channels, and owns the certificates and threads that they share. */
final class Dialer {
  private static final Logger log = LoggerFactory.getLogger(Dialer.class);
  private static final TlsLog TLS_LOG = new TlsLog(log::info, log::warn);
  private static final int PING_SECONDS = 10;
  private static final int PONG_SECONDS = 3;

  private static final int MAX_METADATA_BYTES = 64 << 10;

  private final int maxReceiveBytes;
  private final Optional<Reloading<Credentials>> own;
  private final Trust.Issuers issuers;
  private final EventLoopGroup loop;
  private final ExecutorService lookups;

  @SuppressWarnings("deprecation") // A host may bring a gRPC whose Netty has no other group.
  Dialer(ClientSettings settings, Dialing dialing, int loops) throws TlsException {
    maxReceiveBytes = settings.maxReceiveBytes();
    // The files come first, so that a bad one leaves no thread behind.
    own = credentials(settings, dialing);
    issuers = issuers(settings, dialing);
    ThreadFactory threads =
        new ThreadFactoryBuilder().setNameFormat("witan-client-%d").setDaemon(true).build();
    loop = new NioEventLoopGroup(loops, threads);
    lookups = Executors.newCachedThreadPool(threads);
  }

  ScheduledExecutorService timers() {
    return loop;
  }

  /** Its threads take a tenth of a second to end. */
  void close(boolean waits) {
    var ended = loop.shutdownGracefully(20, 1000, TimeUnit.MILLISECONDS);
    var unused = waits ? ended.awaitUninterruptibly() : ended;
    lookups.shutdownNow();
  }

  @SuppressWarnings("deprecation") // What replaces it is a registry that the whole JVM shares.
  NettyChannelBuilder channel(URI url) {
    Address address = addressOf(url);
    var builder =
        NettyChannelBuilder.forTarget(
            UrlResolver.TARGET, Address.isTls(url) ? tls() : InsecureChannelCredentials.create());
    if (address instanceof Address.Unix)
      builder
          .channelType(NioDomainSocketChannel.class, UnixDomainSocketAddress.class)
          // Or Netty warns at each connection that a Unix socket has no such option.
          .withOption(ChannelOption.SO_KEEPALIVE, null);
    else builder.channelType(NioSocketChannel.class);
    return builder
        .nameResolverFactory(new UrlResolver(url, authority(url, address), lookups))
        .eventLoopGroup(loop)
        .directExecutor()
        .offloadExecutor(lookups)
        .proxyDetector(target -> null)
        .disableRetry()
        .disableServiceConfigLookUp()
        .keepAliveTime(PING_SECONDS, TimeUnit.SECONDS)
        .keepAliveTimeout(PONG_SECONDS, TimeUnit.SECONDS)
        .maxInboundMetadataSize(MAX_METADATA_BYTES)
        .maxInboundMessageSize(maxReceiveBytes);
  }

  private static Address addressOf(URI url) {
    try {
      return Address.of(url);
    } catch (MalformedURLException e) {
      throw new IllegalArgumentException(url + ": " + e.getMessage(), e);
    }
  }

  /** What calls name as their host, and what the member's certificate must name. */
  private static String authority(URI url, Address address) {
    if (address instanceof Address.Unix)
      return Address.isTls(url) && !address.host().isEmpty() ? address.host() : "localhost";
    // gRPC cannot part a name with an underscore from its port, and would check both as the name.
    return Address.isTls(url) && address.host().contains("_")
        ? address.host()
        : url.getRawAuthority();
  }

  private ChannelCredentials tls() {
    var tls = TlsChannelCredentials.newBuilder().trustManager(new Trust(issuers, Set.of()));
    own.ifPresent(files -> tls.keyManager(files.get().managers().toArray(KeyManager[]::new)));
    return tls.build();
  }

  private static Trust.Issuers issuers(ClientSettings settings, Dialing dialing)
      throws TlsException {
    if (!dialing.verifies()) return new Trust.Anyone();
    if (settings.trustedCaFile().isEmpty()) return new Trust.Public();
    String name = dialing.spelling().apply("trusted-ca-file");
    List<PemFile> file = List.of(PemFile.read(name, settings.trustedCaFile().get()));
    return new Trust.Listed(
        name, new Reloading<>(file, files -> files.get(0).certificates(), TLS_LOG));
  }

  private static Optional<Reloading<Credentials>> credentials(
      ClientSettings settings, Dialing dialing) throws TlsException {
    String cert = dialing.spelling().apply("cert-file");
    String key = dialing.spelling().apply("key-file");
    if (settings.certFile().isPresent() != settings.keyFile().isPresent())
      throw new TlsException("%s and %s go together. Set both, or neither.".formatted(cert, key));
    if (settings.certFile().isEmpty()) return Optional.empty();
    List<PemFile> pair =
        List.of(
            PemFile.read(cert, settings.certFile().get()),
            PemFile.read(key, settings.keyFile().orElseThrow()));
    return Optional.of(
        new Reloading<>(pair, files -> Credentials.of(files.get(0), files.get(1)), TLS_LOG));
  }
}
