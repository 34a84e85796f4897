package dev.witan.edge.auth;

import com.google.common.cache.Cache;
import com.google.common.cache.CacheBuilder;
import com.google.common.hash.Hashing;
import com.google.common.io.BaseEncoding;
import com.google.common.primitives.Bytes;
import com.google.common.primitives.Longs;
import com.google.protobuf.ByteString;
import com.google.protobuf.InvalidProtocolBufferException;
import dev.witan.store.auth.Access;
import dev.witan.store.auth.AccessErrors;
import dev.witan.wire.Result;
import dev.witan.wire.store.Caller;
import dev.witan.wire.store.Lease;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A caller and a time, signed with a key that the cluster replicates. So a login writes nothing,
 * and a token needs no place in snapshots. Each member times by itself how long one is unused.
 */
public final class SimpleTokens implements Tokens {
  static final int KEY_BYTES = 32;

  private static final int SIGNATURE_BYTES = 32;
  private static final BaseEncoding TEXT = BaseEncoding.base64Url().omitPadding();

  private record Session(Caller caller, ByteString key, AtomicLong lastUsed) {}

  private final Cache<String, Session> sessions =
      CacheBuilder.newBuilder().maximumSize(REMEMBERED).build();
  private final Duration ttl;
  private final InstantSource clock;

  public SimpleTokens(Duration ttl, InstantSource clock) {
    this.ttl = ttl;
    this.clock = clock;
  }

  @Override
  public Result<String> issue(Caller caller, Access access) {
    if (access.tokenKey().isEmpty()) return Result.failed(AccessErrors.NOT_ENABLED);
    Caller named =
        caller.toBuilder().setSession(ThreadLocalRandom.current().nextLong() | 1).build();
    byte[] claims = Bytes.concat(Longs.toByteArray(clock.millis()), named.toByteArray());
    return Result.ok(TEXT.encode(Bytes.concat(sign(claims, access.tokenKey()), claims)));
  }

  @Override
  public Optional<Caller> verify(String token, Access access) {
    Session known = sessions.getIfPresent(token);
    Session session = known != null ? known : open(token, access.tokenKey());
    long now = clock.millis();
    if (session == null
        || !session.key().equals(access.tokenKey())
        || now - session.lastUsed().get() >= ttl.toMillis()) return Optional.empty();
    session.lastUsed().set(now);
    if (known == null) sessions.put(token, session);
    return Optional.of(session.caller());
  }

  @Override
  public Optional<Caller> holderOf(Lease lease, String token, Access access) {
    return Optional.ofNullable(open(token, access.tokenKey()))
        .map(Session::caller)
        .filter(caller -> caller.getSession() == lease.getSession());
  }

  private static @Nullable Session open(String token, ByteString key) {
    try {
      byte[] bytes = TEXT.decode(token);
      if (key.isEmpty() || bytes.length < SIGNATURE_BYTES + Long.BYTES) return null;
      byte[] claims = Arrays.copyOfRange(bytes, SIGNATURE_BYTES, bytes.length);
      if (!MessageDigest.isEqual(sign(claims, key), Arrays.copyOf(bytes, SIGNATURE_BYTES)))
        return null;
      ByteBuffer signed = ByteBuffer.wrap(claims);
      long issued = signed.getLong();
      return new Session(Caller.parseFrom(signed), key, new AtomicLong(issued));
    } catch (IllegalArgumentException | InvalidProtocolBufferException malformed) {
      return null;
    }
  }

  private static byte[] sign(byte[] claims, ByteString key) {
    return Hashing.hmacSha256(key.toByteArray()).hashBytes(claims).asBytes();
  }
}
