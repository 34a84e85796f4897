package dev.witan.bootstrap.pekko;

import static dev.witan.bootstrap.pekko.Attendees.awaitDoubt;
import static dev.witan.bootstrap.pekko.Attendees.awaitSure;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.typesafe.config.ConfigFactory;
import dev.witan.support.Authority;
import dev.witan.support.NoTls;
import dev.witan.tls.Credentials;
import dev.witan.tls.Protocols;
import dev.witan.tls.Restriction;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsException;
import dev.witan.tls.Trust;
import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.cert.X509Certificate;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The certificates name only 127.0.0.1, where none of these processes is. */
class TlsDirectoryTest {
  private static final Authority OURS = Authority.root("ours");
  private static final Trust TRUST =
      new Trust(
          new Trust.Listed("--peer-trusted-ca-file", () -> List.of(OURS.certificate())),
          List.of(Restriction.commonNames("--peer-cert-allowed-cn", Set.of("peer"))));

  @RegisterExtension final Attendees attendees = new Attendees();

  @Test
  void aProcessIsMetOnlyOnceItsCertificateFits() throws Exception {
    Credentials fitting = OURS.issue("peer").credentials();
    var shown = new AtomicReference<>(Authority.root("theirs").issue("peer").credentials());
    var ada = open("ada", 2, () -> fitting, TRUST);
    var bo = open("bo", 3, shown::get, TRUST);
    awaitDoubt(ada, List.of("ada"), "127.0.0.3", "CN=theirs", "--peer-trusted-ca-file");
    awaitDoubt(bo, List.of("bo"), "127.0.0.2", "our", "certificate");

    shown.set(OURS.issue("intruder").credentials());
    awaitDoubt(ada, List.of("ada"), "127.0.0.3", "CN=intruder", "--peer-cert-allowed-cn");

    shown.set(fitting);
    awaitSure(List.of("ada", "bo"), ada, bo);
    assertDemandsACertificate(attendees.port);
    assertDemandsACertificate(attendees.clusterPort);
  }

  @Test
  void madeUpCertificatesMeetEachOtherButNoPlainProcess() throws TlsException {
    Credentials madeUp = Credentials.selfSigned(List.of("localhost"));
    var anyone = new Trust(new Trust.Anyone(), Set.of());
    var ada = open("ada", 2, () -> madeUp, anyone);
    var plain = attendees.open(attendees.listing("plain", 3, 2, 3));
    awaitDoubt(ada, List.of("ada"), "127.0.0.3", "does not speak TLS");
    awaitDoubt(plain, List.of("plain"), "127.0.0.2", "https://");

    plain.close();
    awaitSure(List.of("ada", "bo"), ada, open("bo", 3, () -> madeUp, anyone));
  }

  /** In TLS 1.2 the refusal is part of the handshake. */
  private static void assertDemandsACertificate(int port)
      throws GeneralSecurityException, IOException {
    var asked = new AtomicReference<Boolean>(false);
    var context = SSLContext.getInstance("TLSv1.2");
    context.init(null, new TrustManager[] {new Believer(asked)}, null);
    try (var socket = (SSLSocket) context.getSocketFactory().createSocket(Attendees.ip(2), port)) {
      assertThatThrownBy(socket::startHandshake).isInstanceOf(IOException.class);
    }
    assertThat(asked).as("the port showed its certificate").hasValue(true);
  }

  private record Believer(AtomicReference<Boolean> asked) implements X509TrustManager {
    @Override
    public void checkClientTrusted(X509Certificate[] chain, String type) {}

    @Override
    public void checkServerTrusted(X509Certificate[] chain, String type) {
      asked.set(true);
    }

    @Override
    public X509Certificate[] getAcceptedIssuers() {
      return new X509Certificate[0];
    }
  }

  private PeerDirectory open(String name, int place, Supplier<Credentials> own, Trust trust)
      throws TlsException {
    var tls =
        new Tls(
            "peer",
            Optional.of(own),
            Optional.of(own),
            trust,
            Protocols.of(false, List.of()),
            NoTls.TLS.log());
    return attendees.open(
        attendees
            .listing(name, place, 2, 3)
            .with("listen-peer-urls", "https://" + Attendees.ip(place) + ":2380"),
        tls,
        ConfigFactory.empty());
  }
}
