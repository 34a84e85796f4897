package dev.witan.server;

import static dev.witan.support.Waits.get;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.witan.api.Settings;
import dev.witan.member.observe.MemberLog;
import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import dev.witan.support.Authority.Use;
import dev.witan.support.TlsClient;
import dev.witan.support.TlsPort;
import dev.witan.tls.Tls;
import dev.witan.tls.TlsException;
import io.netty.handler.ssl.ReferenceCountedOpenSslEngine;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import javax.net.ssl.StandardConstants;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** The flags that narrow who gets in, from the settings to a handshake. */
@Tag("slow")
class TlsFlagsTest {
  private static final Authority CA = Authority.root("ca");
  private static final Issued OWN = issue("member", "store");
  private static final Issued ADA = issue("ada", "ada_1.example.com", "10.0.0.1");
  private static final Issued BO = issue("bo", "bo.example.com");

  /** A member chooses its engine by the name that it is sent. */
  enum Engine {
    JDK("store"),
    BORING_SSL("shop_store");

    private final String name;

    Engine(String name) {
      this.name = name;
    }
  }

  @TempDir Path directory;

  static Stream<Arguments> everyPortAndEngine() {
    return Stream.of("client", "peer")
        .flatMap(party -> Stream.of(Engine.values()).map(engine -> Arguments.of(party, engine)));
  }

  @ParameterizedTest
  @MethodSource("everyPortAndEngine")
  void aRevocationHoldsFromTheNextConnection(String party, Engine engine) throws Exception {
    Path file = Files.write(directory.resolve("crl"), CA.revoke(BO).getEncoded());
    Tls tls = side(party, party + "-crl-file", file.toString());
    assertThat(visit(tls, engine, ADA)).isEqualTo("TLSv1.3");
    assertThat(visit(tls, engine, BO)).contains(BO.label(), "revoked in --" + party + "-crl-file");

    Files.writeString(file, Authority.pem(List.of(CA.revoke(ADA))));
    assertThat(visit(tls, engine, ADA)).contains("is revoked");
    assertThat(visit(tls, engine, BO)).isEqualTo("TLSv1.3");

    Files.writeString(file, "");
    assertThat(visit(tls, engine, ADA)).contains("is revoked");
  }

  @ParameterizedTest
  @MethodSource("everyPortAndEngine")
  void onlyTheAllowedCommonNamesGetIn(String party, Engine engine) throws Exception {
    Tls tls = side(party, party + "-cert-allowed-cn", "BO,bo.example.com,ada");

    assertThat(visit(tls, engine, ADA)).isEqualTo("TLSv1.3");
    assertThat(visit(tls, engine, BO)).contains(BO.label(), "--" + party + "-cert-allowed-cn");
  }

  @ParameterizedTest
  @MethodSource("everyPortAndEngine")
  void onlyCertificatesForAnAllowedHostGetIn(String party, Engine engine) throws Exception {
    Tls tls = side(party, party + "-cert-allowed-hostname", "bo,ada_1.example.com,10.0.0.2");

    assertThat(visit(tls, engine, ADA)).isEqualTo("TLSv1.3");
    assertThat(visit(tls, engine, issue("cy", "10.0.0.2"))).isEqualTo("TLSv1.3");
    assertThat(visit(tls, engine, BO)).contains(BO.label(), party + "-cert-allowed-hostname");
  }

  @ParameterizedTest
  @MethodSource("everyPortAndEngine")
  void theNewestVersionCanBeWithheld(String party, Engine engine) throws Exception {
    Tls tls = side(party, "tls-max-version", "TLS1.2");

    assertThat(visit(tls, engine, ADA)).isEqualTo("TLSv1.2");
    assertThat(visit(tls, engine, Authority.root("other").issue("ada"))).contains("not trusted");
    assertThat(visit(side(party, "tls-max-version", "TLS1.3"), engine, ADA)).isEqualTo("TLSv1.3");
  }

  @Test
  void aMemberChecksThePeersThatItDialsToo() throws Exception {
    Path file = Files.write(directory.resolve("crl"), CA.revoke(OWN).getEncoded());

    assertThat(dial(side("peer", "peer-crl-file", file.toString()))).contains("is revoked");
    assertThat(dial(side("peer", "peer-cert-allowed-hostname", "till"))).contains("no host that");
    assertThat(dial(side("peer", "peer-cert-allowed-hostname", "store"))).isEmpty();
    assertThat(dial(side("peer", "tls-max-version", "TLS1.2"))).contains("protocol_version");
  }

  @Test
  void theClientPortThatAJoinerDialsNeedsNoNameOfAClient() throws Exception {
    assertThat(dial(side("client", "client-cert-allowed-cn", "ada"))).isEmpty();
    assertThat(dial(side("client", "client-cert-allowed-hostname", "ada"))).isEmpty();
  }

  /** Dials a member on the host "store" that speaks only TLS 1.3. Empty if that works. */
  private String dial(Tls dialler) throws IOException, TlsException {
    try (var port = new TlsPort(side("peer", "tls-min-version", "TLS1.3"))) {
      return port.dialledBy(dialler, "store");
    }
  }

  /** The version that was agreed on, or why the member refused. */
  private static String visit(Tls tls, Engine engine, Issued visitor) throws IOException {
    try (var port = new TlsPort(tls);
        SSLSocket client =
            TlsClient.of(visitor, CA).connect("https://127.0.0.1:" + port.address().getPort())) {
      SSLParameters parameters = client.getSSLParameters();
      parameters.setServerNames(
          List.of(
              new SNIServerName(StandardConstants.SNI_HOST_NAME, engine.name.getBytes(UTF_8)) {}));
      client.setSSLParameters(parameters);
      var unused = catchThrowable(() -> client.getOutputStream().write(1));
      if (!port.hearsItsCaller()) return get(port.server.closed).toString();
      port.server.act(
          socket -> {
            SSLEngine chosen = socket.channel().pipeline().get(SslHandler.class).engine();
            assertThat(chosen instanceof ReferenceCountedOpenSslEngine)
                .isEqualTo(engine == Engine.BORING_SSL);
          });
      return client.getSession().getProtocol();
    }
  }

  private Tls side(String party, String key, String value) throws TlsException {
    Map<String, Path> files = new HashMap<>(CA.settings(directory, "", OWN));
    files.putAll(CA.settings(directory, "peer-", OWN));
    Settings settings = Settings.defaults().with(key, value);
    for (var file : files.entrySet())
      settings = settings.with(file.getKey(), file.getValue().toString());
    var setup = new TlsSetup(settings, new MemberLog("m"));
    return party.equals("peer") ? setup.peers : setup.clients;
  }

  private static Issued issue(String commonName, String... hosts) {
    return CA.issue(commonName, Use.BOTH, Duration.ofDays(1), List.of(hosts));
  }
}
