package dev.witan.interop;

import static dev.witan.testkit.Inside.quick;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.base.Splitter;
import dev.witan.support.Etcdctl;
import dev.witan.support.Program;
import java.io.IOException;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every key and certificate here is written by openssl. */
@Tag("interop")
class OpensslIT {
  @TempDir Path directory;

  @Test
  void membersAndEtcdctlWorkWithEachFormOfKeyThatOpensslWrites() throws IOException {
    openssl("req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -subj /CN=ca");
    openssl("ecparam -name prime256v1 -genkey -out issuer.key");
    certify("issuer", "ca", "basicConstraints=critical,CA:TRUE");
    openssl("genrsa -traditional -out client.key 2048");
    certify("client", "ca", "extendedKeyUsage=clientAuth");
    openssl("ecparam -name secp384r1 -genkey -out peer.key");
    certify("peer", "issuer", "subjectAltName=IP:127.0.0.1");
    openssl("genrsa -traditional -out server.key 2048");
    certify("server", "issuer", "subjectAltName=IP:127.0.0.1");
    var settings =
        Map.of(
            "cert-file",
            file("server.crt"),
            "key-file",
            file("server.key"),
            "trusted-ca-file",
            file("ca.crt"),
            "peer-cert-file",
            file("peer.crt"),
            "peer-key-file",
            file("peer.key"),
            "peer-trusted-ca-file",
            file("ca.crt"));

    try (var cluster = quick(2).settings(settings).start()) {
      var etcdctl = new Etcdctl(List.of(cluster.followers().get(0).endpoint()));
      String[] put = {
        "--cacert=" + file("ca.crt"),
        "--cert=" + file("client.crt"),
        "--key=" + file("client.key"),
        "put",
        "a",
        "b"
      };
      assertThat(etcdctl.run(put)).isEqualTo("OK\n");

      for (String command :
          List.of(
              "genpkey -algorithm rsa",
              "genpkey -algorithm ed25519",
              "genpkey -algorithm ec -pkeyopt ec_paramgen_curve:P-521",
              "ecparam -name prime256v1 -genkey -noout")) {
        openssl(command + " -out server.key");
        certify("server", "issuer", "subjectAltName=IP:127.0.0.1");

        assertThat(etcdctl.run(put)).isEqualTo("OK\n");
        String shown =
            openssl(
                "s_client -CAfile ca.crt -cert client.crt -key client.key -connect "
                    + URI.create(etcdctl.endpoints().get(0)).getAuthority());
        assertThat(shown).as(command).contains(openssl("x509 -in server.crt"));
      }
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      genpkey -algorithm ed25519 -aes128 -pass pass:secret | has a passphrase
      genrsa -traditional -aes128 -passout pass:secret | has a passphrase
      genpkey -algorithm ed25519 -outform der | converts DER
      ecparam -name secp256k1 -genkey | unknown kind
      """)
  void aKeyThatCannotBeUsedIsRefusedWithTheRemedy(String command, String why) {
    openssl("req -x509 -newkey ed25519 -nodes -keyout other.key -out server.crt -subj /CN=server");
    openssl(command + " -out server.key");

    assertThatThrownBy(
            () ->
                quick(1)
                    .setting("cert-file", file("server.crt"))
                    .setting("key-file", file("server.key"))
                    .start())
        .hasMessageContainingAll("--key-file", why);
  }

  /** With openssl's description before the certificate, and the issuer after it. */
  private void certify(String name, String issuer, String extension) throws IOException {
    Files.writeString(file("extensions"), extension);
    openssl("req -new -key %s.key -subj /CN=%1$s -out request".formatted(name));
    String certificate =
        openssl(
            "x509 -req -text -in request -CA %s.crt -CAkey %1$s.key -extfile extensions"
                .formatted(issuer));
    Files.writeString(file(name + ".crt"), certificate + Files.readString(file(issuer + ".crt")));
  }

  private String openssl(String arguments) {
    Path openssl =
        Program.onPath("openssl")
            .orElseThrow(() -> new AssertionError("openssl is not on the PATH. Install it."));
    var command = new ArrayList<>(List.of(openssl.toString()));
    command.addAll(Splitter.on(' ').splitToList(arguments));
    return Program.run(Program.isolated(directory, command)).orFail();
  }

  private Path file(String name) {
    return directory.resolve(name);
  }
}
