package dev.witan.tls;

import java.io.IOException;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.util.Arrays;
import org.bouncycastle.crypto.params.AsymmetricKeyParameter;
import org.bouncycastle.crypto.params.ECPrivateKeyParameters;
import org.bouncycastle.crypto.params.ECPublicKeyParameters;
import org.bouncycastle.crypto.params.Ed25519PrivateKeyParameters;
import org.bouncycastle.crypto.params.RSAKeyParameters;
import org.bouncycastle.crypto.params.RSAPrivateCrtKeyParameters;
import org.bouncycastle.crypto.util.PrivateKeyFactory;
import org.bouncycastle.crypto.util.SubjectPublicKeyInfoFactory;
import org.bouncycastle.openssl.jcajce.JcaPEMKeyConverter;

/** Tells whether two files belong together. */
public final class KeyPairs {
  /** Not empty, which Java 17 fails to verify with Ed25519. */
  private static final byte MESSAGE = 1;

  private KeyPairs() {}

  public static KeyPair pairIn(PemFile file) throws TlsException {
    PrivateKey key = file.privateKey();
    try {
      var half = publicHalf(PrivateKeyFactory.createKey(key.getEncoded()));
      return new KeyPair(
          new JcaPEMKeyConverter()
              .getPublicKey(SubjectPublicKeyInfoFactory.createSubjectPublicKeyInfo(half)),
          key);
    } catch (IOException | RuntimeException e) {
      throw file.unsupportedKey();
    }
  }

  public static boolean isSame(PublicKey one, PublicKey other) {
    return Arrays.equals(one.getEncoded(), other.getEncoded());
  }

  /** Proved by signing, because a key with the right public half may still be of no use. */
  static boolean signsFor(PemFile file, PublicKey other) throws TlsException {
    PrivateKey key = file.privateKey();
    Signature signature;
    byte[] proof;
    try {
      signature =
          Signature.getInstance(
              switch (key.getAlgorithm()) {
                case "RSA" -> "SHA256withRSA";
                case "EC", "ECDSA" -> "SHA256withECDSA";
                default -> "EdDSA";
              });
      signature.initSign(key);
      signature.update(MESSAGE);
      proof = signature.sign();
    } catch (GeneralSecurityException | RuntimeException e) {
      throw file.unsupportedKey();
    }
    try {
      signature.initVerify(other);
      signature.update(MESSAGE);
      return signature.verify(proof);
    } catch (GeneralSecurityException | RuntimeException ofAnotherKind) {
      return false;
    }
  }

  private static AsymmetricKeyParameter publicHalf(AsymmetricKeyParameter key) {
    if (key instanceof RSAPrivateCrtKeyParameters rsa)
      return new RSAKeyParameters(false, rsa.getModulus(), rsa.getPublicExponent());
    if (key instanceof ECPrivateKeyParameters ec)
      return new ECPublicKeyParameters(
          ec.getParameters().getG().multiply(ec.getD()), ec.getParameters());
    return ((Ed25519PrivateKeyParameters) key).generatePublicKey();
  }
}
