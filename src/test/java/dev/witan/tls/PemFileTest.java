package dev.witan.tls;

import static dev.witan.support.Authority.pem;
import static dev.witan.support.Authority.pemFile;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.google.common.collect.Lists;
import com.google.protobuf.ByteString;
import dev.witan.support.Authority;
import dev.witan.support.Authority.Issued;
import dev.witan.support.Authority.Use;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPairGenerator;
import java.security.cert.X509Certificate;
import java.security.interfaces.ECPrivateKey;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;
import org.bouncycastle.asn1.ASN1Encodable;
import org.bouncycastle.asn1.pkcs.EncryptedPrivateKeyInfo;
import org.bouncycastle.asn1.pkcs.PKCSObjectIdentifiers;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.AlgorithmIdentifier;
import org.bouncycastle.util.io.pem.PemObject;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PemFileTest {
  private static final Authority ROOT = Authority.root("root");
  private static final Authority ISSUER = ROOT.intermediate("issuer");
  private static final Issued EC = ISSUER.issue("ec");
  private static final Issued RSA = issue("RSA", 2048);

  @Test
  void everyKindOfKeyIsReadInEachOfItsForms() throws Exception {
    for (Issued issued : List.of(RSA, EC, issue("EC", 384), issue("Ed25519", 255)))
      assertThat(read(issued.certificatePem(), issued.keyPem())).isEqualTo(issued.chain());
    assertThat(read(RSA.certificatePem(), pkcs1())).isEqualTo(RSA.chain());
    assertThat(read(EC.certificatePem(), sec1())).isEqualTo(EC.chain()).hasSize(2);
  }

  @Test
  void filesAreReadAsPeopleSaveThem() throws Exception {
    String both = EC.certificatePem() + sec1();
    List<UnaryOperator<String>> habits =
        List.of(
            text -> text,
            text -> text.replace("\n", "\r\n"),
            text -> text.replace("\n", "\r"),
            text -> text.replace("-----BEGIN", "\uFEFF-----BEGIN"),
            text -> text.indent(4),
            text -> text.replace("\n", " \t\n\n"),
            String::strip,
            text -> text.replace("-----\n-----", "----------"),
            text ->
                text.replace(
                        "-----BEGIN", "Bag Attributes\n  subject: caf\u00e9\n-----\n-----BEGIN")
                    + "# end",
            text -> block("DH PARAMETERS", new byte[] {1}) + text,
            text -> RSA.certificatePem().replaceAll("(?m)^", "# ") + text);

    for (UnaryOperator<String> habit : habits) {
      String saved = habit.apply(both);
      assertThat(read(saved, saved)).as(saved).isEqualTo(EC.chain());
    }
  }

  @Test
  void aBundleThatIsCutInsideABlockIsRefusedWhole() throws Exception {
    String first = pem(List.of(ROOT.certificate()));
    String bundle = first + pem(List.of(ISSUER.certificate())).strip();
    assertThat(pemFile(bundle).certificates())
        .containsExactly(ROOT.certificate(), ISSUER.certificate());

    for (int length = first.length() + "-----BEGIN".length();
        length < bundle.length() - 5;
        length += 3)
      assertThatThrownBy(pemFile(bundle.substring(0, length))::certificates)
          .hasMessageContaining("cut short");
  }

  @Test
  void anUnusableFileIsNamedWithTheCauseAndTheRemedy(@TempDir Path directory) throws Exception {
    String certificate = EC.certificatePem();
    var scheme = new AlgorithmIdentifier(PKCSObjectIdentifiers.id_PBES2);
    String locked =
        block(
            "ENCRYPTED PRIVATE KEY",
            new EncryptedPrivateKeyInfo(scheme, new byte[32]).getEncoded());
    String lockedOfOld =
        pkcs1()
            .replaceFirst(
                "\n",
                "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC," + "00".repeat(16) + "\n\n");

    assertRefused(certificate, locked, "has a passphrase");
    assertRefused(certificate, lockedOfOld, "has a passphrase");
    assertRefused(
        certificate, ROOT.issue("other").keyPem(), "not the key of the first certificate");
    assertRefused(certificate, RSA.keyPem(), "not the key of the first certificate");
    assertRefused(pem(Lists.reverse(EC.chain())), EC.keyPem(), "issuers after the certificate");
    assertRefused("", EC.keyPem(), "holds no certificate");
    assertRefused(certificate, certificate, "holds no private key");
    assertThatThrownBy(binary(EC.chain().get(0).getEncoded())::certificates)
        .hasMessageContaining("converts DER");
    assertThatThrownBy(binary(EC.keys().getPrivate().getEncoded())::privateKey)
        .hasMessageContaining("converts DER");
    assertThatThrownBy(() -> PemFile.read("--key-file", directory.resolve("absent")))
        .hasMessageContainingAll("--key-file", "absent", "no such file");
    assertThatThrownBy(() -> PemFile.read("--key-file", directory))
        .hasMessageContaining("cannot be read");
    Path huge = Files.write(directory.resolve("huge"), new byte[2 << 20]);
    assertThatThrownBy(() -> PemFile.read("--key-file", huge))
        .hasMessageContaining("larger than 1 MiB");
  }

  @Test
  void aKeyWhoseSecretPartIsDamagedIsRefused() throws IOException {
    byte[] der = inner(RSA).toASN1Primitive().getEncoded();
    der[der.length - 1] ^= 1;

    assertRefused(RSA.certificatePem(), block("RSA PRIVATE KEY", der), "damaged");
  }

  @Test
  void nestingWithoutEndIsACleanError() {
    byte[] nested = new byte[200_000];
    for (int i = 0; i < nested.length; i++) nested[i] = (byte) (i % 2 == 0 ? 0x30 : 0x80);

    assertRefused(block("CERTIFICATE", nested), "", "damaged");
    assertRefused(EC.certificatePem(), block("PRIVATE KEY", nested), "damaged");
  }

  @Test
  void arbitraryAndMutatedBytesGiveOnlyCleanErrors() throws Exception {
    var random = new Random(5);
    List<PemObject> samples =
        List.of(
            new PemObject("CERTIFICATE", EC.chain().get(0).getEncoded()),
            new PemObject("PRIVATE KEY", EC.keys().getPrivate().getEncoded()),
            new PemObject("EC PRIVATE KEY", sec1Bytes()),
            new PemObject("RSA PRIVATE KEY", inner(RSA).toASN1Primitive().getEncoded()),
            new PemObject("PUBLIC KEY", EC.keys().getPublic().getEncoded()));
    PemFile certificate = pemFile(EC.certificatePem());
    PemFile key = pemFile(EC.keyPem());

    for (int round = 0; round < 600; round++) {
      PemObject sample = samples.get(random.nextInt(samples.size()));
      byte[] noise = new byte[random.nextInt(200)];
      random.nextBytes(noise);
      PemFile file =
          switch (round % 6) {
            case 0 -> binary(noise);
            case 1 -> pemFile(block(sample.getType(), noise));
            case 2 -> binary(mutated(pem(List.of(sample)).getBytes(UTF_8), random));
            default -> pemFile(block(sample.getType(), mutated(sample.getContent(), random)));
          };
      List<Callable<?>> uses =
          List.of(
              () -> Credentials.of(file, key),
              () -> Credentials.of(certificate, file),
              () -> KeyPairs.pairIn(file),
              file::publicKey);
      for (Callable<?> use : uses) {
        try {
          use.call();
        } catch (TlsException clean) {
          assertThat(clean).hasMessageStartingWith("Cannot use --file given.pem: ");
        } catch (RuntimeException e) {
          throw new AssertionError(file.content().toStringUtf8(), e);
        }
      }
    }
  }

  private static byte[] mutated(byte[] bytes, Random random) {
    byte[] copy =
        Arrays.copyOf(
            bytes, random.nextInt(8) == 0 ? 1 + random.nextInt(bytes.length) : bytes.length);
    for (int left = random.nextInt(3); left >= 0; left--)
      copy[random.nextInt(copy.length)] = (byte) random.nextInt();
    return copy;
  }

  private static void assertRefused(String certificate, String key, String why) {
    assertThatThrownBy(() -> read(certificate, key))
        .isInstanceOf(TlsException.class)
        .hasMessageContainingAll("--file given.pem", why);
  }

  private static List<X509Certificate> read(String certificate, String key) throws TlsException {
    return Credentials.of(pemFile(certificate), pemFile(key)).chain();
  }

  private static PemFile binary(byte[] bytes) {
    return new PemFile("--file", Path.of("given.pem"), ByteString.copyFrom(bytes));
  }

  private static String pkcs1() throws IOException {
    return block("RSA PRIVATE KEY", inner(RSA).toASN1Primitive().getEncoded());
  }

  private static String sec1() throws IOException {
    return block("EC PARAMETERS", curve().toASN1Primitive().getEncoded())
        + block("EC PRIVATE KEY", sec1Bytes());
  }

  private static byte[] sec1Bytes() throws IOException {
    var secret = ((ECPrivateKey) EC.keys().getPrivate()).getS();
    return new org.bouncycastle.asn1.sec.ECPrivateKey(256, secret, curve()).getEncoded();
  }

  private static ASN1Encodable curve() {
    return PrivateKeyInfo.getInstance(EC.keys().getPrivate().getEncoded())
        .getPrivateKeyAlgorithm()
        .getParameters();
  }

  private static ASN1Encodable inner(Issued issued) throws IOException {
    return PrivateKeyInfo.getInstance(issued.keys().getPrivate().getEncoded()).parsePrivateKey();
  }

  private static String block(String label, byte[] content) {
    return pem(List.of(new PemObject(label, content)));
  }

  private static Issued issue(String algorithm, int bits) {
    try {
      var generator = KeyPairGenerator.getInstance(algorithm);
      generator.initialize(bits);
      return ISSUER.issue(
          algorithm, Use.BOTH, Duration.ofDays(1), List.of(), generator.generateKeyPair());
    } catch (GeneralSecurityException e) {
      throw new AssertionError(e);
    }
  }
}
