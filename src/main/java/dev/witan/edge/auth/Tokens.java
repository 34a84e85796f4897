package dev.witan.edge.auth;

import dev.witan.api.JwtSettings;
import dev.witan.api.SecuritySettings;
import dev.witan.store.auth.Access;
import dev.witan.tls.TlsException;
import dev.witan.wire.Result;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Lease;
import java.time.InstantSource;
import java.util.Optional;

/** Makes the tokens that stand for users, and reads them back. Any member reads any other's. */
public sealed interface Tokens permits SimpleTokens, JwtTokens {
  /** The most that a member remembers having verified. */
  int REMEMBERED = 20_000;

  static Tokens of(SecuritySettings settings, InstantSource clock) throws TlsException {
    Optional<JwtSettings> jwt = settings.jwt();
    return jwt.isPresent()
        ? JwtTokens.of(jwt.get(), clock)
        : new SimpleTokens(settings.authTokenTtl(), clock);
  }

  Result<String> issue(Caller caller, Access access);

  /** Empty if the token is malformed, forged or expired. The store judges whether it is void. */
  Optional<Caller> verify(String token, Access access);

  /**
   * The caller, if this very token made the latest grant or renewal of a lease that still lives.
   * Such a token is in use, though perhaps at another member.
   */
  default Optional<Caller> holderOf(Lease lease, String token, Access access) {
    return Optional.empty();
  }
}
