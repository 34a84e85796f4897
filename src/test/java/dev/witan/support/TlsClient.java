package dev.witan.support;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.grpc.netty.shaded.io.netty.handler.ssl.util.InsecureTrustManagerFactory;
import java.io.IOException;
import java.net.URI;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.X509Certificate;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.jspecify.annotations.Nullable;

/** Connects to loopback with the JDK's TLS, and resumes its sessions where it may. */
public record TlsClient(SSLContext context) {
  /** Shows {@code own}, unless that is null. */
  public static TlsClient of(Authority.@Nullable Issued own, Authority... trusted) {
    try {
      var store = KeyStore.getInstance("JKS");
      store.load(null, null);
      for (Authority each : trusted)
        store.setCertificateEntry("ca" + store.size(), each.certificate());
      var trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(store);
      return with(own == null ? List.of() : own.credentials().managers(), trust.getTrustManagers());
    } catch (GeneralSecurityException | IOException e) {
      throw new AssertionError(e);
    }
  }

  public static TlsClient trustingAnyone() throws GeneralSecurityException {
    return with(List.of(), InsecureTrustManagerFactory.INSTANCE.getTrustManagers());
  }

  private static TlsClient with(List<KeyManager> keys, TrustManager... trust)
      throws GeneralSecurityException {
    var context = SSLContext.getInstance("TLS");
    context.init(keys.toArray(KeyManager[]::new), trust, null);
    return new TlsClient(context);
  }

  public SSLSocket connect(String url) throws IOException {
    var socket =
        (SSLSocket) context.getSocketFactory().createSocket("127.0.0.1", URI.create(url).getPort());
    socket.setTcpNoDelay(true);
    socket.setSoTimeout((int) Waits.PATIENCE.toMillis());
    return socket;
  }

  /** Gets an answer on a new connection to a client port, and returns the certificate shown. */
  public X509Certificate visitAsClient(String url) throws IOException {
    return visit(connect(url), "GET /version HTTP/1.1\r\nHost: localhost\r\n\r\n", "HTTP/1.1 200");
  }

  /** Likewise, for a peer port. */
  public X509Certificate visitAsPeer(String url) throws IOException {
    return visit(connect(url), "WITAN\0\1E", "WITAN\0\1W");
  }

  private static X509Certificate visit(SSLSocket socket, String words, String answer)
      throws IOException {
    try (socket) {
      socket.getOutputStream().write(words.getBytes(UTF_8));
      String heard = new String(socket.getInputStream().readNBytes(answer.length()), UTF_8);
      if (!heard.equals(answer)) throw new IOException("The answer was: " + heard);
      return (X509Certificate) socket.getSession().getPeerCertificates()[0];
    }
  }
}
