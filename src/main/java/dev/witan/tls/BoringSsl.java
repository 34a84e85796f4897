package dev.witan.tls;

import io.netty.buffer.ByteBufAllocator;
import io.netty.handler.ssl.ApplicationProtocolConfig;
import io.netty.handler.ssl.ApplicationProtocolConfig.Protocol;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectedListenerFailureBehavior;
import io.netty.handler.ssl.ApplicationProtocolConfig.SelectorFailureBehavior;
import io.netty.handler.ssl.ClientAuth;
import io.netty.handler.ssl.OpenSsl;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslContextBuilder;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.ReferenceCountUtil;
import java.io.UncheckedIOException;
import java.util.List;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;

/** Makes engines of BoringSSL. Netty's handler frees the one that it is given. */
final class BoringSsl {
  private BoringSsl() {}

  static boolean loads() {
    return OpenSsl.isAvailable();
  }

  /** It has a context of its own, so no session can be resumed. */
  static SSLEngine acceptingEngine(
      Credentials own, Trust trust, Protocols protocols, List<String> applications) {
    SslContextBuilder builder =
        SslContextBuilder.forServer(own.managers().get(0))
            .sslProvider(SslProvider.OPENSSL_REFCNT)
            .trustManager(trust)
            .clientAuth(trust.needsClientCertificates() ? ClientAuth.REQUIRE : ClientAuth.NONE)
            .protocols(protocols.versions())
            .ciphers(protocols.suites().stream().filter(OpenSsl::isCipherSuiteAvailable).toList());
    if (!applications.isEmpty())
      builder.applicationProtocolConfig(
          new ApplicationProtocolConfig(
              Protocol.ALPN,
              SelectorFailureBehavior.NO_ADVERTISE,
              SelectedListenerFailureBehavior.ACCEPT,
              applications));
    try {
      SslContext context = builder.build();
      try {
        return context.newEngine(ByteBufAllocator.DEFAULT);
      } finally {
        ReferenceCountUtil.release(context);
      }
    } catch (SSLException e) {
      throw new UncheckedIOException(e);
    }
  }
}
