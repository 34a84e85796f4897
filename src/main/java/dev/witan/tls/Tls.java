package dev.witan.tls;

import com.google.common.base.Throwables;
import dev.witan.net.Conduit;
import java.net.InetSocketAddress;
import java.net.http.HttpClient;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
import javax.net.ssl.SSLSession;
import javax.net.ssl.TrustManager;

/**
 * Puts TLS on the connections of one kind of port, with the certificates of the moment.
 *
 * @param party who is at the other end, for the log
 * @param dialling shown to the peers that we connect to, if they ask
 */
public record Tls(
    String party,
    Optional<Supplier<Credentials>> serving,
    Optional<Supplier<Credentials>> dialling,
    Trust trust,
    Protocols protocols,
    TlsLog log) {
  /**
   * Puts TLS under the protocol of a socket that was accepted.
   *
   * @param handshakes takes the work that is too slow for a loop
   * @param applications for ALPN, the preferred first
   * @param onName gets the common name of a verified client certificate, before any byte passes
   */
  public Function<Conduit, Conduit.Handler> accept(
      InetSocketAddress remote,
      Executor handshakes,
      List<String> applications,
      Consumer<String> onName,
      Function<Conduit, Conduit.Handler> protocol) {
    var side =
        new TlsLayer.Side() {
          @Override
          public SSLEngine engine() {
            return acceptingEngine(applications);
          }

          @Override
          public void verify(SSLSession session) throws SSLException {
            if (trust.needsClientCertificates()) onName.accept(verifiedName(session));
          }

          @Override
          public Throwable failed(Throwable failure) {
            return report("from " + remote.getAddress().getHostAddress(), failure);
          }
        };
    return socket -> TlsLayer.over(socket, handshakes, side, protocol);
  }

  /** The same for a socket to a host, which its certificate must name. */
  public Function<Conduit, Conduit.Handler> dial(
      String host, int port, Executor handshakes, Function<Conduit, Conduit.Handler> protocol) {
    var side =
        new TlsLayer.Side() {
          @Override
          public SSLEngine engine() {
            SSLEngine engine = engineForAnyName(host, port);
            SSLParameters parameters = engine.getSSLParameters();
            parameters.setEndpointIdentificationAlgorithm("HTTPS");
            engine.setSSLParameters(parameters);
            return engine;
          }

          @Override
          public void verify(SSLSession checkedByTheHandshake) {}

          @Override
          public Throwable failed(Throwable failure) {
            return report("at " + host + ":" + port, failure);
          }
        };
    return socket -> TlsLayer.over(socket, handshakes, side, protocol);
  }

  /** For one accepted connection. It has a context of its own, so no session can be resumed. */
  public SSLEngine acceptingEngine(List<String> applications) {
    SSLEngine engine = context(serving).createSSLEngine();
    engine.setUseClientMode(false);
    SSLParameters parameters = parameters();
    parameters.setNeedClientAuth(trust.needsClientCertificates());
    parameters.setApplicationProtocols(applications.toArray(String[]::new));
    engine.setSSLParameters(parameters);
    return engine;
  }

  /** For one connection to an address that no certificate names. The rest is checked as ever. */
  public SSLEngine engineForAnyName(String host, int port) {
    SSLEngine engine = context(dialling).createSSLEngine(host, port);
    engine.setUseClientMode(true);
    engine.setSSLParameters(parameters());
    return engine;
  }

  /**
   * Lets an HTTP client dial with the certificates of this moment. It checks hosts' names itself.
   */
  public HttpClient.Builder configure(HttpClient.Builder client) {
    return client.sslContext(context(dialling)).sslParameters(parameters());
  }

  /** For a client of another program, which shows no certificate. */
  public static SSLContext trusting(List<X509Certificate> authorities) {
    return context(List.of(), List.of(Trust.jdkOver(authorities)));
  }

  /** Why a connection failed, if TLS was the reason. */
  public static Optional<String> fault(Throwable failure) {
    return Throwables.getCausalChain(failure).stream().anyMatch(SSLException.class::isInstance)
        ? Optional.of(explain(failure))
        : Optional.empty();
  }

  /** Whether the other end must show a certificate from a listed authority. */
  public boolean checksCertificates() {
    return trust.needsClientCertificates();
  }

  /** Checked again here, because a resumed session skips the handshake's check. */
  private String verifiedName(SSLSession session) throws SSLException {
    try {
      X509Certificate[] chain =
          Stream.of(session.getPeerCertificates())
              .map(X509Certificate.class::cast)
              .toArray(X509Certificate[]::new);
      trust.checkClientTrusted(chain, chain[0].getPublicKey().getAlgorithm());
      return Trust.commonName(chain[0]);
    } catch (SSLPeerUnverifiedException | CertificateException e) {
      throw new SSLHandshakeException(e.getMessage());
    }
  }

  private SSLException report(String where, Throwable failure) {
    String message = "TLS with a %s %s failed: %s".formatted(party, where, explain(failure));
    log.warn(message);
    return new SSLException(message);
  }

  private static String explain(Throwable failure) {
    String cause = String.valueOf(Throwables.getRootCause(failure).getMessage());
    if (cause.contains("Empty client certificate chain"))
      return "it showed no certificate. Give it one from a trusted authority.";
    if (cause.contains("nrecognized")) return "it does not speak TLS. Use https:// at both ends.";
    if (cause.contains("fatal alert"))
      return "it refused our certificate or settings (%s). Its own log says why.".formatted(cause);
    return cause;
  }

  private SSLParameters parameters() {
    var parameters =
        new SSLParameters(
            protocols.suites().toArray(String[]::new), protocols.versions().toArray(String[]::new));
    parameters.setUseCipherSuitesOrder(true);
    return parameters;
  }

  private SSLContext context(Optional<Supplier<Credentials>> own) {
    return context(
        own.map(credentials -> credentials.get().managers()).orElse(List.of()), List.of(trust));
  }

  static SSLContext context(List<KeyManager> keys, List<TrustManager> trust) {
    try {
      var context = SSLContext.getInstance("TLS");
      context.init(keys.toArray(KeyManager[]::new), trust.toArray(TrustManager[]::new), null);
      return context;
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException(e);
    }
  }
}
