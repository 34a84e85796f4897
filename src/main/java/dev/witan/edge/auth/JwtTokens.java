package dev.witan.edge.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.nimbusds.jose.JOSEException;
import com.nimbusds.jose.JWSAlgorithm;
import com.nimbusds.jose.JWSHeader;
import com.nimbusds.jose.JWSSigner;
import com.nimbusds.jose.JWSVerifier;
import com.nimbusds.jose.crypto.ECDSASigner;
import com.nimbusds.jose.crypto.MACSigner;
import com.nimbusds.jose.crypto.RSASSASigner;
import com.nimbusds.jose.crypto.factories.DefaultJWSVerifierFactory;
import com.nimbusds.jose.util.Base64URL;
import com.nimbusds.jwt.JWTClaimsSet;
import com.nimbusds.jwt.SignedJWT;
import dev.witan.api.JwtSettings;
import dev.witan.store.auth.Access;
import dev.witan.tls.KeyPairs;
import dev.witan.tls.PemFile;
import dev.witan.tls.TlsException;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.Caller;
import io.grpc.Status.Code;
import java.security.Key;
import java.security.KeyPair;
import java.security.PublicKey;
import java.security.interfaces.ECPrivateKey;
import java.text.ParseException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Date;
import java.util.Optional;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** JSON web tokens with etcd's claims, signed with keys that every member is given. */
@SuppressWarnings("JavaUtilDate") // The library takes nothing else.
final class JwtTokens implements Tokens {
  private static final RpcError CANNOT_SIGN =
      new RpcError(
          Code.FAILED_PRECONDITION,
          "witan: this member only verifies tokens: authenticate at another, or add priv-key to its --auth-token");

  private record Claims(Caller caller, Instant expiry) {}

  private final Cache<String, Claims> verified =
      CacheBuilder.newBuilder().maximumSize(REMEMBERED).build();
  private final JWSHeader header;
  private final @Nullable JWSSigner signer;
  private final JWSVerifier verifier;
  private final Duration ttl;
  private final InstantSource clock;

  private JwtTokens(
      JwtSettings settings, @Nullable JWSSigner signer, Key verifying, InstantSource clock)
      throws JOSEException {
    header = new JWSHeader(JWSAlgorithm.parse(settings.signMethod()));
    this.signer = signer;
    verifier = new DefaultJWSVerifierFactory().createJWSVerifier(header, verifying);
    ttl = settings.ttl();
    this.clock = clock;
    // A key that does not suit the method must show now, not at the first login.
    if (!verifier.supportedJWSAlgorithms().contains(header.getAlgorithm()))
      throw new JOSEException("the key is for " + verifier.supportedJWSAlgorithms());
    if (signer != null) new SignedJWT(header, new JWTClaimsSet.Builder().build()).sign(signer);
  }

  static JwtTokens of(JwtSettings settings, InstantSource clock) throws TlsException {
    PemFile secret =
        settings.privateKeyFile().isEmpty()
            ? null
            : PemFile.read("--auth-token priv-key", settings.privateKeyFile().get());
    try {
      if (secret != null && settings.signMethod().startsWith("HS")) {
        byte[] shared = secret.content().toByteArray();
        return new JwtTokens(
            settings, new MACSigner(shared), new SecretKeySpec(shared, "HMAC"), clock);
      }
      if (secret == null) return new JwtTokens(settings, null, publicKey(settings), clock);
      KeyPair pair = KeyPairs.pairIn(secret);
      if (settings.publicKeyFile().isPresent()
          && !KeyPairs.isSame(pair.getPublic(), publicKey(settings)))
        throw secret.unusable("it does not belong to pub-key. Name a matching pair.");
      JWSSigner signer =
          pair.getPrivate() instanceof ECPrivateKey ec
              ? new ECDSASigner(ec)
              : new RSASSASigner(pair.getPrivate());
      return new JwtTokens(settings, signer, pair.getPublic(), clock);
    } catch (JOSEException | IllegalArgumentException e) {
      throw new TlsException(
          "Cannot use the key in --auth-token with %s: %s. Change the key or the sign-method."
              .formatted(settings.signMethod(), e.getMessage()));
    }
  }

  private static PublicKey publicKey(JwtSettings settings) throws TlsException {
    return PemFile.read("--auth-token pub-key", settings.publicKeyFile().orElseThrow()).publicKey();
  }

  @Override
  public Result<String> issue(Caller caller, Access access) {
    if (signer == null) return Result.failed(CANNOT_SIGN);
    var token =
        new SignedJWT(
            header,
            new JWTClaimsSet.Builder()
                .claim("username", caller.getUser())
                .claim("revision", caller.getRevision())
                .expirationTime(Date.from(clock.instant().plus(ttl)))
                .build());
    try {
      token.sign(signer);
    } catch (JOSEException e) {
      throw new IllegalStateException(e);
    }
    return Result.ok(token.serialize());
  }

  @Override
  public Optional<Caller> verify(String token, Access access) {
    Claims known = verified.getIfPresent(token);
    Claims claims = known != null ? known : open(token);
    if (claims == null || !clock.instant().isBefore(claims.expiry())) return Optional.empty();
    if (known == null) verified.put(token, claims);
    return Optional.of(claims.caller());
  }

  private @Nullable Claims open(String token) {
    try {
      SignedJWT jwt = SignedJWT.parse(token);
      if (!jwt.getHeader().getAlgorithm().equals(header.getAlgorithm()) || !jwt.verify(verifier))
        return null;
      // The library skips junk in a signature, so one token could fill the heap with long twins.
      String spelling =
          new String(jwt.getSigningInput(), UTF_8)
              + "."
              + Base64URL.encode(jwt.getSignature().decode());
      if (!token.equals(spelling)) return null;
      JWTClaimsSet claims = jwt.getJWTClaimsSet();
      String user = claims.getStringClaim("username");
      Long revision = claims.getLongClaim("revision");
      // Revision 0 would pass for a certificate, which no change of password voids.
      if (user == null || revision == null || revision < 1 || claims.getExpirationTime() == null)
        return null;
      return new Claims(
          Caller.newBuilder().setUser(user).setRevision(revision).build(),
          claims.getExpirationTime().toInstant());
    } catch (ParseException | JOSEException | RuntimeException malformed) {
      return null;
    }
  }
}
