package dev.witan.edge.auth;

import static java.nio.charset.StandardCharsets.UTF_8;

import at.favre.lib.crypto.bcrypt.BCrypt;
import at.favre.lib.crypto.bcrypt.LongPasswordStrategies;
import com.google.common.base.Suppliers;
import com.google.protobuf.ByteString;
import dev.witan.store.auth.AccessErrors;
import dev.witan.wire.Result;
import dev.witan.wire.RpcError;
import dev.witan.wire.store.UserRecord;
import io.grpc.Status.Code;
import java.util.Base64;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Hashes and checks passwords. Both are slow on purpose. */
public final class Passwords {
  private static final int MAX_BYTES = 72;
  private static final Pattern HASH =
      Pattern.compile("\\$2[aby]\\$(0[4-9]|[12]\\d|3[01])\\$[./A-Za-z0-9]{53}");
  private static final RpcError TOO_LONG =
      new RpcError(
          Code.INVALID_ARGUMENT,
          "witan: bcrypt reads only %d bytes of a password: choose a shorter one"
              .formatted(MAX_BYTES));
  private static final RpcError NOT_A_HASH =
      new RpcError(
          Code.INVALID_ARGUMENT,
          "witan: hashedPassword is not the base64 of a bcrypt hash: send such a hash, or the password");

  private final int cost;
  private final Supplier<ByteString> decoy;

  public Passwords(int cost) {
    this.cost = cost;
    decoy =
        Suppliers.memoize(
            () -> ByteString.copyFrom(BCrypt.withDefaults().hash(cost, new byte[] {1})));
  }

  /** The hash to store, made from the password if there is one and else taken as given. */
  public Result<ByteString> hash(String password, String hashedInBase64) {
    if (password.isEmpty() && !hashedInBase64.isEmpty()) return given(hashedInBase64);
    byte[] bytes = password.getBytes(UTF_8);
    return bytes.length > MAX_BYTES
        ? Result.failed(TOO_LONG)
        : Result.ok(
            ByteString.copyFrom(BCrypt.with(LongPasswordStrategies.none()).hash(cost, bytes)));
  }

  /** An unknown user takes as long as a known one, so that the time does not tell them apart. */
  Optional<RpcError> refusal(Result<UserRecord> user, String password) {
    ByteString hash = user.fold(UserRecord::getBcryptHash, unknown -> decoy.get());
    if (hash.isEmpty()) return Optional.of(AccessErrors.NO_PASSWORD_USER);
    // Cut, as older releases of etcd did when they hashed it.
    boolean matches =
        BCrypt.verifyer(
                BCrypt.Version.VERSION_2A,
                LongPasswordStrategies.truncate(BCrypt.Version.VERSION_2A))
            .verify(password.getBytes(UTF_8), hash.toByteArray())
            .verified;
    return matches && user instanceof Result.Ok
        ? Optional.empty()
        : Optional.of(AccessErrors.WRONG_PASSWORD);
  }

  private static Result<ByteString> given(String base64) {
    try {
      ByteString hash = ByteString.copyFrom(Base64.getDecoder().decode(base64));
      return HASH.matcher(hash.toStringUtf8()).matches()
          ? Result.ok(hash)
          : Result.failed(NOT_A_HASH);
    } catch (IllegalArgumentException e) {
      return Result.failed(NOT_A_HASH);
    }
  }
}
