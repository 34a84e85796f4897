package dev.witan.tls;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import com.google.protobuf.ByteString;
import java.io.IOException;
import java.io.StringReader;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.bouncycastle.asn1.ASN1InputStream;
import org.bouncycastle.asn1.pkcs.PrivateKeyInfo;
import org.bouncycastle.asn1.x509.CertificateList;
import org.bouncycastle.asn1.x509.SubjectPublicKeyInfo;
import org.bouncycastle.cert.X509CRLHolder;
import org.bouncycastle.cert.X509CertificateHolder;
import org.bouncycastle.cert.jcajce.JcaX509CertificateConverter;
import org.bouncycastle.openssl.PEMEncryptedKeyPair;
import org.bouncycastle.openssl.PEMKeyPair;
import org.bouncycastle.openssl.PEMParser;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;
import org.bouncycastle.pkcs.PKCS8EncryptedPrivateKeyInfo;

/** A file as it was at one moment, and the flag that named it. No message quotes its content. */
public record PemFile(String flag, Path path, ByteString content) {
  static final int MAX_MEBIBYTES = 1;
  private static final Pattern REVOCATIONS = Pattern.compile("X509 CRL");
  private static final Pattern BEGINNING = Pattern.compile("(?m)^(?=-----BEGIN)");
  private static final Pattern LABEL = Pattern.compile("-----BEGIN ([^-\\n]+)-----\\n");
  private static final Pattern KEYS_AND_CERTIFICATES =
      Pattern.compile("(X509 )?CERTIFICATE|(RSA |EC |ENCRYPTED )?PRIVATE KEY|(RSA )?PUBLIC KEY");

  public static PemFile read(String flag, Path path) throws TlsException {
    return read(flag, path, MAX_MEBIBYTES);
  }

  static PemFile read(String flag, Path path, int maxMebibytes) throws TlsException {
    int maxBytes = maxMebibytes << 20;
    try (var in = Files.newInputStream(path)) {
      var file = new PemFile(flag, path, ByteString.copyFrom(in.readNBytes(maxBytes + 1)));
      if (file.content.size() > maxBytes)
        throw file.unusable(
            "it is larger than %d MiB. Name a PEM file within that size.".formatted(maxMebibytes));
      return file;
    } catch (IOException e) {
      throw new PemFile(flag, path, ByteString.EMPTY)
          .unusable(
              Files.exists(path)
                  ? "it cannot be read. Name a file that this user may read."
                  : "there is no such file. Correct the path.");
    }
  }

  /** At least one, in the file's order. */
  public List<X509Certificate> certificates() throws TlsException {
    var certificates = new ArrayList<X509Certificate>();
    try {
      for (Object block : blocks()) {
        if (block instanceof X509CertificateHolder holder)
          certificates.add(new JcaX509CertificateConverter().getCertificate(holder));
      }
    } catch (CertificateException | RuntimeException e) {
      throw damaged();
    }
    if (certificates.isEmpty())
      throw unusable(
          "it holds no certificate. Name a PEM file with a BEGIN CERTIFICATE line; 'openssl x509 -inform der' converts DER.");
    return List.copyOf(certificates);
  }

  public PrivateKey privateKey() throws TlsException {
    try {
      for (Object block : blocks()) {
        if (block instanceof PEMKeyPair pair)
          return new JcaPEMKeyConverter().getPrivateKey(pair.getPrivateKeyInfo());
        if (block instanceof PrivateKeyInfo info)
          return new JcaPEMKeyConverter().getPrivateKey(info);
        if (block instanceof PEMEncryptedKeyPair || block instanceof PKCS8EncryptedPrivateKeyInfo)
          throw unusable("the key has a passphrase. Remove that with 'openssl pkey'.");
      }
    } catch (IOException | RuntimeException e) {
      throw unsupportedKey();
    }
    throw unusable(
        "it holds no private key. Name a PEM file with a PRIVATE KEY block; 'openssl pkey -inform der' converts DER.");
  }

  /** By itself or in a certificate. */
  public PublicKey publicKey() throws TlsException {
    try {
      for (Object block : blocks()) {
        Object key =
            block instanceof X509CertificateHolder holder
                ? holder.getSubjectPublicKeyInfo()
                : block;
        if (key instanceof SubjectPublicKeyInfo info)
          return new JcaPEMKeyConverter().getPublicKey(info);
      }
    } catch (IOException | RuntimeException e) {
      throw unsupportedKey();
    }
    throw unusable("it holds no public key. Make one with 'openssl pkey -pubout'.");
  }

  /** Of all its revocation lists. These alone may be DER too, which is all that etcd 3.6 reads. */
  Set<BigInteger> revokedSerials() throws TlsException {
    var serials = new HashSet<BigInteger>();
    try {
      List<CertificateList> lists = revocationLists();
      if (lists.isEmpty()) throw noRevocationList();
      for (CertificateList list : lists) {
        for (var entry : list.getRevokedCertificates())
          serials.add(entry.getUserCertificate().getValue());
      }
    } catch (IOException | RuntimeException e) {
      throw noRevocationList();
    }
    return serials;
  }

  private List<CertificateList> revocationLists() throws TlsException, IOException {
    var lists = new ArrayList<CertificateList>();
    for (Object block : blocks(REVOCATIONS)) lists.add(((X509CRLHolder) block).toASN1Structure());
    if (!lists.isEmpty()) return lists;
    try (var der = new ASN1InputStream(content.toByteArray())) {
      for (Object next = der.readObject(); next != null; next = der.readObject())
        lists.add(CertificateList.getInstance(next));
    }
    return lists;
  }

  private TlsException noRevocationList() {
    return unusable(
        "it holds no whole revocation list. Name a file in DER, or in PEM with a BEGIN X509 CRL line.");
  }

  public TlsException unusable(String causeAndRemedy) {
    return new TlsException("Cannot use %s %s: %s".formatted(flag, path, causeAndRemedy));
  }

  @Override
  public String toString() {
    return flag + " " + path;
  }

  private List<Object> blocks() throws TlsException {
    return blocks(KEYS_AND_CERTIFICATES);
  }

  private List<Object> blocks(Pattern wanted) throws TlsException {
    // Editors add a byte order mark, YAML leaves indentation, and cat joins unfinished lines.
    String text =
        content
            .toStringUtf8()
            .replace("\uFEFF", "")
            .replace("----------BEGIN", "-----\n-----BEGIN")
            .lines()
            .map(String::strip)
            .collect(joining("\n"));
    var blocks = new ArrayList<Object>();
    // One at a time, as the library takes a broken first line for the end of the file.
    for (String block : BEGINNING.splitAsStream(text).toList()) {
      if (!block.startsWith("-----BEGIN")) continue;
      Matcher label = LABEL.matcher(block);
      if (!label.lookingAt()) throw damaged();
      if (wanted.matcher(label.group(1)).matches()) blocks.add(parse(block));
    }
    return blocks;
  }

  private Object parse(String block) throws TlsException {
    try (var parser = new PEMParser(new StringReader(block))) {
      return requireNonNull(parser.readObject());
    } catch (IOException | RuntimeException e) {
      throw damaged();
    }
  }

  private TlsException damaged() {
    return unusable("a PEM block in it is cut short or damaged. Write the file again.");
  }

  TlsException unsupportedKey() {
    return unusable(
        "the key is damaged or of an unknown kind. Use RSA, Ed25519, or EC on P-256, P-384 or P-521.");
  }
}
