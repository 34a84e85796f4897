package dev.witan.tls;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.base.CharMatcher;
import com.google.common.base.Throwables;
import dev.witan.net.Socket;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLHandshakeException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLPeerUnverifiedException;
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
   * Puts TLS on a socket that was accepted, ahead of its protocol.
   *
   * @param handshakes takes the work that is too slow for a loop
   * @param applications for ALPN, the preferred first
   * @param onName gets the common name of a verified client certificate, before any byte passes
   */
  public void accept(
      Socket socket, Executor handshakes, List<String> applications, Consumer<String> onName) {
    var handshake =
        new TlsHandshake(
            socket,
            "a %s from %s".formatted(party, socket.remote()),
            log,
            engine -> {
              if (trust.needsClientCertificates()) onName.accept(verifiedName(engine));
            });
    socket.add(
        new EngineChooser(
            socket, name -> acceptingEngine(name, applications), handshake, handshakes),
        handshake);
  }

  /**
   * Gives what puts TLS on one socket to a host, which its certificate must name. It reads files,
   * so no loop may call it.
   *
   * @param where the host and port, for the log
   */
  public Consumer<Socket> dial(String host, String where, Executor handshakes) {
    SSLEngine engine = engineForAnyName(host, -1);
    SSLParameters parameters = engine.getSSLParameters();
    parameters.setEndpointIdentificationAlgorithm("HTTPS");
    engine.setSSLParameters(parameters);
    return socket -> {
      var handshake =
          new TlsHandshake(
              socket, "a %s at %s".formatted(party, where), log, checkedByTheHandshake -> {});
      socket.add(handshake.handlerFor(engine, handshakes), handshake);
    };
  }

  /**
   * The JDK ends a handshake whose client sends a name that DNS would not allow, such as one with
   * an underscore. BoringSSL takes any name, but no client certificate with a key of Ed25519 or
   * P-521.
   */
  private SSLEngine acceptingEngine(Optional<String> name, List<String> applications) {
    return name.filter(Tls::isRefusedByTheJdk).isPresent() && BoringSsl.loads()
        ? BoringSsl.acceptingEngine(serving.orElseThrow().get(), trust, protocols, applications)
        : acceptingEngine(applications);
  }

  private static boolean isRefusedByTheJdk(String name) {
    try {
      var unused = new SNIHostName(name.getBytes(UTF_8));
      return !CharMatcher.ascii().matchesAllOf(name);
    } catch (IllegalArgumentException e) {
      return true;
    }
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

  private String verifiedName(SSLEngine engine) throws SSLException {
    try {
      X509Certificate[] chain =
          Stream.of(engine.getSession().getPeerCertificates())
              .map(X509Certificate.class::cast)
              .toArray(X509Certificate[]::new);
      // A resumed session skips the handshake's check.
      if (!trust.hasAdmitted(engine))
        trust.checkClientTrusted(chain, chain[0].getPublicKey().getAlgorithm());
      return Trust.commonName(chain[0]);
    } catch (SSLPeerUnverifiedException | CertificateException e) {
      throw new SSLHandshakeException(e.getMessage());
    }
  }

  static String explain(Throwable failure) {
    String cause = String.valueOf(Throwables.getRootCause(failure).getMessage());
    if (cause.contains("Empty client certificate chain")
        || cause.contains("NOT_RETURN_A_CERTIFICATE"))
      return "it showed no certificate. Give it one from a trusted authority.";
    if (cause.contains("nrecognized") || cause.contains("not an SSL/TLS record"))
      return "it does not speak TLS. Use https:// at both ends.";
    if (cause.contains("fatal alert") || cause.contains("_ALERT_"))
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
