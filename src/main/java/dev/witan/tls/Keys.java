package dev.witan.tls;

import java.io.IOException;
import java.security.KeyPair;
import java.security.PrivateKey;
import java.security.PublicKey;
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

/** Finds the public half of a private key, which tells whether two files belong together. */
public final class Keys {
  private Keys() {}

  public static KeyPair pairIn(PemFile file) throws TlsException {
    PrivateKey key = file.privateKey();
    try {
      var half = publicHalf(PrivateKeyFactory.createKey(key.getEncoded()));
      return new KeyPair(
          new JcaPEMKeyConverter()
              .getPublicKey(SubjectPublicKeyInfoFactory.createSubjectPublicKeyInfo(half)),
          key);
    } catch (IOException | RuntimeException e) {
      throw file.unusable(
          "the key is damaged or of an unknown kind. Use an RSA, EC or Ed25519 key.");
    }
  }

  public static boolean isSame(PublicKey one, PublicKey other) {
    return Arrays.equals(one.getEncoded(), other.getEncoded());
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
